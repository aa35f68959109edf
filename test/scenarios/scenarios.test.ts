import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Validator } from '@cfworker/json-schema';
import { describeScenarios, loadScenarios, runScenario } from 'agent-matchers/scenarios';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { registered } from '../../src/scenarios/runner.ts';
import { errorOf, shown } from '../support/messages.ts';
import { modelServer } from '../support/model-server.ts';
import { ownModel } from '../support/models.ts';
import { sdkModels } from '../support/providers.ts';
import { contentScript, contentTeam, member } from '../support/teams.ts';
import { editorSchema } from './editor-schema.ts';

const folder = mkdtempSync(join(tmpdir(), 'scenarios-'));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

function saved(content, name = 'a.yaml') {
  writeFileSync(
    join(folder, name),
    typeof content === 'string' || Buffer.isBuffer(content) ? content : stringify(content),
  );
  return join(folder, name);
}
const plain = (text) => text.replace(/\S*\/(\w+\.yaml)/g, '$1');
const load = async (content) => (await loadScenarios(saved(content)))[0];
const results = async (content, options) => runScenario(await load(content), { team: echo, ...options });
const echo = (prompt) => (typeof prompt === 'string' ? prompt : JSON.stringify(prompt));
const verdict = async (expected, prompt, options) =>
  (await results({ cases: [{ prompt, expected }] }, options))[0].passed;
const content = { team: contentTeam(), script: contentScript };

test("the adapter's form", async () => {
  const file = (words, least) =>
    `name: t\nprovider: deepagents\nscenarios:\n  - name: Research\n    input: Go\n    expected:\n      contains: ${words}\n    metadata:\n      minAgents: ${least}\n`;
  expect(await results(file('[OTTERS, hands]', 3), content)).toMatchObject([
    { name: 'Research', passed: true, failures: [], run: { text: 'Otters hold hands.' } },
  ]);
  expect(
    shown(plain((await results(file('[otters, beavers]', 4), content))[0].failures.join('\n\n'))),
  ).toMatchInlineSnapshot(`
    a.yaml:6: The answer lacks "beavers".
    The answer: "Otters hold hands."

    a.yaml:9: 3 agents ran (coordinator, researcher, writer), and minAgents is 4.

    Run completed in 4 steps
        coordinator
          → researcher
        researcher
          search({ q: "otters" }) = ["About otters."]
          → writer
        writer
          "Otters hold hands."
  `);
});

const person = { type: 'object', properties: { age: { type: 'number', minimum: 0 } }, required: ['age'] };
const inline = (expression, value) => ({ type: 'inline', expression, value });
test.each([
  [{ type: 'contains', values: ['A', 'b'] }, 'a B', 'a'],
  [{ type: 'contains', values: ['a', 'b'], mode: 'any' }, 'b', 'c'],
  [{ type: 'contains', values: ['A'], ignoreCase: false }, 'A', 'a'],
  [{ type: 'contains', values: 'é' }, 'e\u0301', 'e'],
  [{ type: 'not_contains', values: ['a', 'b'] }, 'c', 'B'],
  [{ type: 'not_contains', values: ['a', 'b'], mode: 'any' }, 'a', 'a b'],
  [{ type: 'exact', value: 'Yes' }, ' Yes\n', 'yes'],
  [{ type: 'exact', value: 'Yes', caseSensitive: false }, 'yes', 'yes.'],
  [{ type: 'regex', pattern: '^a.b$', flags: 'gis' }, 'A\nb', 'ab'],
  [{ type: 'fuzzy', value: 'Hello' }, ' hellx ', 'helxx'],
  [{ type: 'fuzzy', value: 'abcdefghij', threshold: 0.3 }, 'abc', 'ab'],
  [{ type: 'json_schema', schema: person }, 'Here:\n```json\n{"age": 1}\n```', '{"age": -1}'],
  [{ type: 'json_schema', schema: person }, '{"age": 1}', 'age: 1'],
  [
    { type: 'combined', operator: 'and', expectations: [{ contains: 'a' }, { type: 'regex', pattern: 'b' }] },
    'ab',
    'a',
  ],
  [{ type: 'combined', operator: 'or', expectations: [{ contains: 'a' }, { contains: 'b' }] }, 'b', 'c'],
  [inline('length >= 2 && length <= 3 || words.length == 3'), 'aa bb cc', 'a'],
  [inline('!response.toLowerCase().includes("a && b") && lines.length > 1'), 'x\n\ny', 'A && B\ny'],
  [inline('response.match(/^a\\/\\d$/i)'), 'A/1', 'a/b'],
  [inline('response.trim() == expected', '7'), ' 7', '07'],
  [inline('json.user.roles[0] == "admin" && json.n % 2 === 0'), '{"user":{"roles":["admin"]},"n":4}', '{"n":4}'],
  [inline('json.status != "error"'), '{}', 'not JSON'],
  [inline('!JSON.parse(response).error'), '{}', 'Sorry'],
  [inline('json.total == json.net + json.tax'), '{"total":6,"net":5,"tax":1}', '{"net":"5","tax":1}'],
  [inline('!(json.price > 100)'), '{"price":5}', '{"price":"500"}'],
  [inline('json.price < 5 || json.free'), '{"free":true}', '{}'],
  [inline('json.count != expected', 42), '{"count":1}', '{"count":42}'],
  [{ type: 'json_schema', schema: person }, '```\n{}\n```\n```json\n{"age": 1, "a": "```"}\n```', '```\n{}\n```'],
  [inline('json.price < 5'), '{"price":4}', '{"price":null}'],
  [inline('json != null && typeof JSON.parse(response)?.a == "number"'), '{"a":1}', '[]'],
  [inline('response.constructor == undefined && json["__proto__"] == null && length > 2'), '{ }', '{}'],
])('%j passes %j and fails %j', async (expected, good, bad) => {
  expect([await verdict(expected, good), await verdict(expected, bad)]).toEqual([true, false]);
});

test('llm_grader uses the judge, and custom and similarity their evaluators', async () => {
  const judging = (score) => ({ judge: { model: ownModel(JSON.stringify({ score })) } });
  const rubric = { type: 'llm_grader', rubric: 'Is kind', model: 'gpt-4o' };
  expect([await verdict(rubric, 'a', judging(0.7)), await verdict(rubric, 'a', judging(0.6))]).toEqual([true, false]);
  const evaluators = {
    longer: (text, { config }) => ({ passed: text.length > config.than }),
    similarity: (text) => Number(text),
  };
  const [custom, similar] = [
    { type: 'custom', evaluator: 'longer', config: { than: 1 } },
    { type: 'similarity', value: 'x' },
  ];
  const verdicts = [];
  for (const [expected, prompt] of [
    [custom, 'aa'],
    [custom, 'a'],
    [similar, '0.75'],
    [similar, '0.74'],
    [similar, 'NaN'],
  ])
    verdicts.push(await verdict(expected, prompt, { evaluators }));
  expect(verdicts).toEqual([true, false, true, false, false]);
});

test('a type with no evaluator fails before the team runs, even where `or` would not need it', async () => {
  const team = vi.fn(echo);
  const types = [
    { type: 'custom', evaluator: 'toString' },
    { type: 'similarity', value: 'a' },
    { type: 'llm_grader', rubric: 'Is kind' },
  ];
  const cases = types.map((other) => ({
    prompt: 'a',
    expected: { type: 'combined', operator: 'or', expectations: [{ contains: 'a' }, other] },
  }));
  expect(
    shown(plain((await results({ cases }, { team })).flatMap(({ failures }) => failures).join('\n'))),
  ).toMatchInlineSnapshot(`
    a.yaml:3: There is no evaluator named toString. Pass it in the option \`evaluators\`, which has: none.
    a.yaml:11: There is no evaluator named similarity. Pass it in the option \`evaluators\`, which has: none.
    a.yaml:19: A rubric needs a model to judge it. Pass the option \`judge: { model }\`.
  `);
  expect(team).not.toHaveBeenCalled();
});

test('variables, the environment, the system prompt and messages', async () => {
  vi.stubEnv('CITY', 'Oslo: {{who}}');
  const { cases } = await load(`
providerConfig: { apiKey: "\${NOT_SET}" }
variables: { who: Ada, price: 1.10 }
setup: { systemPrompt: "Serve {{who}}." }
tags: [all]
cases:
  - { id: a, prompt: "{{ price }} in \${CITY}, \${NOT_SET:-today}, \${name}", expected: { contains: a }, tags: smoke }
  - { id: 2, variables: { who: Bob }, prompt: [{ role: user, content: 007 }], expected: { contains: a } }
`);
  expect(cases).toMatchObject([
    {
      name: 'a',
      tags: ['all', 'smoke'],
      prompt: [
        { role: 'system', content: 'Serve Ada.' },
        { role: 'user', content: `1.10 in Oslo: {{who}}, today, \${name}` },
      ],
    },
    { name: '2', prompt: [{ content: 'Serve Bob.' }, { role: 'user', content: '007' }] },
  ]);
});

const WIRING = `cases:
  - name: Wiring
    prompt: Write about otters
    context: { n: 1 }
    script:
      coordinator: [{ handoff: researcher }]
      researcher: [{ tool: search, input: { q: otters } }, { handoff: writer }]
      writer: [1.10]
    expected: { type: exact, value: 1.10 }
    expect:
      - toHandoffTo: writer
      - toHaveUsedTool: [search, { by: researcher, input: { q: !regex /^OTT/i }, times: 1 }]
      - toHaveInvolvedAgents: [researcher, writer]
      - toHaveInvolvedAgents: [[researcher, writer], { ordered: true }]
      - toFollowTrajectory: [[{ agent: researcher }, { tool: search }], { agent: writer }]
      - toUseOnlyTools: [[], { by: writer }]
      - toFinishWithin: 60000
      - toHaveOutput: 1.10
      - toHaveNoErrors
      - toHaveNoLoops: true
      - not.toBeAnsweredBy: researcher
      - not: { toUseOnlyTools: [] }
`;

test('`expect` calls the matchers, and a failure is theirs with the line', async () => {
  const options = { team: contentTeam() };
  expect(await results(WIRING, options)).toMatchObject([{ failures: [], run: { context: { n: 1 } } }]);
  const [{ failures }] = await results(
    WIRING.replace('not.toBeAnsweredBy: researcher', 'not.toBeAnsweredBy: writer'),
    options,
  );
  expect(shown(plain(failures.join()))).toMatchInlineSnapshot(`
    a.yaml:21: expect(run).not.toBeAnsweredBy("writer")

    writer answered last: "1.10"

    Run completed in 4 steps
        coordinator
          → researcher
        researcher
          search({ q: "otters" }) = ["About otters."]
          → writer
      > writer
          "1.10"
  `);
  expect(
    (await results(WIRING.replace('not.toBeAnsweredBy: researcher', 'not.toBeAnsweredBy: writter'), options))[0]
      .failures[0],
  ).toContain('did you mean writer?');
});

test('a file as people save it gives the same result', async () => {
  const clean =
    'name: t\ncases:\n  - id: a\n    prompt: |\n      Line one\n      37\n    expected: { type: regex, pattern: "one\\\\n37" }\n';
  const anchored = `x-base: &base\n  expected: { type: regex, pattern: "one\\\\n37" }\nname: t\ncases:\n  - <<: *base\n    id: a\n    prompt: "Line one\\n37\\n"\n    timeout: "5000"\n    retries:\n`;
  for (const text of [
    clean,
    `\uFEFF${clean}`,
    clean.replaceAll('\n', '\r\n'),
    `# Notes\n---\n${clean}`,
    JSON.stringify(parse(clean), null, '\t'),
    anchored,
  ]) {
    expect(await results(text)).toMatchObject([{ name: 'a', passed: true, run: { text: 'Line one\n37\n' } }]);
  }
});

test('an error gives the file, the line and the cause', async () => {
  const inCase = (lines) => `name: t\ncases:\n  - prompt: Go\n${lines.replace(/^/gm, '    ')}\n`;
  const laughs = `a: &a [x, x, x, x, x, x, x, x, x]\n${[...'bcdefghi'].map((key, index) => `${key}: &${key} [${Array(9).fill(`*${'abcdefgh'[index]}`)}]`).join('\n')}`;
  const files = [
    '',
    '- a',
    'name: t',
    'name: t\ncase: []',
    'cases: []',
    'cases:\n  - a: [',
    'a: 1\na: 2',
    '```yaml\nname: t\ncases: []\n```',
    'name:\u00a0t\ncases: []',
    'cases: []\n---\ncases: []',
    'cases: &a [*a]',
    laughs,
    `#${'x'.repeat(2e6)}`,
    Buffer.from('name: café', 'latin1'),
    'cases:\n  - expected: { contains: a }',
    'cases:\n  - Go',
    ...[
      'tags: [a]',
      'expect: []',
      'expcted: { contains: a }',
      'assertions: [toHaveNoErrors]',
      'expected: { contain: a }',
      'expected: { contains: [] }',
      'expected: { contains: [""] }',
      'expected: otters',
      'expected:\n  type: contain\n  values: [a]',
      'expected:\n  values: [a]',
      'expected:\n  type: contains\n  value: a',
      'expected:\n  type: contains\n  values: [a]\n  unless: b',
      'expected:\n  type: contains\n  values: [a]\n  mode: some',
      'expected:\n  type: exact',
      'expected:\n  type: fuzzy\n  value: a\n  threshold: 80',
      'expected: { type: regex, pattern: "(" }',
      'expected: { type: json_schema, schema: { requird: [a] } }',
      'expected:\n  type: inline\n  expression: !response.includes("a")',
      ...['process.exit(1)', 'response.constructor("x")()', 'length = 1', '1 < 2', 'length >', 'length); (1'].map(
        (code) => `expected: { type: inline, expression: '${code}' }`,
      ),
      'expect:\n  - toHaveNoErrors\n  - toHandofTo: writer',
      'metadata: { minagent: 2 }',
      'expect: [toHaveNoErrors]\nscripts: {}',
      'expect: [toHaveNoErrors]\nscript:\n  a:\n    - Hi\n    - tol: x',
      'expect: [toHaveNoErrors]\ntrials: 0',
      'expect: [toHaveNoErrors]\ncassette: { path: a, recrod: all }',
      'variables: { who: a }\nexpected: { contains: "{{whom}}" }',
      `expected: { contains: "\${NOT_SET}" }`,
    ].map(inCase),
  ];
  const messages = [];
  for (const text of files) messages.push(plain((await errorOf(load(text))).message));
  expect(shown(messages.join('\n'))).toMatchInlineSnapshot(`
    a.yaml:1: A scenario file must have \`cases\` or \`scenarios\`, but this one is empty.
    a.yaml:1: A scenario file must have \`cases\` or \`scenarios\`, but this one is ["a"].
    a.yaml:1: A scenario file must have a list of \`cases\` or \`scenarios\`.
    a.yaml:2: Unknown key \`case\`. Did you mean \`cases\`?
    a.yaml:1: \`cases\` is []: Too small: expected array to have >=1 items.
    a.yaml:2: This is not valid YAML: Flow sequence in block collection must be sufficiently indented and end with a ].
    a.yaml:2: This is not valid YAML: Map keys must be unique.
    a.yaml:1: The file is in a Markdown code fence. Remove the lines with \`\`\`.
    a.yaml:1: The line has a no-break space, which YAML does not take for a space. Retype it.
    a.yaml:2: The file holds several documents. Give each a file of its own.
    a.yaml cannot be read: it is nested deeper than 100 levels, or an alias stands inside its own anchor.
    a.yaml cannot be read: Excessive alias count indicates a resource exhaustion attack.
    a.yaml cannot be read: it is larger than 2 MB. Split it.
    a.yaml cannot be read: The encoded data was not valid for encoding utf-8.
    a.yaml:2: The case has no \`prompt\`.
    a.yaml:2: \`cases\` is "Go": expected object.
    a.yaml:3: The case checks nothing. Give it \`expected\` or \`expect\`.
    a.yaml:3: The case checks nothing. Give it \`expected\` or \`expect\`.
    a.yaml:4: Unknown key \`expcted\`. Did you mean \`expected\`?
    a.yaml:4: Unknown key \`assertions\`. A case's checks go under \`expected\`, \`expect\` or \`metadata\`.
    a.yaml:4: Unknown key \`contain\`. Did you mean \`contains\`?
    a.yaml:4: \`contains\` is []: Too small: expected array to have >=1 items.
    a.yaml:4: \`contains\` is "": expected text that is not empty.
    a.yaml:4: "otters" is no expectation. Write one such as { type: contains, values: [otter] }.
    a.yaml:5: There is no expectation of type "contain". Did you mean contains?
    a.yaml:4: \`type\` is missing. The types are contains, not_contains, exact, regex, fuzzy, json_schema, combined, llm_grader, inline, custom, similarity.
    a.yaml:6: Unknown key \`value\`. Did you mean \`values\`?
    a.yaml:7: Unknown key \`unless\`. The keys here are type, values, mode, ignoreCase, caseSensitive.
    a.yaml:7: \`mode\` is "some": expected one of "all"|"any".
    a.yaml:4: \`value\` is missing.
    a.yaml:7: \`threshold\` is 80: Too big: expected number to be <=1.
    a.yaml:4: This regex expectation is not valid: Invalid regular expression: /(/: Unterminated group.
    a.yaml:4: This json_schema expectation is not valid: its schema has \`requird\`, where \`required\` must be meant.
    a.yaml:6: This is not valid YAML: Tags and anchors must be separated from the next token by white space. Put quotes around a value that starts with "!".
    a.yaml:4: This inline expectation is not valid: only these methods can be called: includes, startsWith, endsWith, indexOf, match, test, split, slice, trim, toLowerCase, toUpperCase.
    a.yaml:4: This inline expectation is not valid: only these methods can be called: includes, startsWith, endsWith, indexOf, match, test, split, slice, trim, toLowerCase, toUpperCase.
    a.yaml:4: This inline expectation is not valid: the operator = is not supported.
    a.yaml:4: This inline expectation is not valid: it does not look at the answer.
    a.yaml:4: This inline expectation is not valid: Unexpected token (2:0).
    a.yaml:4: This inline expectation is not valid: it must be one expression.
    a.yaml:6: There is no matcher \`toHandofTo\`. Did you mean \`toHandoffTo\`?
    a.yaml:4: Unknown key \`minagent\`. Did you mean \`minAgents\`?
    a.yaml:5: Unknown key \`scripts\`. Did you mean \`script\`?
    a.yaml:8: script.a[1]: unknown field \`tol\`. Did you mean \`tool\`?
    a.yaml:5: \`trials\` is 0: Too small: expected number to be >=1.
    a.yaml:5: cassette: unknown option \`recrod\`. Did you mean \`record\`?
    a.yaml:5: {{whom}} names no variable. The variables are who.
    a.yaml:4: The environment variable NOT_SET is not set. Set it, or write \${NOT_SET:-default}.
  `);
  await expect(loadScenarios(join(folder, '*.yml'))).rejects.toThrow('No scenario file matches');
});

describe('runs', () => {
  const flaky = (...answers) => vi.fn(() => answers.shift() ?? 'no');
  const caseWith = (settings) => ({ cases: [{ prompt: 'Go', expected: { contains: 'yes' }, ...settings }] });

  test('retries stop at the first pass, and a mistake is not retried', async () => {
    const team = flaky('no', 'yes');
    expect([(await results(caseWith({ retries: 5 }), { team }))[0].passed, team.mock.calls.length]).toEqual([true, 2]);
    const script = { coordinator: vi.fn(() => ({ tool: 'ghost' })) };
    expect([
      (await results(caseWith({ retries: 5 }), { ...content, script }))[0].passed,
      script.coordinator.mock.calls.length,
    ]).toEqual([false, 1]);
  });

  test('trials must all pass, or reach their rate', async () => {
    const passed = async (trials) =>
      (await results(caseWith({ trials }), { team: flaky('yes', 'yes', 'no', 'yes') }))[0];
    expect([(await passed(2)).passed, (await passed({ count: 4, rate: 0.75 })).passed]).toEqual([true, true]);
    expect((await passed(4)).failures[0]).toContain('3 of 4 trials passed');
  });

  test('a timeout fails the case, and a run without an answer passes no expectation', async () => {
    expect(await results(caseWith({ timeout: 5 }), { team: () => new Promise(() => {}) })).toMatchObject([
      { passed: false, run: { status: 'timeout' } },
    ]);
    const team = () => Promise.reject(new Error('Down'));
    expect(await verdict({ type: 'not_contains', values: ['x'] }, 'Go', { team, throwOnError: false })).toBe(false);
  });

  test("cases, retries and the judge share a cassette beside the scenario's file", async () => {
    const server = await modelServer(({ instructions, count }) =>
      instructions.includes('rubric') ? '{"score": 1}' : count === 1 ? 'no' : 'yes',
    );
    const model = sdkModels.groq(server.url);
    const cases = ['a', 'b'].map((id) => ({
      id,
      prompt: 'Go',
      retries: 1,
      cassette: 'shared.json',
      expected: [{ contains: 'yes' }, { type: 'llm_grader', rubric: 'Is kind' }],
    }));
    for (const mode of ['all', 'none']) {
      vi.stubEnv('AGENT_RECORD', mode);
      expect(
        (await results({ cases }, { team: member('a', { model }), judge: { model } })).flatMap(
          ({ failures }) => failures,
        ),
      ).toEqual([]);
    }
    expect([
      server.requests.length,
      JSON.parse(readFileSync(join(folder, 'shared.json'), 'utf8')).requests.length,
    ]).toEqual([6, 6]);
  });

  test('bad arguments', async () => {
    const scenario = await load(caseWith());
    await expect(runScenario([scenario], { team: echo })).rejects.toThrow('must be one of the scenarios');
    await expect(runScenario(scenario, {})).rejects.toThrow('undefined is not a team');
    await expect(runScenario(scenario, { team: echo, scrip: {} })).rejects.toThrow('Did you mean `script`?');
  });
});

describe('describeScenarios', () => {
  async function declared(pattern, options) {
    const tests = [];
    const { runner } = registered;
    registered.runner = { describe: (_name, body) => body(), test: (name, body) => tests.push([name, body]) };
    describeScenarios(pattern, { team: echo, ...options });
    registered.runner = runner;
    return Promise.all(
      tests.map(async ([name, body]) => [
        plain(name),
        await body().then(
          () => 'passed',
          () => 'failed',
        ),
      ]),
    );
  }

  test('makes a failing test of an invalid file, of a pattern without files, and of tags without cases', async () => {
    saved(
      {
        cases: [
          { id: 'good', prompt: 'a', tags: ['smoke'], expected: { contains: 'a' } },
          { id: 'bad', prompt: 'b', expected: { contains: 'a' } },
        ],
      },
      'd1.yaml',
    );
    saved('cases: [', 'd2.yaml');
    expect(await declared(join(folder, 'd*.yaml'))).toEqual([
      ['d2.yaml', 'failed'],
      ['good', 'passed'],
      ['bad', 'failed'],
    ]);
    expect(await declared(join(folder, 'd1.yaml'), { tags: ['smoke'] })).toEqual([['good', 'passed']]);
    expect(await declared(join(folder, 'd1.yaml'), { tags: ['smok'] })).toEqual([['d1.yaml', 'failed']]);
    expect(await declared('nowhere/*')).toEqual([['nowhere/*', 'failed']]);
  });
});

test('the JSON Schema for editors is up to date, and tells good files from bad', async () => {
  await expect(`${JSON.stringify(editorSchema(), null, 2)}\n`).toMatchFileSnapshot('../../scenario.schema.json');
  const isValid = (file) => new Validator(editorSchema(), '7').validate(file).valid;
  const withCase = (rest) => ({ cases: [{ prompt: 'Go', ...rest }] });
  const good = [
    parse(WIRING.replace('!regex', '')),
    withCase({ expected: { contains: 1 } }),
    withCase({ tags: ['a'], trials: 3, expected: { type: 'fuzzy', value: 'a' } }),
  ];
  const bad = [
    withCase({ expected: { type: 'contain' } }),
    withCase({ expect: ['toHandofTo'] }),
    withCase({ expected: { type: 'regex' } }),
  ];
  expect([good.map(isValid), bad.map(isValid)]).toEqual([
    [true, true, true],
    [false, false, false],
  ]);
});

const schemaCase = (schema) => ({ cases: [{ prompt: 'a', expected: { type: 'json_schema', schema } }] });
const containsA = { prompt: 'a', expected: { contains: 'a' } };
test.each([
  [schemaCase({ name: { type: 'string' } }), '`name`, which is no keyword'],
  [
    schemaCase({ properties: { a: 'string' } }),
    'at #/properties/a. The value type "string" is invalid. Expected "object"',
  ],
  [
    schemaCase({ properties: { a: { required: true } } }),
    'at #/properties/a/required. The value type "boolean" is invalid. Expected "array"',
  ],
  [schemaCase({ uniqueItem: true }), 'where `uniqueItems` must be meant'],
  [schemaCase({ format: 'emial' }), 'at #/format. The value does not match any of ["date",'],
  [{ cases: [{ prompt: 'a', expected: inline('!response.includes(expected)') }] }, 'has no `value`'],
  [{ variables: { a: 'x', b: '{{a}}2' }, cases: [containsA] }, 'A variable cannot use another'],
  [{ cases: [{ ...containsA, not_contains: ['a'] }] }, 'Unknown key `not_contains`'],
  [{ cases: [{ ...containsA, 'not.toHandoffTo': 'a' }] }, 'Unknown key `not.toHandoffTo`'],
  [{ metadata: { minAgents: 3 }, cases: [containsA] }, '`metadata.minAgents` belongs in a case'],
])('a check that would check nothing is refused: %j', (file, message) => expect(load(file)).rejects.toThrow(message));

test.each([
  [{ dependentRequired: { a: true } }, 'at #/dependentRequired/a. The value type "boolean" is invalid'],
  [{ dependencies: { a: [1] } }, 'wrong at #/dependencies/a.'],
  [{ not: [{ type: 'string' }] }, 'at #/not. The value type "array" is invalid'],
  [{ patternProperties: { '(': true } }, 'at #/patternProperties/(. The value does not match format "regex"'],
  [{ $schema: { toString: 1 } }, 'at #/$schema. The value type "object" is invalid. Expected "string"'],
  [{ type: ['string', 'text'] }, 'at #/type/1. The value does not match any of ["object",'],
  [{ items: [{ items: { maxlength: 1 } }] }, 'where `maxLength` must be meant'],
  [{ pattern: '\\-' }, 'at #/pattern. The value does not match format "regex"'],
  [{ properties: { a: { not: { $ref: '#/properties/a' } } } }, 'leads back to itself'],
  [{ $reff: '#' }, 'where `$ref` must be meant'],
  [{ $dynamicRef: '#a' }, '`$dynamicRef`, which is not supported'],
  [{ properties: { a: { $ref: '#/$defs/b' } } }, '`$ref` "#/$defs/b" leads to no part of it'],
  [{ anyOf: [{ $ref: '#' }] }, '`$ref` "#" leads back to itself'],
  [{ if: { type: 'null' }, else: { $ref: '#' } }, 'leads back to itself'],
  [{ properties: { example: { $ref: '#/none' } } }, 'leads to no part of it'],
])('a schema that the validator would skip or crash on is refused: %j', (schema, message) =>
  expect(load(schemaCase(schema))).rejects.toThrow(message),
);

test('a schema may have the forms of earlier drafts, keys of its own, and fields named like keywords', async () => {
  const tuple = { items: [{ minimum: 0 }], additionalItems: false };
  const schema = {
    id: 'order',
    'x-note': 1,
    dependencies: { type: ['$ref'] },
    properties: { type: tuple, $ref: true },
  };
  const expected = { type: 'json_schema', schema };
  expect(await verdict(expected, '{"type": [1], "$ref": 1}')).toBe(true);
  expect(await verdict(expected, '{"type": [1, 2], "$ref": 1}')).toBe(false);
});

test('a `$ref` in an annotation is data', async () => {
  const schema = { type: 'object', 'x-source': { $ref: 'other.json' }, example: { $ref: 'a' } };
  expect(await verdict({ type: 'json_schema', schema }, '{}')).toBe(true);
});

test("a file's variable may look like another, if each case overrides it", async () => {
  const cases = [{ prompt: '{{b}}', variables: { b: 'otters' }, expected: { type: 'contains', values: ['otters'] } }];
  expect(await results({ variables: { a: 'x', b: '{{a}}' }, cases })).toMatchObject([{ passed: true }]);
});

test('a schema may refer to itself for a part of the value', async () => {
  const schema = {
    type: 'array',
    items: { anyOf: [{ $ref: '#' }, { $ref: '#/$defs/n' }] },
    $defs: { n: { const: 1 } },
  };
  const expected = { type: 'json_schema', schema };
  expect([await verdict(expected, '[1, [[1]]]'), await verdict(expected, '[1, [[2]]]')]).toEqual([true, false]);
});

test.each([
  [
    'expect:\n      - not.toHaveUsedTool: [search, { input: { q: {{animal}} } }]',
    'a.yaml:4: "{animal}" stands where a key must, and is no plain text. Put quotes around a value that starts with "{{".',
  ],
  ['context: { !regex a: 1 }', 'a.yaml:3: "a" stands where a key must, and is no plain text.'],
  ['expected: { type: { toString: 1 } }', 'a.yaml:3: There is no expectation of type { toString: 1 }.'],
  [`context: ${'['.repeat(5000)}${']'.repeat(5000)}`, 'nested deeper than 100 levels'],
])('a value of a shape that cannot be meant is refused (%#)', (line, message) =>
  expect(load(`cases:\n  - prompt: a\n    ${line}\n`)).rejects.toThrow(message),
);

test('variables fill a RegExp, and keep their type', async () => {
  const file = (assertion) => `variables: { w: otters, id: 7 }\ncases: [{ prompt: a, expect: [${assertion}] }]`;
  const passed = async (assertion, answer) => (await results(file(assertion), { team: () => answer }))[0].passed;
  expect(await passed('toHaveOutput: !regex "/{{w}}/i"', 'OTTERS')).toBe(true);
  expect(await passed('toHaveOutput: { id: "{{id}}" }', { id: 7 })).toBe(true);
});

test('an evaluator gets structured output as text', async () => {
  const options = { team: () => ({ word: 'damn' }), evaluators: { clean: (text) => !text.includes('damn') } };
  expect(await verdict({ type: 'custom', evaluator: 'clean' }, 'a', options)).toBe(false);
});

test('cases of one name keep their own recordings in a shared cassette', async () => {
  const server = await modelServer(() => 'a');
  const team = member('writer', { model: sdkModels.anthropic(server.url) });
  const cases = ['one', 'two'].map((prompt) => ({ ...containsA, name: 'same', prompt }));
  for (const record of ['all', 'none']) {
    const cassette = { path: join(folder, 'namesakes.json'), record };
    expect((await results({ cases }, { team, cassette })).flatMap(({ failures }) => failures)).toEqual([]);
  }
});
