const { once } = require('node:events');
const { createServer } = require('node:http');
const { run } = require('agent-matchers');

test("a script and a cassette answer a model request under Jest's default config", async () => {
  const reply = JSON.stringify({ choices: [{ message: { content: 'Real.' } }] });
  const server = createServer((_request, response) => response.end(reply)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}/chat/completions`;
  const team = async () => (await (await fetch(url, { method: 'POST', body: '{}' })).json()).choices[0].message.content;

  await run(team, 'Go', { cassette: { path: 'jest.json', record: 'all' } }).finally(() =>
    server.close().closeAllConnections(),
  );
  expect(await run(team, 'Go', { cassette: 'jest.json' })).toHaveOutput('Real.');
  expect(await run(team, 'Go', { script: { agent: ['Scripted.'] } })).toHaveOutput('Scripted.');
});
