// Runs Stryker from the repository's root. Arguments name areas, and may narrow them to some of their files.
// `--incremental` reuses the results of the last such run. It does not try new tests on mutants in module-level code,
// so its score may be too low.
import { parseArgs } from 'node:util';
import { Stryker } from '@stryker-mutator/core';
import { globSync } from 'tinyglobby';
import { AREAS } from './areas.mjs';

const { values, positionals } = parseArgs({ options: { incremental: { type: 'boolean' } }, allowPositionals: true });
const files = positionals.filter((word) => word.endsWith('.ts'));
const names = positionals.filter((word) => !files.includes(word));
const areas = Object.entries(AREAS)
  .filter(([name]) => names.length === 0 || names.includes(name))
  .map(([name, { sources, leastScore = null }]) => ({
    name,
    leastScore,
    sources: globSync(sources).filter((file) => files.length === 0 || files.includes(file)),
  }))
  .filter(({ sources }) => sources.length > 0);
const unknown = positionals.find((word) => !areas.some(({ name, sources }) => name === word || sources.includes(word)));
if (unknown)
  throw new Error(`${unknown} is no area, and no file in one. The areas are ${Object.keys(AREAS).join(', ')}.`);

const rows = [];
for (const { name, sources, leastScore } of areas) {
  Object.assign(process.env, { MUTATION_AREA: name, MUTATION_SOURCES: sources.join() });
  const report = `test/mutation/reports/${name}`;
  const mutants = await new Stryker({
    mutate: sources,
    plugins: ['./test/mutation/plugin.mjs'],
    testRunner: 'warm-vitest',
    coverageAnalysis: 'perTest',
    concurrency: 1,
    timeoutMS: 15_000,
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
  rows.push(rowOf(name, mutants));
}
process.stdout.write(
  '| Area | Mutants | Killed | Timed out | Survived | Not reached | Score |\n|---|---|---|---|---|---|---|\n',
);
for (const cells of rows) process.stdout.write(`| ${cells.join(' | ')} |\n`);

function rowOf(name, mutants) {
  const counts = ['Killed', 'Timeout', 'Survived', 'NoCoverage'].map(
    (wanted) => mutants.filter(({ status }) => status === wanted).length,
  );
  const total = counts.reduce((sum, count) => sum + count);
  return [name, total, ...counts, `${((100 * (counts[0] + counts[1])) / total).toFixed(1)}%`];
}
