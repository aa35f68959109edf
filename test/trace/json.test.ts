import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { capture } from '../../src/trace/capture.ts';
import { decode, encode } from '../../src/trace/codec.ts';
import { contentRun, soloRun } from '../support/runs.ts';

const roundTrip = (value) => decode(JSON.parse(JSON.stringify(encode(capture(value)))));

test.each([
  [undefined],
  [Number.NaN],
  [-0],
  [-Infinity],
  [10n ** 30n],
  [new Date(5)],
  [new Date(Number.NaN)],
  [/a/gi],
  [new Uint8Array([1, 2])],
  [new Map([[{ a: 1 }, new Set([1n])]])],
  [{ a: undefined, b: [undefined] }],
  [{ $: 'date', value: 'a user key' }],
  [{ $: 'graph' }],
  [{ $: { $: 'ref' } }],
  [JSON.parse('{"__proto__": {"a": 1}}')],
  ['\ud800'],
])('%o survives JSON', (value) => {
  expect(roundTrip(value)).toStrictEqual(value);
});

test('so do cycles, whatever happens to the order of keys', () => {
  const node = { list: [], map: new Map() };
  node.list.push(node, node.map);
  node.map.set('up', node);
  const reversed = (_key, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  const copy = decode(JSON.parse(JSON.stringify(encode(capture(node)), reversed)));
  expect([copy.list[0] === copy, copy.list[1] === copy.map, copy.map.get('up') === copy]).toEqual([true, true, true]);
});

test('an error keeps its name, fields and cause, and no stack', () => {
  const copy = roundTrip(Object.assign(new RangeError('Far', { cause: new Error('Why') }), { code: 7 }));
  expect(copy).toMatchObject({
    name: 'RangeError',
    message: 'Far',
    code: 7,
    cause: { message: 'Why' },
    stack: 'RangeError: Far',
  });
});

test('what cannot be data is named', () => {
  const value = {
    act() {},
    url: new URL('http://localhost/a'),
    get broken() {
      throw new Error('No');
    },
  };
  expect(capture(value)).toEqual({ act: '[Function act]', url: 'http://localhost/a', broken: '[Unreadable]' });
});

test('a very deep value is cut, not a crash', async () => {
  let deep = {};
  for (let level = 0; level < 50_000; level++) deep = { deep };
  expect(JSON.stringify(await run(() => deep, 'Go'))).toContain('[Nested deeper than 256 levels]');
});

test('a saved run has every field but the context', async () => {
  const result = await contentRun({ context: { secret: 'hunter2' } });
  const json = JSON.stringify(result);
  const { text, status, tokens, latencyMs, metadata, steps, toolCalls, handoffs, delegations } = result;
  expect(JSON.parse(json)).toMatchObject({
    version: 2,
    text,
    status,
    tokens,
    latencyMs,
    metadata,
    steps,
    toolCalls,
    handoffs,
    delegations,
  });
  expect(json).not.toContain('hunter2');
});

test('a newer or damaged one is refused', async () => {
  const saved = JSON.parse(JSON.stringify(await contentRun()));
  expect(() => expect({ ...saved, version: 3 }).not.toHaveNoErrors()).toThrow('saved in format 3');
  for (const trace of [undefined, {}, { ...saved.trace, branches: [{}] }, { ...saved.trace, prompts: undefined }]) {
    expect(() => expect({ ...saved, trace }).not.toHaveNoErrors()).toThrow('This saved run is damaged');
  }
});

test('JSON grows linearly with steps, though each prompt repeats the history', async () => {
  const size = async (steps) => {
    const turns = Array.from({ length: steps }, (_, page) => ({ tool: 'read', input: { page } }));
    return JSON.stringify(await soloRun(turns, { read: ({ page }) => `${page} ${'text '.repeat(200)}` })).length;
  };
  expect((await size(24)) / (await size(6))).toBeLessThan(4.1);
});
