import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { run, trials } from 'agent-matchers';
import { loopbackTeam } from '../loopback.mjs';
import { PROMPT } from '../loops.mjs';
import { medians, ms, row, time } from '../sampling.mjs';

const HISTORY = Array.from({ length: 101 }, (_, n) => ({
  role: n % 2 ? 'assistant' : 'user',
  content: PROMPT.repeat(8),
}));

/** The provider answers at once and the requests are long, so that the file's share of the time is as large as it gets. */
export async function measure() {
  const { team, path, close } = await loopbackTeam();
  const recording = (count) => async () => {
    const took = await time(() => trials(() => run(team, HISTORY, { cassette: { path, record: 'all' } }), { count }));
    assert.equal(JSON.parse(readFileSync(path, 'utf8')).requests.length, count);
    rmSync(path);
    return took;
  };

  const took = await medians({ small: recording(15), large: recording(150) }, { warmUp: 1, rounds: 5 });
  close();
  const other = `ours at 15: ${ms(took.small)}`;
  return [row('Recording 150 trials to one cassette', ms(took.large), other, took.large / took.small, { most: 15 })];
}
