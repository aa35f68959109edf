import { setImmediate as tick } from 'node:timers/promises';
import { run, trials } from 'agent-matchers';
import { expect, test } from 'vitest';
import { errorOf } from '../support/messages.ts';

const failuresOf = ({ failures }) => failures.map(({ index, error }) => [index, error.message]);

test('a failed soft assertion fails its own trial, which goes on, and not the test', async () => {
  let finished = 0;
  const batch = await trials(
    async (index) => {
      await tick();
      expect.soft(index % 2).toBe(0);
      await tick();
      finished++;
    },
    { count: 4, concurrency: 4 },
  );
  expect(failuresOf(batch)).toEqual([1, 3].map((index) => [index, 'expected 1 to be +0 // Object.is equality']));
  expect(finished).toBe(4);
});

test("it may be awaited, be one of our matchers, or come from the test's own expect", async (context) => {
  const result = await run(() => 'Yes.', 'Go');
  const assertions = [
    () => expect.soft(Promise.resolve(1)).resolves.toBe(2),
    () => expect.soft(result).toHaveOutput('No.'),
    () => context.expect.soft(1).toBe(2),
    () => expect.soft(result).toHaveOutput('Yes.'),
  ];
  const batch = await trials((index) => assertions[index](), { count: 4 });
  expect(batch.failures.map(({ index }) => index)).toEqual([0, 1, 2]);
  expect(() => expect(batch).toPassAtRate(1)).toThrow('expect(run).toHaveOutput("No.")');
});

test('a mistake in a soft assertion rejects the batch', async () => {
  const error = await errorOf(trials(() => expect.soft('no run').toHaveNoErrors(), { count: 2 }));
  expect([error.name, error.message]).toEqual(['UsageError', expect.stringContaining('which is not a run')]);
});

test('a batch counts as no assertion', async () => {
  expect.assertions(1);
  await trials(() => expect.soft(1).toBe(1), { count: 1 });
});

/** Removes the failures that Vitest holds against a test, so that the test can pass, and gives their messages. */
const takeFailures = ({ result }) => {
  const messages = (result.errors?.splice(0) ?? []).map(({ message }) => message);
  const { state } = result;
  result.state = 'run';
  return { state, messages };
};
const FAILED = { state: 'fail', messages: ['expected 1 to be 2 // Object.is equality'] };

test('a soft assertion after a batch still fails the test', async ({ task }) => {
  await trials(() => true, { count: 1 });
  expect.soft(1).toBe(2);
  expect(takeFailures(task)).toEqual(FAILED);
});

test('so does one that its trial did not wait for', async ({ task }) => {
  let late;
  const trial = () => {
    late = expect.soft(tick(1)).resolves.toBe(2);
  };
  await trials(trial, { count: 1 });
  await late;
  expect(takeFailures(task)).toEqual(FAILED);
});
