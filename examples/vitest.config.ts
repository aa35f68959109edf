import { mergeConfig } from 'vitest/config';
import { base, MASTRA_TESTS } from '../test/support/vitest-base.ts';

// The Claude Agent SDK is installed, and its example run, by `npm run test:claude`.
const exclude = ['examples/claude/**', ...(Number.parseInt(process.versions.node, 10) < 22 ? MASTRA_TESTS : [])];

// In an app, the base is only { test: { setupFiles: ['agent-matchers/vitest'] } }.
export default mergeConfig(base, { test: { include: ['examples/**/*.test.ts'], exclude } });
