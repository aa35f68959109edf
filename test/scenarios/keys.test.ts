import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadScenarios, runScenario } from 'agent-matchers/scenarios';
import { afterAll, expect, test } from 'vitest';

const folder = mkdtempSync(join(tmpdir(), 'scenarios-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function results(text) {
  writeFileSync(join(folder, 'a.yaml'), text);
  const [scenario] = await loadScenarios(join(folder, 'a.yaml'));
  return runScenario(scenario, { team: (prompt) => prompt });
}

test.each([
  'type: exact, value: a b, normalize: true',
  'type: exact, value: a b, normalize: { whitespace: true }, trim: false',
  'type: contains, values: [a b], ignoreWhitespace: true',
  'type: fuzzy, value: a b, threshold: 1, normalize: true',
])('a setting that ArtemisKit drops changes no verdict: %s', async (expected) => {
  const cases = ['" a b "', 'a  b'].map((prompt) => `  - { prompt: ${prompt}, expected: { ${expected} } }`);
  expect((await results(`cases:\n${cases.join('\n')}`)).map(({ passed }) => passed)).toEqual([true, false]);
});

test.each([
  ['a block', 'context:\n  a: 1\n  b: 2\n  a: 3', 4],
  ['braces', 'name: x\ncontext: { a: 1, "a": 2 }', 2],
  ['numbers', 'context:\n  1: a\n  1.0: b', 3],
])('a key that stands twice in %s is refused at its line', async (_where, text, line) => {
  await expect(results(text)).rejects.toThrow(`a.yaml:${line}: This is not valid YAML: Map keys must be unique.`);
});

test('a failure behind an alias names the line of the last anchor before it', async () => {
  const [{ failures }] = await results(
    [
      'first: &checks [{ contains: a }]',
      'second: &checks [{ contains: b }]',
      'base: &base { prompt: a }',
      'more: &more { name: x }',
      'cases: [{ <<: *base, <<: *more, expected: *checks }]',
      'third: &checks [{ contains: c }]',
    ].join('\n'),
  );
  expect(failures[0]).toContain('a.yaml:2: The answer lacks "b".');
});
