import { mergeConfig } from 'vitest/config';
import { base } from '../support/vitest-base.ts';

export default mergeConfig(base, {
  test: {
    include: ['test/{matchers,trace,trials,judge}/*.test.ts', 'test/team/wiring-matcher.test.ts'],
    // These three tests of scale take as long as all the others.
    testNamePattern: /^(?!pairs thousands of calls|a tool that returns (10 MB|a long list))/,
    runner: 'test/mutation/worker.mjs',
    // One thread, which the plugin can reach through a BroadcastChannel.
    pool: 'threads',
    maxWorkers: 1,
    isolate: false,
    update: 'none',
    watch: false,
    silent: true,
    reporters: [{}],
  },
});
