import { readFileSync } from 'node:fs';
import { explore } from 'agent-matchers/explore';
import { expect, test } from 'vitest';
import { buggyDesk, verified } from '../../examples/src/refund-desk.ts';
import { blocksOf } from '../docs/extract.mjs';
import { errorOf } from '../support/messages.ts';

const [{ code: call }] = blocksOf('README.md').filter(({ code }) => code.includes('await explore('));
const [{ code: message }] = blocksOf('README.md').filter(({ code }) => code.startsWith('A model can break'));
const source = call.slice(call.indexOf('explore(\n'));

test("the README's search fails as the README shows", async () => {
  const search = new Function('explore', 'expect', 'buggyDesk', 'verified', `return ${source}`);
  expect(`${(await errorOf(search(explore, expect, buggyDesk, verified))).message}\n`).toBe(message);
});

test('`npm start` shows the same search', () => {
  const example = readFileSync(new URL('../../examples/failure/explore.test.ts', import.meta.url), 'utf8');
  expect(example.replace(/\s/g, '')).toContain(source.replace(/\s/g, ''));
});
