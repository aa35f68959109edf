// What is mutated, and by which tests. Paths are relative to the repository's root.

/** Mutants meet every test that reaches them. */
const UNIT = {
  tests: ['test/{matchers,trace,trials,judge}/*.test.ts', 'test/team/wiring-matcher.test.ts'],
  // These three tests of scale take as long as all the others.
  testNamePattern: /^(?!pairs thousands of calls|a tool that returns (10 MB|a long list))/,
  testTimeout: 30_000,
  leastScore: 90,
};

/** Nearly every one of these tests reaches the session, so each mutant meets only the likeliest of them. */
const INTEGRATION = {
  tests: ['test/{run,script,session,drivers,cassette,http,conformance,matchers,trace,report}/**/*.test.ts'],
  // Such files change the modules or the `fetch` of the one worker, or run their code in another process.
  unfit: /vi\.(mock|doMock|resetModules)\(|node:child_process|from 'msw/,
  testTimeout: 1500,
  slowestTestMs: 300,
  budgetMs: Number(process.env.MUTATION_BUDGET_MS ?? 600),
};

export const SUITES = { unit: UNIT, integration: INTEGRATION };

export const AREAS = {
  // The entries only register things with a runner, once. `npm run test:package` tries them.
  matchers: { suite: 'unit', sources: ['matchers/*.ts', 'matchers/support/*.ts', 'src/trace/*.ts'] },
  session: { suite: 'integration', sources: ['src/session/**/*.ts'] },
  kit: { suite: 'integration', sources: ['src/drivers/kit/*.ts'] },
  masking: {
    suite: 'integration',
    sources: ['src/trace/{masking,redaction,known-values,json-text}.ts', 'src/cassette/{*mask*,credentials}.ts'],
  },
};

/** The suite of the Stryker run in progress, and its source files. main.mjs sets these for the processes below it. */
export const current = () => ({
  ...SUITES[process.env.MUTATION_SUITE],
  sources: process.env.MUTATION_SOURCES.split(','),
});
