// What is mutated, and by which tests. Paths are relative to the repository's root.
// A mutant that survives meets every test of its area that reaches it, so `skippedTests` names those that are left out.
// No file here may mock modules, use msw or start a process, since all of them share one worker.

/** The parts of the session and the kit that only hand-written loops reach. */
const LOOP_SOURCES = [
  'src/session/{agent-names,inferred-delegations}.ts',
  'src/drivers/kit/{conversations,reply-index}.ts',
];
const withoutLoops = (sources) => [sources, ...LOOP_SOURCES.map((files) => `!${files}`)];

export const AREAS = {
  matchers: {
    // The entries only register things with a runner, once. `npm run test:package` tries them.
    sources: ['matchers/*.ts', 'matchers/support/*.ts', 'src/trace/*.ts'],
    tests: ['test/{matchers,trace,trials,judge}/*.test.ts', 'test/team/wiring-matcher.test.ts'],
    skippedTests: ['pairs thousands of calls', 'a tool that returns (10 MB|a long list)'],
    testTimeout: 30_000,
    leastScore: 90,
  },
  session: {
    sources: withoutLoops('src/session/**/*.ts'),
    tests: [
      'test/session/*.test.ts',
      'test/run/{run,conversation,step-tokens}.test.ts',
      'test/script/script.test.ts',
      'test/drivers/plain/*.test.ts',
      'test/drivers/openai/{agents,tool-calls}.test.ts',
      'test/drivers/langchain/{graphs,calls,reviews}.test.ts',
    ],
    skippedTests: ['the deadline', 'leaves no timer or listener', 'hand off to each other until the cap'],
  },
  kit: {
    sources: withoutLoops('src/drivers/kit/*.ts'),
    tests: [
      'test/kit/*.test.ts',
      'test/drivers/openai/{model-calls,provider-tools}.test.ts',
      'test/drivers/ai-sdk/objects.test.ts',
      'test/run/{prompt-parts,routes,real-tools}.test.ts',
      'test/http/unseen-calls.test.ts',
    ],
    skippedTests: ['a reply that comes after its timeout', 'a reply that calls a stubbed tool is never delivered'],
  },
  loops: {
    sources: LOOP_SOURCES,
    tests: ['test/loops/*.test.ts'],
    // This one needs a worker that has not loaded LangChain.
    skippedTests: ['a reply that calls a stubbed tool'],
  },
  masking: {
    sources: [
      'src/trace/{masking,redaction,known-values,json-text}.ts',
      'src/cassette/{*mask*,credentials,run-secrets}.ts',
    ],
    tests: ['test/masking/*.test.ts', 'test/trace/redaction.test.ts'],
  },
};

/** The area of the Stryker run in progress, and its source files. main.mjs sets these for the processes below it. */
export const current = () => ({
  testTimeout: 2000,
  ...AREAS[process.env.MUTATION_AREA],
  sources: process.env.MUTATION_SOURCES.split(','),
});
