// Each project maps `tone` to a module of its own.
test('asks', async () => {
  const { tone } = await load('tone');
  const server = (await load('node:http')).createServer((_request, response) =>
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ choices: [{ message: { content: 'Hi.' }, finish_reason: 'stop' }] })),
  );
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${server.address().port}/v1/chat/completions`;
  const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: tone }] });
  await run(async () => (await fetch(url, { method: 'POST', body })).json(), 'Go', {
    cassette: 'variants.json',
  }).finally(() => server.close().closeAllConnections());
});
