// Runs Stryker from the repository's root. Arguments name areas, and may narrow them to some of their files.
// `--incremental` reuses the results of the last such run. It does not try new tests on mutants in module-level code,
// so its score may be too low.
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Stryker } from '@stryker-mutator/core';
import { globSync } from 'tinyglobby';
import { AREAS, SUITES } from './areas.mjs';

const { values, positionals } = parseArgs({ options: { incremental: { type: 'boolean' } }, allowPositionals: true });
const files = positionals.filter((word) => word.endsWith('.ts'));
const names = positionals.filter((word) => !files.includes(word));
const areas = Object.entries(AREAS)
  .filter(([name]) => names.length === 0 || names.includes(name))
  .map(([name, { suite, sources }]) => ({
    name,
    suite,
    sources: globSync(sources).filter((file) => files.length === 0 || files.includes(file)),
  }))
  .filter(({ sources }) => sources.length > 0);
const unknown = positionals.find((word) => !areas.some(({ name, sources }) => name === word || sources.includes(word)));
if (unknown)
  throw new Error(`${unknown} is no area, and no file in one. The areas are ${Object.keys(AREAS).join(', ')}.`);

const rows = [];
for (const [suite, { leastScore = null }] of Object.entries(SUITES)) {
  const chosen = areas.filter((area) => area.suite === suite);
  const mutate = chosen.flatMap(({ sources }) => sources);
  if (mutate.length === 0) continue;
  Object.assign(process.env, { MUTATION_SUITE: suite, MUTATION_SOURCES: mutate.join() });
  const report = `test/mutation/reports/${chosen.map(({ name }) => name).join('-')}`;
  const mutants = await new Stryker({
    mutate,
    plugins: ['./test/mutation/plugin.mjs'],
    testRunner: 'warm-vitest',
    coverageAnalysis: 'perTest',
    concurrency: 1,
    timeoutMS: 15_000,
    dryRunTimeoutMinutes: 15,
    maxTestRunnerReuse: 1000,
    disableTypeChecks: false,
    // Stryker would load TypeScript to rewrite this file, which the tests do not need.
    tsconfigFile: 'none',
    ignorePatterns: ['/dist', '/.docs', '/test/mutation/reports', '/test/bench', '/test/package'],
    tempDirName: 'test/mutation/.stryker-tmp',
    incremental: values.incremental === true,
    incrementalFile: `${report}.incremental.json`,
    reporters: ['progress', 'clear-text', 'html', 'json'],
    clearTextReporter: { reportTests: false, reportMutants: false },
    htmlReporter: { fileName: `${report}.html` },
    jsonReporter: { fileName: `${report}.json` },
    thresholds: { high: 90, low: 90, break: leastScore },
  }).runMutationTest();
  for (const area of chosen) rows.push(rowOf(area, mutants));
}
process.stdout.write(
  '| Area | Mutants | Killed | Timed out | Survived | Not reached | Score |\n|---|---|---|---|---|---|---|\n',
);
for (const cells of rows) process.stdout.write(`| ${cells.join(' | ')} |\n`);

function rowOf({ name, sources }, mutants) {
  const paths = new Set(sources.map((file) => resolve(file)));
  const counts = ['Killed', 'Timeout', 'Survived', 'NoCoverage'].map(
    (wanted) => mutants.filter(({ fileName, status }) => status === wanted && paths.has(resolve(fileName))).length,
  );
  const total = counts.reduce((sum, count) => sum + count);
  return [name, total, ...counts, `${((100 * (counts[0] + counts[1])) / total).toFixed(1)}%`];
}
