import { fileURLToPath } from 'node:url';
import { mergeConfig } from 'vitest/config';
import { base } from '../support/vitest-base.ts';

const sdk = fileURLToPath(new URL('node_modules/@anthropic-ai/claude-agent-sdk/sdk.mjs', import.meta.url));

// The example is outside this folder, and gets its copy of the SDK by the alias.
export default mergeConfig(base, {
  resolve: { alias: [{ find: /^@anthropic-ai\/claude-agent-sdk$/, replacement: sdk }] },
  test: { include: ['test/claude/*.test.ts', 'examples/claude/*.test.ts'], testTimeout: 60_000 },
});
