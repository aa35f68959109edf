import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { loadScenarios, runScenario } from 'agent-matchers/scenarios';
import { afterAll, expect, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { contentTeam } from '../support/teams.ts';
import { CRASH, changeIn, dataIn, mangling } from './mangle.ts';
import { forAll, testTimeout } from './property.ts';

vi.setConfig({ testTimeout });

const folder = mkdtempSync(join(tmpdir(), 'scenarios-'));
afterAll(() => rmSync(folder, { recursive: true }));

const TEAMWORK = `name: Content team
variables:
  animal: otters
cases:
  - name: Research
    prompt: Write about {{animal}}
    script:
      coordinator: [{ handoff: researcher, usage: { prompt: 1, completion: 2 } }]
      researcher: [[{ tool: search, input: { q: "{{animal}}" } }], { handoff: writer }]
      writer: [Loutres trouvées.]
    metadata: { minAgents: 3 }
    expect:
      - toHaveNoErrors
      - toHandoffTo: writer
      - toHaveUsedTool: [search, { by: researcher, times: { min: 1 } }]
      - toFollowTrajectory: [[{ tool: search }, [{ agent: writer }]], { exact: false }]
      - not.toHaveInvolvedAgents: [editor]
      - toFinishWithin: { steps: 4 }
  - name: Fails
    prompt: Hello
    script: { coordinator: [{ error: { status: 500, message: Down } }] }
    expect: [toHaveNoErrors]
`;

const ANSWERS = `name: Answers
tags: [quick]
setup: { systemPrompt: Be brief. }
context: { user: Ada }
scenarios:
  - id: Passes
    input: [{ role: user, content: '{"age":1}' }]
    trials: { count: 2, rate: 0.5 }
    expected:
      - { contains: [age] }
      - { type: regex, pattern: "^.+$", flags: s }
      - { type: fuzzy, value: '{"age":2}', threshold: 0.5 }
      - { type: inline, expression: json.age == expected, value: 1 }
      - { type: custom, evaluator: score, config: { threshold: 0.5 } }
      - type: json_schema
        schema:
          $schema: https://json-schema.org/draft/2020-12/schema
          $defs: { age: { type: number, minimum: 0 } }
          properties: { age: { $ref: "#/$defs/age" } }
          patternProperties: { "^x": { enum: [1] } }
          dependentRequired: { age: [age] }
          required: [age]
  - id: Fails
    input: Café
    retries: 1
    expected:
      type: combined
      operator: or
      expectations:
        - { type: exact, value: Tea, caseSensitive: false }
        - { type: not_contains, values: [café], mode: any }
`;

const yaml = {
  parse: (text) => parse(text, { logLevel: 'error' }),
  print: (data) => stringify(data, { aliasDuplicateObjects: false }),
};
const json = { parse: JSON.parse, print: (data) => JSON.stringify(data, null, 2) };
const MARKS = [
  ': ',
  '- ',
  '#',
  '"',
  "'",
  '[',
  '{',
  '}',
  '&a ',
  '*a',
  '! ',
  '!regex ',
  '!!set ',
  '? ',
  '|',
  '\t',
  '\0',
  '\n---\n',
  '<<: ',
];
const STRANGERS = ['{{animal}}', '{{nothing}}', '(', '#', { $ref: '#/$defs/age' }, { toString: 1 }, { type: 'exact' }];
const echo = (prompt) => (typeof prompt === 'string' ? prompt : prompt.at(-1).content);
const casesIn = ({ cases, scenarios, ...file }) => (cases ?? scenarios).map((one) => ({ file, one }));

test.each([
  ['teamwork.yaml', TEAMWORK, yaml, contentTeam(), 40],
  ['answers.yaml', ANSWERS, yaml, echo, 60],
  ['answers.json', json.print(parse(ANSWERS)), json, echo, 40],
])('a mangled %s is named in an error, or runs', async (name, text, format, team, count) => {
  const { damages, mangle } = mangling({ ...format, marks: MARKS, strangers: STRANGERS });
  const path = join(folder, name);
  const go = async (bytes) => {
    writeFileSync(path, bytes);
    const [scenario] = await loadScenarios(path);
    return runScenario(scenario, { team, evaluators: { score: () => 1 } });
  };
  const verdicts = (await go(text)).map(({ passed }) => passed);
  expect(verdicts).toEqual([true, false]);
  const originals = casesIn(parse(text));
  const reaches = ['refused', 'an intact case passes', 'an intact case fails', 'a changed case fails'];

  await forAll(damages, { cases: count, reaches }, async (damage, reach) => {
    const bytes = mangle(text, damage);
    const change = changeIn(text, bytes);
    const expectClear = (message) => {
      expect(message, change).toContain(path);
      expect(message, change).not.toMatch(CRASH);
    };
    const { results, error } = await go(bytes).then(
      (results) => ({ results }),
      (error) => ({ error }),
    );
    if (error) {
      expectClear(error.message);
      expect(error.name, change).toBe('UsageError');
      return reach('refused');
    }
    const cases = casesIn(dataIn(bytes, (read) => yaml.parse(read.replace(/\r\n?/g, '\n'))));
    expect(results.length, change).toBe(cases.length);
    for (const [index, { passed, failures }] of results.entries()) {
      expect(failures.length === 0, change).toBe(passed);
      for (const failure of failures) expectClear(failure);
      const original = originals.findIndex((other) => isDeepStrictEqual(other, cases[index]));
      if (original >= 0) expect(passed, change).toBe(verdicts[original]);
      reach(`${original >= 0 ? 'an intact' : 'a changed'} case ${passed ? 'passes' : 'fails'}`);
    }
  });
});
