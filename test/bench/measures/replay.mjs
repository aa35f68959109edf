import assert from 'node:assert/strict';
import { run } from 'agent-matchers';
import { loopbackTeam } from '../loopback.mjs';
import { ANSWER, PROMPT } from '../loops.mjs';
import { medians, ms, row, time } from '../sampling.mjs';

/** A run of one step pays for opening its cassette with every call, and so is the worst case. */
export async function measure() {
  const { team, path, requests, close } = await loopbackTeam();
  await run(team, PROMPT, { cassette: { path, record: 'all' } });
  const replay = () => run(team, PROMPT, { cassette: { path, record: 'none' } });
  assert.deepEqual([(await replay()).text, requests()], [ANSWER, 1]);

  const took = await medians(
    { ours: () => time(replay, 25), live: () => time(() => run(team, PROMPT), 25) },
    { warmUp: 40, rounds: 101 },
  );
  close();
  const other = `a loopback server: ${ms(took.live)}`;
  return [row('A run that replays one model call', ms(took.ours), other, took.ours / took.live, { most: 0.7 })];
}
