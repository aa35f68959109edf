import { mergeConfig } from 'vitest/config';
import { base, MASTRA_TESTS } from '../test/support/vitest-base.ts';

const exclude = Number.parseInt(process.versions.node, 10) < 22 ? MASTRA_TESTS : [];

// In an app, the base is only { test: { setupFiles: ['agent-matchers/vitest'] } }.
export default mergeConfig(base, { test: { include: ['examples/**/*.test.ts'], exclude } });
