import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createOpenAI } from '@ai-sdk/openai';
import { run, trials } from 'agent-matchers';
import { ANSWER, PROMPT, sdkLoop } from '../loops.mjs';
import { medians, ms, row, time } from '../sampling.mjs';

const COMPLETION = JSON.stringify({
  id: 'r1',
  choices: [{ index: 0, message: { role: 'assistant', content: ANSWER }, finish_reason: 'stop' }],
  usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
});
const HISTORY = Array.from({ length: 101 }, (_, n) => ({
  role: n % 2 ? 'assistant' : 'user',
  content: PROMPT.repeat(8),
}));

/** The provider answers at once and the requests are long, so that the file's share of the time is as large as it gets. */
export async function measure() {
  const server = createServer((request, response) => {
    request.resume().on('end', () => response.writeHead(200, { 'content-type': 'application/json' }).end(COMPLETION));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const provider = createOpenAI({ baseURL: `http://127.0.0.1:${server.address().port}/v1`, apiKey: 'none' });
  const { team } = await sdkLoop(1, provider.chat('gpt-4.1'));
  const folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
  const path = join(folder, 'run.json');
  const recording = (count) => async () => {
    const took = await time(() => trials(() => run(team, HISTORY, { cassette: { path, record: 'all' } }), { count }));
    assert.equal(JSON.parse(readFileSync(path, 'utf8')).requests.length, count);
    rmSync(path);
    return took;
  };

  const took = await medians({ small: recording(15), large: recording(150) }, { warmUp: 1, rounds: 5 });
  server.closeAllConnections();
  server.close();
  rmSync(folder, { recursive: true });
  const other = `ours at 15: ${ms(took.small)}`;
  return [row('Recording 150 trials to one cassette', ms(took.large), other, took.large / took.small, { most: 15 })];
}
