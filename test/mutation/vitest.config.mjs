import { mergeConfig } from 'vitest/config';
import { base } from '../support/vitest-base.ts';
import { current } from './areas.mjs';

const { tests, skippedTests, testTimeout } = current();

export default mergeConfig(base, {
  test: {
    include: tests,
    testNamePattern: skippedTests && new RegExp(`^(?!.*(${skippedTests.join('|')}))`),
    testTimeout,
    hookTimeout: testTimeout,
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
