import { mergeConfig } from 'vitest/config';
import { base } from '../test/support/vitest-base.ts';

// In an app, the base is only { test: { setupFiles: ['agent-matchers/vitest'] } }.
export default mergeConfig(base, { test: { include: ['examples/**/*.test.ts'] } });
