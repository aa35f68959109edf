import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadScenarios } from 'agent-matchers/scenarios';
import { growthRow, time } from '../sampling.mjs';

const lines = (count, lineOf) => Array.from({ length: count }, (_, index) => `${lineOf(index)}\n`).join('');
const CHECKS = 'checks: &checks [{ contains: a }]\n';
const casesOf = (count) => `cases:\n${lines(count, () => '  - { prompt: a, expected: *checks }')}`;
const mapOf = (count) => lines(count, (index) => `  key${index}: ${index}`);

export async function measure() {
  const folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
  const loading = (textOf) => (scale) => {
    const file = join(folder, `${scale}.yaml`);
    writeFileSync(file, CHECKS + textOf(scale));
    return () => time(async () => assert.equal((await loadScenarios(file)).length, 1));
  };
  const rows = [
    await growthRow(
      'A scenario file with a map of 20,000 keys',
      'of 2,000',
      loading((scale) => `context:\n${mapOf(2000 * scale)}${casesOf(1)}`),
    ),
    await growthRow(
      'One with 2,000 variables, cases and aliases',
      'with 200',
      loading((scale) => `variables:\n${mapOf(200 * scale)}${casesOf(200 * scale)}`),
    ),
  ];
  rmSync(folder, { recursive: true });
  return rows;
}
