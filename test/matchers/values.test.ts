import { expect, test } from 'vitest';
import { z } from 'zod';
import { fails, passes, throws } from '../support/messages.ts';
import { soloRun } from '../support/runs.ts';

const returning = (value) => soloRun([{ tool: 'work' }], { work: () => value });
const output = (expected) => (it) => it.toHaveUsedTool('work', { output: expected });
class Point {
  x = 1;
}
const cycle = () => {
  const node = { name: 'a' };
  node.self = node;
  return node;
};

test.each([
  ['a subset', { a: 1, b: { c: 2, d: 3 } }, { b: { c: 2 } }],
  ['subsets in a list', [{ a: 1, b: 2 }], [{ a: 1 }]],
  ['a Set in any order', new Set([1, { a: 2 }]), new Set([{ a: 2 }, 1])],
  ['a Set that a greedy pairing gets wrong', new Set([1, 2]), new Set([expect.any(Number), 1])],
  ['a Map', new Map([['a', 1]]), new Map([['a', 1]])],
  ['a Date', { at: new Date(5) }, { at: new Date(5) }],
  ['a BigInt', { n: 1n }, { n: 1n }],
  ['NaN', Number.NaN, Number.NaN],
  ['undefined', undefined, undefined],
  ['bytes', Buffer.from('ab'), Buffer.from('ab')],
  ['an instance', new Point(), new Point()],
  ['an error', new RangeError('Far'), new RangeError('Far')],
  ["an error's message", new RangeError('Far'), { message: 'Far' }],
  ['a cycle', cycle(), cycle()],
  ['a RegExp', { text: 'otters' }, { text: /ott/ }],
  ['an asymmetric matcher', { id: 'x', at: new Date() }, { id: expect.any(String), at: expect.any(Date) }],
  ['a predicate', { n: 3 }, { n: (n) => n > 2 }],
  ['a schema', { n: 3 }, z.object({ n: z.number() })],
])('%s matches', async (_name, actual, expected) => {
  passes(await returning(actual), output(expected));
});

test.each([
  ['a list for an object', { q: [] }, { q: {} }],
  ['an object for a list', { q: {} }, { q: [] }],
  ['null for an object', null, {}],
  ['a Date for an object', new Date(5), {}],
  ['a longer list', [1, 2], [1]],
  ['a list in another order', [1, 2], [2, 1]],
  ['another Set', new Set([1]), new Set([2])],
  ['a larger Set', new Set([1, 2]), new Set([1])],
  ['another Set inside a matcher', { s: new Set([1]) }, expect.objectContaining({ s: new Set([2]) })],
  ['another Map', new Map([['a', 1]]), new Map([['a', 2]])],
  ['another Date', new Date(5), new Date(6)],
  ['other bytes', Buffer.from('ab'), Buffer.from('ac')],
  ['another error', new Error('Far'), new Error('Near')],
  ['another kind of error', new Error('Far'), new RangeError('Far')],
  ['a missing key for undefined', {}, { a: undefined }],
  ['an inherited key', {}, { toString: expect.anything() }],
  ['a number for a string', 1, '1'],
  ['a part of a string', 'otters', 'ott'],
  ['a value for undefined', 1, undefined],
  ['a false predicate', 1, (n) => n > 2],
])('%s does not match', async (_name, actual, expected) => {
  fails(await returning(actual), output(expected));
});

test('a pattern that would match anything is refused', async () => {
  class Opaque {
    #secret = 1;
    reveal() {
      return this.#secret;
    }
  }
  const result = await returning({ n: 1 });
  for (const pattern of [
    async () => false,
    z.object({}).refine(async () => false),
    Promise.resolve({}),
    new Opaque(),
  ]) {
    throws(result, output(pattern), /a promise|validates asynchronously|no fields to compare/);
  }
});

test('long strings are shown where they differ', async () => {
  const start = 'x'.repeat(5000);
  expect(fails(await returning(`${start} otters`), output(`${start} beavers`)).text).toMatch(
    /- "…x{29} beavers"\n {2}\+ "…x{29} otters"/,
  );
});

test.each([
  ['a cycle', cycle()],
  ['a BigInt', { n: 10n ** 30n }],
  ['an instance', new Point()],
  ['10 MB of text', 'otter '.repeat(1_750_000)],
  ['a long list', Array.from({ length: 50_000 }, (_, index) => ({ index }))],
])('a tool that returns %s gives short messages and snapshots', async (_name, value) => {
  const result = await returning(value);
  expect(fails(result, output('other')).text.length).toBeLessThan(600);
  expect(result.outline().length).toBeLessThan(300);
});

test('a constructor is no predicate', async () => {
  const result = await soloRun([{ tool: 'work', input: { n: '5' } }]);
  expect(throws(result, (it) => it.toHaveUsedTool('work', { input: { n: Number } })).text).toContain(
    'Use expect.any(Number).',
  );
});
