import { runInNewContext } from 'node:vm';
import { run } from 'agent-matchers';
import { toFollowTrajectory, toHaveOutput } from 'agent-matchers/matchers';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { fails, passes, throws } from '../support/messages.ts';
import { soloRun } from '../support/runs.ts';
import { upTo, why } from './support.ts';

const outputRun = (value) => run(() => ({ value }), 'Go');
const valued = (value) => (it) => it.toHaveOutput({ value });

async function differences(actual, expected) {
  const lines = why(fails(await outputRun(actual), valued(expected))).split('\n');
  return lines.slice(2).map((line) => line.trim());
}

test.each([
  ['a nested key', { a: { b2: 1 } }, { a: { b2: 2 } }, ['- value.a.b2: 2', '+ value.a.b2: 1']],
  ['a key with a space', { 'a b': 1 }, { 'a b': 2 }, ['- value["a b"]: 2', '+ value["a b"]: 1']],
  ['a key that starts with a digit', { '2a': 1 }, { '2a': 2 }, ['- value["2a"]: 2', '+ value["2a"]: 1']],
  ['lists of two lengths', [1, 2], [1], ['- value: [1]', '+ value: [1, 2]']],
  ['a string for a number', 'one', 1, ['- value: 1', '+ value: "one"']],
  ['nothing for a string', undefined, 'one', ['- value: "one"', '+ value: undefined']],
  ['a matcher for a missing key', {}, { id: expect.any(String) }, ['- value.id: Any<String>', '+ value.id: (missing)']],
  ['a bare matcher', null, expect.anything(), ['- value: Anything', '+ value: null']],
  ['a predicate', 1, () => false, ['- value: [Function]', '+ value: 1']],
  ['a schema for a missing key', {}, { id: z.string() }, ['- value.id: [Schema]', '+ value.id: (missing)']],
  ['a RegExp for a number', 1, /1/, ['- value: /1/', '+ value: 1']],
  [
    'an error for its fields',
    { name: 'Error', message: 'A' },
    new Error('A'),
    ['- value: Error("A")', '+ value: { name: "Error", message: "A" }'],
  ],
  ['a Map for a Set', new Map(), new Set(), ['- value: Set {}', '+ value: Map {}']],
  ['a list for a Set', [], new Set(), ['- value: Set {}', '+ value: []']],
  ['a list for a Map', [], new Map(), ['- value: Map {}', '+ value: []']],
  ['a Set for an object', new Set(), {}, ['- value: {}', '+ value: Set {}']],
  ['a Map for an object', new Map(), {}, ['- value: {}', '+ value: Map {}']],
  ['a RegExp for an object', /a/, {}, ['- value: {}', '+ value: /a/']],
  ['bytes for an object', new Uint8Array([1]), {}, ['- value: {}', '+ value: Bytes(01)']],
  [
    'another URL',
    new URL('http://localhost/a'),
    new URL('http://localhost/b'),
    ['- value: URL("http://localhost/b")', '+ value: "http://localhost/a"'],
  ],
])('%s', async (_name, actual, expected, lines) => {
  expect(await differences(actual, expected)).toEqual(lines);
});

test('a path may start with an index', async () => {
  expect(why(fails(await run(() => [{ a: 1 }], 'Go'), (it) => it.toHaveOutput([{ a: 2 }])))).toBe(
    'The output differs:\n\n  - [0].a: 2\n  + [0].a: 1',
  );
});

test('six differences are shown, and the rest counted', async () => {
  const linesFor = (count) => differences(upTo(count), upTo(count).fill(-1));
  const six = upTo(6).flatMap((n) => [`- value[${n}]: -1`, `+ value[${n}]: ${n}`]);
  expect(await linesFor(6)).toEqual(six);
  expect(await linesFor(8)).toEqual([...six, '… and 2 more differences']);
});

test('strings are cut once they share sixty characters', async () => {
  const linesFor = (shared) => differences(`${'x'.repeat(shared)}a`, 'x'.repeat(shared));
  expect(await linesFor(59)).toEqual([`- value: "${'x'.repeat(59)}"`, `+ value: "${'x'.repeat(59)}a"`]);
  expect(await linesFor(60)).toEqual([`- value: "…${'x'.repeat(30)}"`, `+ value: "…${'x'.repeat(30)}a"`]);
});

test("any Standard Schema's issues are shown at their paths", async () => {
  const issues = [{ message: 'Too low', path: [{ key: 'stars' }, 0] }, { message: 'Odd' }];
  const schema = { '~standard': { validate: () => ({ issues }) } };
  expect(fails(await outputRun(1), valued(schema))).toMatchInlineSnapshot(`
    expect(run).toHaveOutput({ value: [Schema] })

    The output differs:

      value.stars[0]: Too low
      value: Odd

    Run completed
        returned { value: 1 }
  `);
});

test('a matcher or a schema may accept a missing key, and a predicate is not asked', async () => {
  const result = await outputRun({});
  for (const id of [z.string().optional(), expect.not.stringContaining('x')]) passes(result, valued({ id }));
  fails(result, valued({ id: () => true }));
});

test('a RegExp may match at the very start, and equals itself', async () => {
  passes(await outputRun('otters'), valued(/^ott/));
  passes(await outputRun(/a/g), valued(/a/g));
});

test('one object may be expected in two places', async () => {
  const [actual, expected] = [{ n: 1 }, { n: 2 }];
  expect(await differences([actual, actual], [expected, expected])).toHaveLength(4);
});

test('a cycle does not match a chain that ends, nor a chain a cycle', async () => {
  const cycle = { n: 1 };
  cycle.next = cycle;
  const chain = { n: 1, next: { n: 1, next: { n: 2 } } };
  fails(await outputRun(chain), valued(cycle));
  fails(await outputRun(cycle), valued(chain));
});

test('values from another realm match, as they must under Jest', async () => {
  const foreign = () => runInNewContext('({ list: [1], error: new RangeError("Far"), empty: {} })');
  passes(await outputRun(foreign()), valued(foreign()));
  fails(await outputRun(foreign()), valued({ error: new RangeError('Near') }));
});

test.each([Array, BigInt, Boolean, Date, Error, Number, Object, String].map((type) => [type.name, type]))(
  '%s is no predicate',
  async (name, type) => {
    expect(why(throws(await outputRun(1), valued(type)))).toBe(
      `${name} is no predicate, and would match almost anything. Use expect.any(${name}).`,
    );
  },
);

test('a predicate may be a function declaration, or stand under the key Date', async () => {
  function isOne(value) {
    return value === 1;
  }
  passes(await outputRun({ n: 1, Date: 1 }), valued({ n: isOne, Date: (value) => value === 1 }));
});

test.each([
  [
    () => Promise.reject(new Error('No')),
    'A predicate returned a promise, which would always count as true. Make it synchronous.',
  ],
  [
    z.number().refine(async () => true),
    'The schema validates asynchronously, or one of its checks threw. Matchers need a synchronous one.',
  ],
  [Promise.resolve(1), 'The expected value is a promise: did you forget await?'],
  [new WeakMap(), 'The expected WeakMap has no fields to compare, so it would match any object. Use a predicate.'],
])('what cannot be compared says why: %#', async (pattern, message) => {
  const actual = pattern instanceof WeakMap ? {} : 1;
  expect(why(throws(await outputRun(actual), valued(pattern)))).toBe(message);
});

test("the runner's equality testers decide first, in trajectories too", async () => {
  const ignoringCase = (a, b) =>
    typeof a === 'string' && typeof b === 'string' ? a.toLowerCase() === b.toLowerCase() : undefined;
  const runner = { customTesters: [ignoringCase] };
  const result = await outputRun({ city: 'Oslo', nights: 2 });
  const verdictOn = (value) => toHaveOutput.call(runner, result, { value }).pass;
  expect([{ city: 'OSLO', nights: 2 }, { city: 'Rome' }, { nights: 3 }].map(verdictOn)).toEqual([true, false, false]);
  const booked = await soloRun([{ tool: 'book', input: { city: 'Oslo' } }]);
  expect(toFollowTrajectory.call(runner, booked, [{ tool: 'book', input: { city: 'OSLO' } }]).pass).toBe(true);
});

test('a part that was nested too deeply to record cannot be compared', async () => {
  const nested = () => upTo(300).reduce((inner) => [inner], 1);
  expect(why(throws(await outputRun(nested()), valued(nested())))).toMatch(/^The trace does not hold this part/);
});
