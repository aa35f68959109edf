// test/package/reporters.mjs has the same inside Vitest and Jest, with 60 results of 5 MB.
import { expect, test } from 'vitest';
import { buildReport } from '../../src/report/build.ts';
import { collectRuns } from '../../src/report/collect.ts';
import { RunBudget } from '../../src/report/large-runs.ts';
import { pageDataOf } from '../../src/report/page-data.ts';
import { sortCollected } from '../../src/report/records.ts';
import { attemptReport } from '../../src/report/write.ts';
import { soloRun } from '../support/runs.ts';
import { collectedRuns, entryOf } from './collected.ts';

const runs = collectedRuns();
const returning = (output) => soloRun([{ tool: 'look' }], { look: () => output });
const UNCHECKED = ['Agent coverage is incomplete, so its thresholds cannot be checked.'];

test.each([
  ['a text', `${'a "quoted" line\n'.repeat(200)}THE END`],
  ['an object', { rows: Array(500).fill('row'), last: 'THE END' }],
  ['JSON in a text', JSON.stringify({ rows: Array(500).fill('row'), last: 'THE END' })],
])('%s is in the page once, although two runs return it and their prompts repeat it', async (_kind, output) => {
  await returning(output);
  await returning(output);
  expect(JSON.stringify(pageDataOf(buildReport([entryOf(runs)], {}))).split('THE END')).toHaveLength(2);
});

test('a failed test takes the room of a passing one that came before it, which still counts for coverage', async () => {
  await returning('p'.repeat(15e6));
  await returning('f'.repeat(15e6));
  await returning('small '.repeat(1000));
  const tests = [entryOf([runs[0]]), entryOf([runs[1]], ['Failed']), entryOf([runs[2]])];
  const budget = new RunBudget();
  for (const one of tests) budget.add(one, [one]);
  expect(runs.map(({ data }) => data.includes('Left out'))).toEqual([true, false, false]);
  expect(buildReport([tests[0]], {}).teams[0].tools).toMatchObject([{ name: 'look', tests: [0] }]);
});

test('a run that could never fit is shortened in its worker', async () => {
  await returning('a'.repeat(30e6));
  expect(runs[0].data.length).toBeLessThan(10_000);
});

test('a run that cannot be sent or read fails no test, and leaves only thresholds unchecked', async () => {
  await returning('Found.');
  const sent = [runs[0], { ...runs[0], data: '' }];
  collectRuns(() => (record) => sent.push(record), undefined, 'package.json/folder');
  expect((await returning('a'.repeat(30_000))).status).toBe('completed');
  const tests = [{ ...entryOf([]), ...sortCollected(sent) }];
  expect(buildReport(tests, {})).toMatchObject({
    tests: [{ runs: [{}], problems: [expect.stringContaining('ENOTDIR'), expect.stringContaining('JSON')] }],
    misses: [],
  });
  expect(buildReport(tests, { thresholds: { agents: 1 } }).misses).toEqual(UNCHECKED);
});

test("a reporter's own error is a warning, unless it leaves thresholds unchecked", () => {
  const broken = () => {
    throw new RangeError('Invalid string length');
  };
  expect(attemptReport({}, broken)).toEqual({
    text: 'WARNING: The agent report was not written: Invalid string length',
    misses: [],
  });
  expect(attemptReport({ thresholds: { tools: 50 } }, broken).misses).toEqual(UNCHECKED);
});
