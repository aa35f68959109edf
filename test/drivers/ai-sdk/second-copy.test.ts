import { readFileSync } from 'node:fs';
import Module, { createRequire } from 'node:module';
import { join } from 'node:path';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { fails, passes, throws } from '../../support/messages.ts';
import { unreachableModel } from '../../support/models.ts';

// The SDK's code under another file name, as in a bundle.
const file = createRequire(import.meta.url).resolve('ai');
const bundle = new Module(join(file, '../../bundle.js'));
bundle.paths = Module._nodeModulePaths(join(file, '../..'));
bundle._compile(readFileSync(file, 'utf8'), bundle.id);

const answering = (turn, options) => {
  const call = { model: unreachableModel(), schema: z.object({ total: z.number() }), ...options };
  const team = (prompt) => bundle.exports.generateObject({ ...call, prompt }).catch(() => 'Sorry.');
  return run(team, 'Go', { script: { agent: [turn] } });
};
const noErrors = (it) => it.toHaveNoErrors();

test('an object that the schema refuses is an error, although the app caught it', async () => {
  passes(await answering({ output: { total: 1 } }), noErrors);
  expect(fails(await answering('Seven'), noErrors).text).toContain('did not fit its schema');
});

test("behind the app's own repair, that is unknown", async () => {
  throws(await answering('Seven', { experimental_repairText: async () => null }), noErrors, 'second copy');
});
