import { expect, test } from 'vitest';
import { fails, passes, throws } from '../support/messages.ts';
import { plainRun, soloRun } from '../support/runs.ts';
import { gist, relayRun, upTo, why } from './support.ts';

test.each([
  [3, 'exactly 3 times'],
  [0, 'never'],
  [{ min: 3 }, 'at least 3 times'],
  [{ max: 1 }, 'at most once'],
  [{ min: 3, max: 3 }, 'exactly 3 times'],
  [{ min: 3, max: 5 }, '3 to 5 times'],
])('times: %j reads as "%s"', async (times, words) => {
  const result = await soloRun([{ tool: 'search' }, { tool: 'search' }]);
  expect(why(fails(result, (it) => it.toHaveUsedTool('search', { times })))).toBe(
    `clerk called search 2 times.\nExpected: ${words}.`,
  );
});

test('each agent is counted apart', async () => {
  const result = await relayRun(...['ann', 'bob', 'ann'].map((agent) => ({ agent, tool: 'search' })));
  expect(why(passes(result, (it) => it.toHaveUsedTool('search', { times: 3 })))).toBe(
    'ann called search 2 times; bob called search once.\nExpected anything but: exactly 3 times.',
  );
});

test('a list of findings stops at eight', async () => {
  const linesFor = async (count) => {
    const result = await relayRun(...upTo(count).map((n) => ({ agent: 'clerk', tool: `tool${n}` })));
    return why(fails(result, (it) => it.toUseOnlyTools([]))).split('\n');
  };
  const eight = upTo(8).map((n) => `clerk called tool${n}, which is not in the list.`);
  expect(await linesFor(8)).toEqual(eight);
  expect(await linesFor(10)).toEqual([...eight, '… and 2 others']);
});

test('a list of names stops at twenty', async () => {
  const ranWith = async (count) =>
    why(fails(await relayRun(...upTo(count).map((n) => `a${n}`)), (it) => it.toHaveInvolvedAgents(['x', 'y'])));
  const twenty = upTo(20).map((n) => `a${n}`);
  expect(await ranWith(20)).toBe(`x, y never ran.\nAgents that ran: ${twenty.join(', ')}.`);
  expect(await ranWith(22)).toBe(`x, y never ran.\nAgents that ran: ${twenty.join(', ')} and 2 more.`);
});

test('a call whose input is unknown stops a count only where it could change the verdict', async () => {
  const result = await plainRun((on) => {
    for (const input of ['a', 'a', undefined]) on.onToolUse('clerk', 'search', input);
  });
  const counted = (times) => (it) => it.toHaveUsedTool('search', { input: 'a', times });
  for (const times of [{ min: 2 }, { max: 3 }]) passes(result, counted(times));
  for (const times of [1, 4]) fails(result, counted(times));
  for (const times of [2, 3]) throws(result, counted(times), 'never reported its input');
});

test('the nearest call is the one that met the most filters, and then the first with the fewest differences', async () => {
  const book = (agent, city, nights) => ({ agent, tool: 'book', input: { city, nights } });
  const result = await relayRun(
    book('bob', 'Oslo', 2),
    book('ann', 'Oslo', 1),
    book('ann', 'Oslo', 3),
    book('amy', 'Rome', 1),
  );
  const input = { city: 'Oslo', nights: 2 };
  expect(gist(fails(result, (it) => it.toHaveUsedTool('book', { by: /^a/, input })))).toEqual([
    'ann called book 2 times, each with different input. The nearest:\n\n  - nights: 2\n  + nights: 1',
    'book({ city: "Oslo", nights: 1 })',
  ]);
});

test('a call whose input is unknown is never the nearest, but is named if it is the only one', async () => {
  const using = (...inputs) => plainRun((on) => inputs.map((input) => on.onToolUse('clerk', 'search', input)));
  const twice = (it) => it.toHaveUsedTool('search', { input: 'b', times: 2 });
  expect(gist(fails(await using(undefined, 'a'), twice)).at(-1)).toBe('search("a")');
  expect(why(fails(await using(undefined), twice))).toBe('clerk called search, but its input was not reported.');
});
