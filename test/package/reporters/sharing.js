// Each test begins with the same request, to which the model never gives the same reply. Its second request repeats that reply.
let server;
beforeAll(async () => {
  const content = () =>
    JSON.stringify({ choices: [{ message: { content: `${Math.random()}` }, finish_reason: 'stop' }] });
  server = (await load('node:http')).createServer((_request, response) =>
    response.writeHead(200, { 'content-type': 'application/json' }).end(content()),
  );
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
});
afterAll(() => void server.close().closeAllConnections());

async function ask(content) {
  const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content }] });
  const url = `http://127.0.0.1:${server.address().port}/v1/chat/completions`;
  return (await (await fetch(url, { method: 'POST', body })).json()).choices[0].message.content;
}

const file = expect.getState().testPath.split(/[\\/]/).at(-1);
const asking = (name) => async () => {
  await run(async (prompt) => ask(`${file} ${name} ${await ask(prompt)}`), 'Go', { cassette: 'shared.json' });
};

test.concurrent('first', asking('first'));
test.concurrent('second', asking('second'));
for (const name of ['one namesake', 'another']) test('namesake', asking(name));
