// How outlines, diagrams and reports mask a text.
import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { buildReport } from '../../src/report/build.ts';
import { collectedRuns, entryOf } from '../report/collected.ts';
import { plainRun } from '../support/runs.ts';
import { MASK, record, sending } from './support.ts';

async function outlined(text, redact) {
  const result = await run(() => text, 'Go');
  return JSON.parse(result.outline({ redact }).split('returned ')[1]);
}

const M = `"${MASK}"`;

describe('an outline', () => {
  test.each([
    ['{"pin" : -1.5e3 , "n":1}', `{"pin" : ${M} , "n":1}`],
    ['{"pin":true}', `{"pin":${M}}`],
    ['{"pin":"a\\"b, \\nc","n":1}', `{"pin":${M},"n":1}`],
    ['{"pin":{"a":["]}",{"b":"\\"}"}]},"n":1}', `{"pin":${M},"n":1}`],
    ['{"pin":[1,[2]],"n":[3]}', `{"pin":${M},"n":[3]}`],
    ['{"pin":[1,[2', `{"pin":${M}`],
    ['{"pin":"a b\\', `{"pin":${M}`],
    ["{pin: 'a\\' b, c', n: 1,  'pin': None}", `{pin: ${M}, n: 1,  'pin': ${M}}`],
    ['Got "pin": "a", "pin": 1, "pin": [1] and "pin": {}', `Got "pin": ${M}, "pin": ${M}, "pin": ${M} and "pin": ${M}`],
    [
      'A 5" nail: f("pin":1 ) `"pin":1 x="pin":1 >"pin":1',
      `A 5" nail: f("pin":${M} ) \`"pin":${M} x="pin":${M} >"pin":${M}`,
    ],
    ['{"body":"{\\"pin\\":1}"}', `{"body":"{\\"pin\\":\\"${MASK}\\"}"}`],
    ['Got "{\\"pin\\":1}" back', `Got "{\\"pin\\":\\"${MASK}\\"}" back`],
    ['{"p\\u0069n":1}', `{"p\\u0069n":${M}}`],
  ])("masks a key's whole value, and nothing else: %s", async (text, shown) => {
    expect(await outlined(text, ['pin'])).toBe(shown);
  });

  test.each(['["pin", "a"]', '{"spin":1,"a":"pin"}', '{"pin":}', '{"pin":', '[] Say "pin": ask, pin: 1', '{a pin: 1}'])(
    'keeps a text in which the key has no value: %s',
    async (text) => {
      expect(await outlined(text, ['pin'])).toBe(text);
    },
  );

  test.each([
    ['["a\\nb", "c"]', /^a\nb$/, `[${M}, "c"]`],
    ['{"otter":"otter"}', /^otter$/, `{${M}:${M}}`],
    ['"otter"', /^otter$/, M],
    ['Say "otter" {} "otter" [] "otter"', /^otter$/, 'Say "otter" {} "otter" [] "otter"'],
    ['{"a": -12.5 ,"b":[-12.5,1,-12.5]}, -12.5', /^-12\.5$/, `{"a": ${M} ,"b":[${M},1,${M}]}, -12.5`],
    ['[12 otters, a 12, 12', /^12$/, `[12 otters, a 12, ${M}`],
    ['["otter', /^otter$/, `[${M}`],
    ['["caf\\u00e9\\n\\q"]', /^café\n\\q$/, `[${M}]`],
    ['["[\\"otter\\"]"]', /^otter$/, `["[\\"${MASK}\\"]"]`],
    ['["caf\\u00e9", 1.0]', /otter/, '["caf\\u00e9", 1.0]'],
  ])('gives a RegExp each value of JSON as it reads: %s', async (text, rule, shown) => {
    expect(await outlined(text, [rule])).toBe(shown);
  });

  test("masks every match, whatever a RegExp's flags, and no empty one", async () => {
    expect(await outlined('an Otter, an otter', [/otter/iy, /x*/g])).toBe(`an ${MASK}, an ${MASK}`);
  });

  test('masks overlapping matches in JSON as one, and never a mask again', async () => {
    expect(await outlined('["abcdef"]', [/(?<=^.)bc/, /^ab/, /^abcde/])).toBe(`["${MASK}f"]`);
    expect(await outlined('["otter"]', [/otter|act/])).toBe(`[${M}]`);
  });

  test('masks what only the unescaped string shows, beside what another rule has masked in it', async () => {
    expect(await outlined('["otter\\nheron"]', [/otter/, /\bheron/])).toBe(`["${MASK}\\n${MASK}"]`);
  });
});

describe("a report's failure message", () => {
  const runs = collectedRuns();
  const shown = (message, redact = ['pin']) =>
    buildReport([entryOf(runs, [message])], { redact }).tests[0].failures[0].message;
  const using = (input) => plainRun((on) => on.onToolUse('clerk', 'work', input));

  test('has each line of a secret masked, as a diff indents it', async () => {
    await using({ pin: 'first line\n  second line' });
    expect(shown('+ first line\n+ second line')).toBe(`+ ${MASK}\n+ ${MASK}`);
  });

  test('has secrets masked that touch, or begin alike', async () => {
    await using({ pin: ['otter pup', 'otter', 'terrier', 'nullify', 'untrue'] });
    expect(shown('otterotter pup otterrier nullify untrue otter')).toBe(
      `${MASK}${MASK} ${MASK}rier ${MASK} ${MASK} ${MASK}`,
    );
  });

  test("has a RegExp's match masked that only a key or an escaped string shows", async () => {
    await using([{ 'code otter': 1 }, '["code\\u0020heron"]', new Set(['code stoat'])]);
    expect(shown('otter heron stoat', [/(?<=^code )\w+/])).toBe(`${MASK} ${MASK} ${MASK}`);
  });

  test("has the values within a key's JSON masked, a long number to its last digit", async () => {
    await using(
      '{"pin" : {"a":["otter"]}, "b":{"pin" : 12345678901234567891}, "pin" : \'heron\', "pin" : stoat, "c":"Grace"}',
    );
    expect(shown('otter 12345678901234567891 heron stoat Grace')).toBe(`${MASK} ${MASK} ${MASK} ${MASK} Grace`);
  });

  test('keeps a value of under 4 characters, and one that is no text or number', async () => {
    await using({ pin: ['abc', {}] });
    expect(shown('[object Object] abc')).toBe('[object Object] abc');
  });

  test('has a value masked that only an escaped spelling after its key gives away', async () => {
    await using('Wrong pin: "caf\\u00e9"');
    expect(shown('Got café')).toBe(`Got ${MASK}`);
  });

  test('keeps the names within a secret, and what is only part of a mask', async () => {
    await using({ pin: { owner: ['redact', new Error('otter')] } });
    expect(shown('owner redact otter')).toBe(`owner redact ${MASK}`);
  });

  test("has a cassette's credentials masked, with no rule", async () => {
    await record(sending({}, { headers: { 'x-api-key': 'abc-12345' } }), { reply: { said: 'abc-12345' } });
    expect(shown('Got abc-12345', [])).toBe(`Got ${MASK}`);
  });
});
