// Paths are relative to the repository's root.
// `npm start -- --incremental` in this folder reuses the results of the last such run. It does not try new tests on
// mutants in module-level code, so its score may be too low.
export default {
  // The entries only register things with a runner, once. `npm run test:package` tries them.
  mutate: ['matchers/**/*.ts', '!matchers/entries/**', 'src/trace/**/*.ts'],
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
  incrementalFile: 'test/mutation/reports/incremental.json',
  reporters: ['progress', 'clear-text', 'html'],
  clearTextReporter: { reportTests: false, reportMutants: false },
  htmlReporter: { fileName: 'test/mutation/reports/index.html' },
  thresholds: { high: 90, low: 90, break: 90 },
};
