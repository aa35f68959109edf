// A run that uses no framework works beside any versions. A cassette needs our own zod, whichever one the app has.
import { createServer } from 'node:http';
import { run } from 'agent-matchers';

const reply = JSON.stringify({ choices: [{ message: { content: 'Done.' }, finish_reason: 'stop' }] });
const server = createServer((_request, response) => response.end(reply));
await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
const url = `http://127.0.0.1:${server.address().port}/v1/chat/completions`;
const ask = async (content) => {
  const body = JSON.stringify({ model: 'gpt-5', messages: [{ role: 'user', content }] });
  const response = await fetch(url, {
    method: 'POST',
    body,
  });
  return (await response.json()).choices[0].message.content;
};
console.log((await run(ask, 'Hi', { script: { agent: ['Done.'] } })).text);
await run(ask, 'Hi', { cassette: { path: 'run.json', record: 'all' } });
server.close().closeAllConnections();
console.log((await run(ask, 'Hi', { cassette: 'run.json' })).text);
