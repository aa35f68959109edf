import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { errorOf, passes } from '../support/messages.ts';
import { contentRun } from '../support/runs.ts';

const save = (result) => JSON.parse(JSON.stringify(result));
const savedOutput = async (value) => save(await run(() => value, 'Go')).output;
const refusalOf = (saved) => errorOf((async () => expect(saved).not.toHaveNoErrors())());

test('a saved run names its format', async () => {
  expect(save(await contentRun())).toMatchObject({ format: 'agent-matchers/run', version: 2 });
});

test('plain data is saved as it is', async () => {
  const value = { text: 'a', list: [1, null, true], bytes: [0] };
  expect(await savedOutput(value)).toEqual(value);
});

test('what JSON lacks is spelt out', async () => {
  const values = [undefined, 1n, -0, Infinity, new Date(0), /a/g, Buffer.from('hi'), new Set([1]), new Map([[1, 2]])];
  expect(await savedOutput([...values, { $: 1 }])).toEqual([
    { $: 'undefined' },
    { $: 'bigint', value: '1' },
    { $: 'number', value: '-0' },
    { $: 'number', value: 'Infinity' },
    { $: 'date', value: '1970-01-01T00:00:00.000Z' },
    { $: 'regexp', source: 'a', flags: 'g' },
    { $: 'bytes', value: 'aGk=' },
    { $: 'set', items: [1] },
    { $: 'map', items: [[1, 2]] },
    { $: 'object', fields: { $: 1 } },
  ]);
});

test('an object that occurs twice is saved once, also from a Set or a Map', async () => {
  const [item, key] = [{ n: 1 }, { n: 2 }];
  const ref = (index) => ({ $: 'ref', index });
  expect(await savedOutput([new Set([item, key]), new Map([[key, item]])])).toEqual({
    $: 'graph',
    value: [
      { $: 'set', items: [ref(1), ref(0)] },
      { $: 'map', items: [[ref(0), ref(1)]] },
    ],
    shared: [key, item],
  });
});

test("a value's own `fields` and `items` are no part of the format", async () => {
  const value = { fields: { a: 1 }, items: [1], $: 'set' };
  passes(await run(() => [value, { fields: 1 }], 'Go'), (it) => it.toHaveOutput([value, { fields: 1 }]));
});

test.each([
  ['no trace', () => undefined, 'it has no trace'],
  ['a trace of another version', (trace) => ({ ...trace, version: 0 }), 'it has no trace'],
  ['an unknown status', (trace) => ({ ...trace, status: 'toString' }), 'it has no trace'],
  ['no team', (trace) => ({ ...trace, team: undefined }), 'part of its trace is missing'],
  ['no prompts', (trace) => ({ ...trace, prompts: undefined }), 'part of its trace is missing'],
  ['no branches', (trace) => ({ ...trace, branches: undefined }), 'part of its trace is missing'],
  ['an unknown kind of value', (trace) => ({ ...trace, output: { $: 'blob' } }), 'unknown kind of value "blob"'],
])('a saved run with %s is damaged', async (_name, damage, reason) => {
  const saved = save(await contentRun());
  const error = await refusalOf({ ...saved, trace: damage(saved.trace) });
  expect([error.message, error.cause.message]).toEqual([
    `This saved run is damaged: ${reason}. Save it again with JSON.stringify(run).`,
    reason,
  ]);
});
