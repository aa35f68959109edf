import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createOpenAI } from '@ai-sdk/openai';
import { run } from 'agent-matchers';
import { ANSWER, PROMPT, sdkLoop } from '../loops.mjs';
import { medians, ms, row, time } from '../sampling.mjs';

const COMPLETION = JSON.stringify({
  id: 'r1',
  choices: [{ index: 0, message: { role: 'assistant', content: ANSWER }, finish_reason: 'stop' }],
  usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
});

/** A run of one step pays for opening its cassette with every call, and so is the worst case. */
export async function measure() {
  let requests = 0;
  const server = createServer((request, response) => {
    requests++;
    request.resume().on('end', () => response.writeHead(200, { 'content-type': 'application/json' }).end(COMPLETION));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const provider = createOpenAI({ baseURL: `http://127.0.0.1:${server.address().port}/v1`, apiKey: 'none' });
  const { team } = await sdkLoop(1, provider.chat('gpt-4.1'));
  const folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
  const path = join(folder, 'run.json');
  await run(team, PROMPT, { cassette: { path, record: 'all' } });
  const replay = () => run(team, PROMPT, { cassette: { path, record: 'none' } });
  assert.deepEqual([(await replay()).text, requests], [ANSWER, 1]);

  const took = await medians(
    { ours: () => time(replay, 25), live: () => time(() => run(team, PROMPT), 25) },
    { warmUp: 40, rounds: 101 },
  );
  server.closeAllConnections();
  server.close();
  rmSync(folder, { recursive: true });
  const other = `a loopback server: ${ms(took.live)}`;
  return [row('A run that replays one model call', ms(took.ours), other, took.ours / took.live, { most: 0.7 })];
}
