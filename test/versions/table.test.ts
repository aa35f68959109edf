import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PAGE, RELEASES, table } from './table.mjs';

test('docs/versions.md has the results of every release in the matrix', () => {
  expect(readFileSync(PAGE, 'utf8')).toContain(table());
  for (const { name } of RELEASES) expect(table()).toContain(`| ${name} |`);
});
