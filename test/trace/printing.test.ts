import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { upTo } from '../matchers/support.ts';
import { fails, shown, throws } from '../support/messages.ts';
import { plainRun } from '../support/runs.ts';

const valueRun = (value) => run(() => [value], 'Go');

describe('in an outline', () => {
  const printed = async (value, options) =>
    (await run(() => value, 'Go')).outline(options).replace('Run completed\n  returned ', '').replaceAll('\n  ', '\n');

  test.each([
    [[[], {}, new Set(), new Map()], '[[], {}, Set {}, Map {}]'],
    [[0, -0, true, Number.NaN], '[0, -0, true, NaN]'],
    [new Date(Number.NaN), 'Date(invalid)'],
    [new Map(Object.entries({ b: 1, a: 2 })), 'Map { "a" => 2, "b" => 1 }'],
    [{ 2: 0, $a_1: 1, '1a': 2, 'a-': 3, '-a': 4 }, '{ $a_1: 1, "-a": 4, "1a": 2, "2": 0, "a-": 3 }'],
    [{ a: 1, A: 2, 'a!': 3 }, '{ A: 2, a: 1, "a!": 3 }'],
    [
      [Object.assign(new TypeError('Bad', { cause: 'why' }), { code: 7 })],
      '[TypeError("Bad") { cause: "why", code: 7 }]',
    ],
    [{ '~standard': 1, asymmetricMatch: 2 }, '{ asymmetricMatch: 2, "~standard": 1 }'],
    [{ '~standard': { validate: 1 } }, '{ "~standard": { validate: 1 } }'],
    [[[[[[[[1]]]]]]], '[[[[[[[1]]]]]]]'],
  ])('%o prints as %s', async (value, text) => {
    expect(await printed(value)).toBe(text);
  });

  test('a value moves onto several lines beyond 80 characters', async () => {
    expect(await printed(['x'.repeat(76)])).toBe(`["${'x'.repeat(76)}"]`);
    expect(await printed(['x'.repeat(77)])).toBe(`[\n  "${'x'.repeat(77)}",\n]`);
  });

  test('a value is whole up to 10,000 characters', async () => {
    expect(await printed('x'.repeat(9998))).toBe(`"${'x'.repeat(9998)}"`);
    expect(await printed('x'.repeat(9999))).toMatch(/^"x{78}…" \(10001 characters, sha256 [0-9a-f]{16}\)$/);
  });

  test('the start of a huge list stays on one line', async () => {
    expect(shown(await printed({ ids: upTo(2000) }))).toMatchInlineSnapshot(
      `{ ids: [ 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, … (18907 characters, sha256 0cb732cb6c00abf6)`,
    );
  });

  test('a cut never splits an emoji', async () => {
    expect(await printed(`🦦${'x'.repeat(75)}${'🦦'.repeat(5000)}`)).toMatch(/^"🦦x{75}…" /u);
  });

  test.each([
    ['a key at any depth', [{ a: { id: [1] } }], ['id'], '[{ a: { id: [redacted] } }]'],
    ['every match, whatever the flags', 'ab AB ab', [/ab/giy], '"[redacted] [redacted] [redacted]"'],
    ['no empty match', 'a1', [/\d*/], '"a[redacted]"'],
    ['a match in a key', { user7: true }, [/\d/], '{ "user[redacted]": true }'],
    ['a match in a number', [1234, 1234n, 12], [/\d{4}/], '[[redacted], [redacted]n, 12]'],
    ['a match in a date', new Date(0), [/T.*/], 'Date(1970-01-01[redacted])'],
    ['no text for a key', 'id', ['id'], '"id"'],
  ])('`redact` masks %s', async (_name, value, redact, text) => {
    expect(await printed(value, { redact })).toBe(text);
  });

  test.each([
    ['Büro 2/a.b:c-d', 'Büro 2/a.b:c-d'],
    ['_', '_'],
    ['clerk ', '"clerk "'],
    [' clerk', '" clerk"'],
    ['-clerk', '"-clerk"'],
    ['clerk!', '"clerk!"'],
  ])('the name %j prints as %s', async (name, text) => {
    expect((await plainRun((on) => on.onAgentEnd(name), '')).outline()).toBe(`Run completed\n  ${text}`);
  });
});

describe('in a message', () => {
  const briefly = (value) =>
    /^Received (.*), which is not a run/m.exec(throws(value, (it) => it.toHaveNoErrors()).text)[1];
  class Order {
    id = 7;
  }

  test.each([
    ['keys in their own order', { b: 1, a: 2 }, '{ b: 1, a: 2 }'],
    ['a Set in its own order', new Set([2, 1]), 'Set { 2, 1 }'],
    ['an instance', new Order(), 'Order { id: 7 }'],
    ['an instance of a class without a name', new (class {})(), 'Object {}'],
    ['an object without a prototype', Object.create(null), '{}'],
    ['an heir of such an object', Object.create(Object.create(Object.create(null))), 'Object {}'],
    ['a promise', [Promise.resolve()], '[a promise]'],
    ['a schema that is a function', Object.assign(() => {}, { '~standard': {} }), '[Schema]'],
    ['twelve items', upTo(12), `[${upTo(12).join(', ')}]`],
    ['thirteen items', upTo(13), `[${upTo(12).join(', ')}, …]`],
    ['five levels', [[[[[1]]]]], '[[[[[…]]]]]'],
    ['a text of 100 characters', 'x'.repeat(100), `"${'x'.repeat(100)}"`],
    ['a longer text', 'x'.repeat(101), `"${'x'.repeat(99)}…"`],
    ['two long texts', ['x'.repeat(100), 'y'.repeat(100)], `["${'x'.repeat(100)}", "${'y'.repeat(13)}…`],
  ])('%s', (_name, value, text) => {
    expect(briefly(value)).toBe(text);
  });

  test('a matcher shows its sample', async () => {
    const { text } = fails(await valueRun(1), (it) => it.toHaveOutput([expect.objectContaining({ id: 7 })]));
    expect(text.split('\n')[0]).toBe('expect(run).toHaveOutput([ObjectContaining { id: 7 }])');
  });
});
