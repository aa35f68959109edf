import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { run } from 'agent-matchers';
import { ANSWER, LOOPS, PROMPT } from '../loops.mjs';
import { medians, ms, row, time } from '../sampling.mjs';

/** A sample is long enough to include its share of garbage collection. */
const SAMPLE_MS = 40;

export async function measure(framework) {
  const { team, bare } = await LOOPS[framework](3);
  const traced = () => run(team, PROMPT);
  const { text, steps, toolCalls } = await traced();
  assert.deepEqual([await bare(), text, steps.length, toolCalls.length], [ANSWER, ANSWER, 3, 2]);

  const child = fork(new URL('../untouched.mjs', import.meta.url), [framework]);
  await once(child, 'message');
  await time(bare, 100);
  const calls = Math.ceil(SAMPLE_MS / (await time(bare, 20)));
  const took = await medians(
    {
      ours: () => time(traced, calls),
      bare: () => time(bare, calls),
      untouched: async () => child.send(calls) && (await once(child, 'message'))[0],
    },
    { warmUp: 50, rounds: 151 },
  );
  child.disconnect();
  const work = `Three steps: ${framework}`;
  return [
    row(work, ms(took.ours), `the bare call: ${ms(took.bare)}`, took.ours / took.bare, { most: 1.15 }),
    row('', '', `in a process without us: ${ms(took.untouched)}`, took.ours / took.untouched),
  ];
}
