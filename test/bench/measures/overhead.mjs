import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { run } from 'agent-matchers';
import { ANSWER, LOOPS, PROMPT } from '../loops.mjs';
import { median, medianRatio, ms, row, SAMPLE_MS, samples, time } from '../sampling.mjs';

export async function measure(framework) {
  const { team, bare } = await LOOPS[framework](3);
  const traced = () => run(team, PROMPT);
  const { text, steps, toolCalls } = await traced();
  assert.deepEqual([await bare(), text, steps.length, toolCalls.length], [ANSWER, ANSWER, 3, 2]);

  const child = fork(new URL('../untouched.mjs', import.meta.url), [framework]);
  await once(child, 'message');
  await time(bare, 100);
  const calls = Math.ceil(SAMPLE_MS / (await time(bare, 20)));
  const took = await samples(
    {
      ours: () => time(traced, calls),
      bare: () => time(bare, calls),
      untouched: async () => child.send(calls) && (await once(child, 'message'))[0],
    },
    { warmUp: 50, rounds: 151 },
  );
  child.disconnect();
  const beside = (label, other) => [`${label}: ${ms(median(other))}`, medianRatio(took.ours, other)];
  return [
    row(`Three steps: ${framework}`, ms(median(took.ours)), ...beside('the bare call', took.bare), { most: 1.15 }),
    row('', '', ...beside('in a process without us', took.untouched)),
  ];
}
