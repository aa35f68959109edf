import { trials } from 'agent-matchers';
import { expect, test } from 'vitest';
import { upTo, why } from '../matchers/support.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { soloRun } from '../support/runs.ts';

/** Each trial throws its own message. */
const throwing = (messages) =>
  trials((index) => Promise.reject(new Error(messages[index])), { count: messages.length });
const reportOn = (result) =>
  fails(result, (it) => it.toPassAtRate(1))
    .text.split('\n\n')
    .slice(2);
const groupsOf = (result) => reportOn(result).filter((part) => !part.startsWith(' '));

test('the largest group comes first, and the sixth is only counted', async () => {
  const five = ['2 trials (1, 2)', '1 trial (0)', '1 trial (3)', '1 trial (4)', '1 trial (5)'];
  const groups = five.map((group) => `${group} failed like this:`);
  expect(groupsOf(await throwing([...'abbcde']))).toEqual(groups);
  expect(groupsOf(await throwing([...'abbcdefg']))).toEqual([...groups, '… and 2 trials that failed in other ways.']);
});

test('a group lists ten of its trials', async () => {
  const ten = upTo(10).join(', ');
  expect(groupsOf(await throwing(Array(10).fill('a')))).toEqual([`10 trials (${ten}) failed like this:`]);
  expect(groupsOf(await throwing(Array(11).fill('a')))).toEqual([`11 trials (${ten}, …) failed like this:`]);
});

test.each([
  ["expected 'a b' to contain 'x'", "expected 'c' to contain 'x'", 1],
  ["expected 'a' to contain 'x'", "expected 'a' to contain 'y'", 2],
  ['Never expected a to end', 'Never expected b to end', 2],
  ['Took 5 ms of 10', 'Took 120 ms of 20', 1],
  ['Error 5', 'Error ', 2],
  ['Bad\nfirst', 'Bad\nsecond', 1],
  ['\u001b[31mBad\u001b[39m', 'Bad', 1],
  ['expect(run).toFinishWithin(5)', 'expect(run).toFinishWithin(6)', 2],
])('%j and %j make %i group(s)', async (first, second, count) => {
  expect(groupsOf(await throwing([first, second]))).toHaveLength(count);
});

test('runs that differ only in values took the same path', async () => {
  const trial = async (index) => {
    await soloRun([{ tool: 'read', input: { index }, text: `Page ${index}` }], { read: () => index });
    throw new Error('The Run was bad');
  };
  expect(fails(await trials(trial, { count: 2 }), (it) => it.toPassAtRate(1))).toMatchInlineSnapshot(`
    expect(trials).toPassAtRate(1)

    0 of 2 trials passed (0%). That is below 100%.

    2 trials (0, 1) failed like this:

      The Run was bad

      Run completed in 2 steps
          clerk
            "Page 0"
            read({ index: 0 }) = 0
            "Done."
  `);
});

test('a rate is met exactly, and 100% needs no more than that all pass', async () => {
  passes(await trials((index) => index < 7, { count: 10 }), (it) => it.toPassAtRate(0.1 * 7));
  expect(why(passes(await trials(() => true, { count: 2 }), (it) => it.toPassAtRate(1)))).toBe(
    '2 of 2 trials passed (100%). That is not below 100%.',
  );
});

test('a count that is just large enough is not called too small', async () => {
  expect(why(passes(await trials(() => true, { count: 14 }), (it) => it.toPassAtRate(0.8, { confidence: 0.95 })))).toBe(
    '14 of 14 trials passed (100%). With 95% confidence, the true rate is at least 80.73%. That is not below 80%.',
  );
});

test.each([
  [['0.5'], 'The rate must be a number above 0, up to 1, but it is "0.5".'],
  [[0.5, { confidence: 1 }], '`confidence` must be a number between 0 and 1, such as 0.95, but it is 1.'],
  [[0.5, {}, 1], 'This matcher takes at most two arguments, but it got 3.'],
])('toPassAtRate refuses %j', async (args, message) => {
  expect(why(throws(await trials(() => true, { count: 1 }), (it) => it.toPassAtRate(...args)))).toBe(message);
});
