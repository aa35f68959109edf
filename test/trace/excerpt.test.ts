import { expect, test } from 'vitest';
import { upTo } from '../matchers/support.ts';
import { fails } from '../support/messages.ts';
import { plainRun } from '../support/runs.ts';

/** An outline of `length` lines: the agent, and then calls whose input is their line's index. */
async function excerptOf(length, forbidden) {
  const result = await plainRun((on) => {
    for (const line of upTo(length).slice(1)) on.onToolUse('clerk', forbidden.includes(line) ? 'drop' : 'read', line);
  }, '');
  const { text } = fails(result, (it) => it.toUseOnlyTools(['read']));
  const lines = text.split('Run completed\n')[1].split('\n');
  return lines.map((line) => line.replace(/read|drop|[() ]/g, '')).join(' ');
}

test('forty lines are shown whole', async () => {
  expect(await excerptOf(40, [39])).toBe(`clerk ${upTo(39).slice(1).join(' ')} >39`);
});

test('a longer run keeps its ends, and three lines around a mark', async () => {
  expect(await excerptOf(41, [20])).toBe(
    'clerk 1 2 3 4 5 6 7 …9lines 17 18 19 >20 21 22 23 …9lines 33 34 35 36 37 38 39 40',
  );
});

test('only the first five marks keep their surroundings', async () => {
  expect(await excerptOf(60, [1, 2, 3, 4, 20, 40])).toBe(
    'clerk >1 >2 >3 >4 5 6 7 …9lines 17 18 19 >20 21 22 23 …28lines 52 53 54 55 56 57 58 59',
  );
});
