import { run } from 'agent-matchers';
import { expect, test } from 'vitest';

// Mastra sets this symbol as it loads.
const MARK = Symbol.for('mastra.storage.runFenceContext');

test('a function team loads Mastra only on a Node.js that Mastra supports', async () => {
  expect(MARK in globalThis).toBe(false);
  await run(() => 'Done.', 'Go');
  expect(MARK in globalThis).toBe(Number.parseInt(process.versions.node, 10) >= 22);
});
