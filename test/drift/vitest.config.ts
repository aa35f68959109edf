import { mergeConfig } from 'vitest/config';
import { base } from '../support/vitest-base.ts';

// Each test starts a process that loads a framework.
export default mergeConfig(base, {
  test: { include: ['test/drift/*.test.ts'], testTimeout: 120_000, hookTimeout: 120_000, maxConcurrency: 2 },
});
