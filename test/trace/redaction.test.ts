import { toMermaid } from 'agent-matchers';
import { expect, test } from 'vitest';
import { traceOf } from '../../src/trace/read.ts';
import { findSecrets } from '../../src/trace/secrets.ts';
import { plainRun, reportedRun, soloRun } from '../support/runs.ts';

/** How a diagram shows what an agent said, after it had called a tool with `input`. */
async function masked(input, said, redact = ['pin']) {
  const result = await plainRun((on) => {
    on.onToolUse('clerk', 'work', input);
    on.onAgentEnd('clerk', said);
  });
  return answerIn(result, redact);
}

const answerIn = (result, redact) =>
  /-->>user: (.*)/.exec(toMermaid(result, { redact }))[1].replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code));

const cycle = { pin: 'otter' };
cycle.self = cycle;
const twice = ['otter'];

test.each([
  ['a string', { pin: 'otter', user: 'Ada!' }],
  ['a nested key', [{ card: { pin: 'otter' } }]],
  ['a value within the secret', { pin: { parts: ['otter'] } }],
  ['a Map', new Map([['pin', 'otter']])],
  ['a Set', new Set([{ pin: 'otter' }])],
  ['JSON text', '{"pin":"otter"}'],
  ['a JSON list after space', ' \n[{"pin":"otter"}]'],
  ['a cycle', cycle],
  ['a value that also stands under a harmless key', { open: twice, pin: twice }],
])('the value of a masked key is masked in running text: %s', async (_name, input) => {
  expect(await masked(input, 'Ada! Say otter.')).toBe('Ada! Say [redacted].');
});

test.each([
  ['a number', { pin: 1234 }, 'It is 1234.', 'It is [redacted].'],
  ['a short value, not at all', { pin: 'ott' }, 'An otter.', 'An otter.'],
  ['a value that is no text or number, not at all', { pin: [true, null] }, 'true null', 'true null'],
  ['the longer of two values', { pin: ['otter', 'otter pup', 'otte'] }, 'An otter pup.', 'An [redacted].'],
  ['a value that looks like a pattern', { pin: 'a.c+(' }, 'a.c+( abcc', '[redacted] abcc'],
  ['a value as JSON spells it', { pin: 'a"b"c' }, 'Sent a\\"b\\"c.', 'Sent [redacted].'],
  ['a secret that is JSON text', { pin: '{"a":1}' }, 'Sent {"a":1}.', 'Sent [redacted].'],
])('%s', async (_name, input, said, shown) => {
  expect(await masked(input, said)).toBe(shown);
});

test.each([
  ['pin: 12, ok', 'pin: [redacted], ok'],
  ['{"pin":"a b","id":1}', '{"pin":"[redacted]","id":1}'],
  ['a.b: 1 axb: 2', 'a.b: [redacted] axb: 2'],
  ['spin: 12', 'spin: 12'],
])('what follows a masked key is masked: %s', async (said, shown) => {
  expect(await masked({}, said, ['pin', 'a.b'])).toBe(shown);
});

test('a RegExp masks only what it matches, also beside a key', async () => {
  expect(await masked({}, 'Code: 12 for Ada', [/Ada/])).toBe('Code: 12 for [redacted]');
  expect(await masked({ pin: 'otter' }, 'otter for Ada', [/Ada/, 'pin'])).toBe('[redacted] for [redacted]');
});

test("secrets are also found in a tool's output, an agent's input and the run's output", async () => {
  const secret = { pin: 'Done' };
  const results = [
    await soloRun([{ tool: 'read' }], { read: () => new Map(Object.entries(secret)) }),
    await reportedRun({ traces: [{ agent: 'clerk', action: 'work', input: secret, output: 'Done.' }] }),
    await plainRun((on) => on.onAgentEnd('clerk', 'Done.'), { output: secret }),
  ];
  for (const result of results) expect(answerIn(result, ['pin'])).toBe('[redacted].');
});

test.each([
  ['JSON with spaces', ' [{ "pin" : "otter" }]'],
  ['JavaScript', "Got { pin: 'otter' }"],
  ['JSON within text', 'Got "pin":"otter" back'],
  ['JSON within JSON', 'Got \\"pin\\":\\"otter\\" back'],
  ['an error', new Error('Wrong pin: otter')],
])('a value that a text gives away is masked elsewhere too: %s', async (_name, input) => {
  expect(await masked(input, 'Say otter.')).toBe('Say [redacted].');
});

test('a quoted value is masked as it reads, and nothing else of its JSON is', async () => {
  expect(await masked('Got "pin":"caf\\u00e9"', 'Say café.')).toBe('Say [redacted].');
  expect(await masked(`Got pin: 'a"bc'`, 'Say a"bc.')).toBe('Say [redacted].');
  expect(await masked('{"pin":"otter","user":"Grace"}', 'Grace, say otter.')).toBe('Grace, say [redacted].');
});

test('a BigInt is masked, and the words of JSON are not', async () => {
  expect(await masked({ pin: 1234n }, 'It is 1234.')).toBe('It is [redacted].');
  expect(await masked('pin: null, pin: true, pin: false', 'null true false')).toBe('null true false');
});

test('what a RegExp finds by its surroundings is masked without them too', async () => {
  expect(await masked('CODE otter', 'Say otter.', [/(?<=code )\w+/giy])).toBe('Say [redacted].');
});

test("secrets are also found in an agent's input and beside a model's call", async () => {
  const results = [
    await plainRun((on) => {
      on.onAgentStart('clerk', { pin: 'Done' });
      on.onAgentEnd('clerk', 'Done.');
    }),
    await soloRun([{ tool: 'read', text: 'Using pin: Done now' }]),
  ];
  for (const result of results) expect(answerIn(result, ['pin'])).toBe('[redacted].');
});

test.each([
  ['Got "sk-1234…" back', 'Got "[redacted]…" back'],
  ['Got "…567890" back', 'Got "…[redacted]" back'],
  ['…2345…', '…[redacted]…'],
  ['Got sk-1…', 'Got [redacted]…'],
  ['Got sk-…', 'Got sk-…'],
  ['2345 of … or 2345', '2345 of … or 2345'],
  ['Got sk-1234567890.', 'Got [redacted].'],
])("a report masks a secret that a failure's message cut short: %s", async (message, shown) => {
  const result = await plainRun((on) => on.onToolUse('clerk', 'work', { pin: ['sk-1234567890', 'otter'] }));
  expect(findSecrets(traceOf(result), ['pin']).maskMessage(message)).toBe(shown);
});
