import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { run } from 'agent-matchers';
import { serveModels } from 'agent-matchers/server';
import { medians, ms, row } from '../sampling.mjs';

const { LLMock } = createRequire(new URL('../peers/', import.meta.url))('@copilotkit/aimock');

/** For each URL that it is sent, it makes 25 requests in a row, and answers with their mean time and the last reply. */
const CLIENT = `process.on('message', async (url) => {
  const body = JSON.stringify({ model: 'gpt-5', messages: [{ role: 'user', content: 'Hello' }] });
  const init = { method: 'POST', body, headers: { 'content-type': 'application/json' } };
  const start = performance.now();
  let reply;
  for (let count = 0; count < 25; count++) reply = await (await fetch(url + '/v1/chat/completions', init)).json();
  process.send([(performance.now() - start) / 25, reply.choices[0].message.content]);
})`;

export async function measure() {
  const client = spawn(process.execPath, ['-e', CLIENT], { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const [models, mock] = [await serveModels(), new LLMock({ port: 0 })];
  await mock.onMessage('Hello', { content: 'Hi.' }).start();
  const timeAt = async ({ url }) => {
    client.send(url);
    const [[took, text]] = await once(client, 'message');
    assert.equal(text, 'Hi.');
    return took;
  };
  const ours = async () => (await run(() => timeAt(models), 'Hello', { script: { agent: () => 'Hi.' } })).output;
  const took = await medians({ ours, aimock: () => timeAt(mock) }, { warmUp: 40, rounds: 101 });
  client.kill();
  await mock.stop();
  const other = `aimock: ${ms(took.aimock)}`;
  return [row('A scripted request through serveModels()', ms(took.ours), other, took.ours / took.aimock, { most: 1 })];
}
