import { explore } from 'agent-matchers/explore';
import { jsonSchema, ToolLoopAgent, tool } from 'ai';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { errorOf } from '../support/messages.ts';
import { unreachableModel } from '../support/models.ts';

const closed = (properties, rest = {}) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
  ...rest,
});

/** Searches one call to a tool with this schema. A hand-written schema is not checked by the framework. */
async function search(schema, options = {}) {
  const inputSchema = schema.safeParse ? schema : jsonSchema(schema);
  const tools = { act: tool({ inputSchema, execute: () => 'OK' }) };
  const team = new ToolLoopAgent({ id: 'clerk', model: unreachableModel(), tools });
  const calls = [];
  const { complete } = await explore(team, 'Go', ({ toolCalls }) => void calls.push(...toolCalls), {
    realTools: true,
    steps: 1,
    runs: 20,
    parallel: false,
    answers: { clerk: ['Done.'] },
    ...options,
  });
  expect(calls.filter(({ status }) => status !== 'ok').map(({ input }) => input)).toEqual([]);
  return { complete, inputs: calls.map(({ input }) => input) };
}

/** The same for the one field of a tool's input. */
async function searchField(field, rest) {
  const schema = field.safeParse ? (field._zod ? z : z3).object({ v: field }) : closed({ v: field }, rest);
  const { complete, inputs } = await search(schema);
  return { complete, values: inputs.map(({ v }) => v) };
}

const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';
const digit = { type: 'integer', minimum: 1, maximum: 3 };

describe('a complete search has tried every value', () => {
  test.each([
    ['tenths', z.number().min(0).max(0.3).multipleOf(0.1), [0, 0.1, 0.2, 0.3]],
    ['tenths in zod 3', z3.number().gt(0.6).max(0.9).multipleOf(0.1), [0.7, 0.8, 0.9]],
    ['two divisors', z.int().min(1).max(13).multipleOf(2).multipleOf(3), [6, 12]],
    ['whole multiples of a fraction', { type: 'integer', multipleOf: 1.5, minimum: -3, maximum: 5 }, [-3, 0, 3]],
    ["draft 4's exclusive minimum", { type: 'integer', minimum: 0, exclusiveMinimum: true, maximum: 2 }, [1, 2]],
    ["draft 4's inclusive maximum", { ...digit, exclusiveMaximum: false }, [1, 2, 3]],
    ['an allOf that narrows', { allOf: [{ type: 'integer' }, { minimum: 1 }, { maximum: 2 }] }, [1, 2]],
    ['an allOf of types', { allOf: [{ type: ['number', 'string'], minimum: 2 }, digit] }, [2, 3]],
    ['an anchor', { $ref: '#digit' }, [1, 2, 3], { $defs: { a: { $anchor: 'digit', ...digit } } }],
    ['an $id', { $ref: 'digit.json' }, [1, 2, 3], { $defs: { a: { $id: 'digit.json', ...digit } } }],
    ['beside a $ref', { $ref: '#/$defs/a', maximum: 2 }, [1, 2], { $defs: { a: digit } }],
    ['that in draft 7', { $ref: '#/$defs/a', maximum: 2 }, [1, 2, 3], { $schema: DRAFT_7, $defs: { a: digit } }],
    ['a oneOf that overlaps', { oneOf: [digit, { enum: [3, 4] }] }, [1, 2, 4]],
    ['an anyOf beside a oneOf', { anyOf: [digit], oneOf: [{ minimum: 3 }, { maximum: 1 }] }, [1, 3]],
    ["OpenAPI's nullable", { type: 'boolean', nullable: true }, [false, true, null]],
    ["Gemini's nullable enum", { type: 'STRING', format: 'enum', enum: ['a'], nullable: true }, ['a', null]],
    ["Gemini's enum of numbers", { type: 'INTEGER', format: 'enum', enum: ['101', '201'] }, [101, 201]],
    ['a field named as a keyword', closed({ type: { const: { type: 'A' } } }), [{ type: { type: 'A' } }]],
    ['a partial record', z3.record(z3.enum(['a']), z3.boolean()), [{}, { a: false }, { a: true }]],
  ])('%s', async (_name, field, expected, rest = {}) => {
    const { complete, values } = await searchField(field, rest);
    expect(values.map((value) => JSON.stringify(value)).sort()).toEqual(expected.map((v) => JSON.stringify(v)).sort());
    expect(complete).toBe(true);
  });
});

describe('a search is not complete', () => {
  test.each([
    ['patternProperties', closed({}, { patternProperties: { '^x_': { type: 'boolean' } } })],
    ['a keyword that nobody knows', closed({ v: { type: 'boolean', 'x-also': ['maybe'] } })],
    ['a loose object without fields', z.looseObject({})],
    ['the same in zod 3', z3.object({ v: z3.object({}).passthrough() })],
    ['a free-form field', closed({ v: { type: 'object', properties: {} } })],
    ['a field without a type', closed({ v: { properties: { on: { type: 'boolean' } } } })],
    ['a reference that leads nowhere', closed({ v: { type: 'boolean', $ref: 'other.json' } })],
    ['unevaluatedProperties', { type: 'object', properties: {}, unevaluatedProperties: { type: 'boolean' } }],
    [
      'choices that may be mixed',
      { type: 'object', anyOf: ['a', 'b'].map((key) => ({ properties: { [key]: { const: 1 } } })) },
    ],
  ])('with %s', async (_name, schema) => {
    expect((await search(schema, { runs: 12 })).complete).toBe(false);
  });
});

describe('a search sends valid input', () => {
  const texts = (zod) => [
    ['digits of a length', zod.string().regex(/^\d+$/).length(10)],
    [
      'a long hash',
      zod
        .string()
        .regex(/^[a-f0-9]+$/)
        .length(128),
    ],
    ['a prefix and a length', zod.string().startsWith('cus_').min(14)],
    ['a prefix and a suffix', zod.string().startsWith('a-').endsWith('.pdf').includes('_').max(12)],
    [
      'two patterns',
      zod
        .string()
        .regex(/^[A-Z]/)
        .regex(/\d{3}$/),
    ],
    ['a Unicode property', zod.string().regex(/^\p{Lu}\p{Ll}+$/u)],
    ['another script', zod.string().regex(/^[а-я]{3}[\u4e00-\u9fa5]\p{Script=Greek}$/u)],
    ['lookaheads', zod.string().regex(/^(?=.*[A-Z])(?=.*\d)(?=.*[!?]).{8,}$/)],
    ['a pattern that needs no flag', zod.string().regex(/^[\w-.]+{a$/)],
    ['an address at one domain', zod.string().email().endsWith('@corp.com')],
    ['a long address', zod.string().email().min(30)],
    ['an emoji', zod.string().emoji()],
    ['base64', zod.string().base64()],
    ['a tuple with a rest', zod.tuple([zod.boolean()]).rest(zod.number().int().gt(7))],
    ['an intersection', zod.object({ a: zod.number().min(5) }).and(zod.object({ a: zod.number().max(6) }))],
    ['a record with a key pattern', zod.record(zod.string().regex(/^k\d$/), zod.boolean())],
  ];
  test.each([
    ...texts(z).map((row) => [4, ...row]),
    ...texts(z3).map((row) => [3, ...row]),
    [4, 'any JSON', z.json()],
    [4, 'a token', z.jwt()],
    [4, 'a number far from 0', z.number().gt(1e20)],
    [4, 'a local time', z.iso.time()],
    [4, 'an embedding', z.array(z.number()).length(1536)],
  ])('zod %i: %s', async (_version, _name, field) => {
    const { inputs } = await search((field._zod ? z : z3).object({ v: field }), { runs: 5 });
    expect(inputs.length).toBeGreaterThan(1);
  });

  const strings = { type: 'array', items: { type: 'string' } };
  const flags = { type: 'object', properties: { a: { type: 'boolean' }, b: { type: 'boolean' } } };
  const keys = (v) => Object.keys(v).sort().join();
  test.each([
    ['contains', { ...strings, contains: { const: 'admin' } }, (v) => v.includes('admin')],
    [
      'minContains',
      { type: 'array', contains: { type: 'integer', minimum: 50 }, minContains: 2 },
      (v) => v.filter((n) => Number.isInteger(n) && n >= 50).length >= 2,
    ],
    [
      'uniqueItems',
      { ...strings, minItems: 12, uniqueItems: true },
      (v) => v.length >= 12 && new Set(v).size === v.length,
    ],
    ['minProperties', { type: 'object', minProperties: 3 }, (v) => Object.keys(v).length >= 3],
    [
      'minProperties of listed fields',
      { ...flags, minProperties: 2, additionalProperties: false },
      (v) => keys(v) === 'a,b',
    ],
    ['maxProperties', { ...flags, maxProperties: 1 }, (v) => Object.keys(v).length <= 1],
    [
      'patternProperties',
      closed({}, { patternProperties: { '^x_\\d$': { type: 'boolean' } }, minProperties: 1 }),
      (v) => /^x_\d(,x_\d)*$/.test(keys(v)) && Object.values(v).every((on) => typeof on === 'boolean'),
    ],
    ['dependentRequired', { ...flags, required: ['a'], dependentRequired: { a: ['c'] } }, (v) => 'a' in v && 'c' in v],
    ['not', { type: 'string', not: { enum: ['a', 'Go', ''] } }, (v) => !['a', 'Go', ''].includes(v)],
    ['not a type', { not: { type: 'string' } }, (v) => typeof v !== 'string'],
    [
      'if and then',
      JSON.parse('{ "type": "integer", "if": { "maximum": 5000 }, "then": { "const": 77 } }'),
      (v) => v === 77 || v > 5000,
    ],
    [
      'an allOf that narrows an integer',
      { allOf: [{ type: 'integer' }, { minimum: 40 }] },
      (v) => Number.isInteger(v) && v >= 40,
    ],
    ["Gemini's bounds", { type: 'ARRAY', items: { type: 'BOOLEAN' }, min_items: '4' }, (v) => v.length >= 4],
    [
      'a field that can never be given',
      { type: 'object', properties: { a: false, b: { type: 'string' } } },
      (v) => !('a' in v),
    ],
  ])('JSON Schema: %s', async (_name, field, isValid) => {
    const { inputs } = await search(closed({ v: field }), { runs: 10 });
    expect(inputs.length).toBeGreaterThan(1);
    expect(inputs.filter(({ v }) => !isValid(v))).toEqual([]);
  });

  test('where the whole schema is in the dialect of Gemini', async () => {
    const properties = { type: { type: 'STRING', enum: ['A'] }, n: { ...digit, type: 'INTEGER', nullable: true } };
    const { complete, inputs } = await search({ type: 'OBJECT', properties, required: ['type', 'n'] });
    expect([complete, new Set(inputs.map(({ type, n }) => type + n))]).toEqual([
      true,
      new Set(['A1', 'A2', 'A3', 'Anull']),
    ]);
  });
});

describe('a search that can make no valid input is refused before the tool runs', () => {
  const rows = (minItems, items) => ({ type: 'array', minItems, items });
  test.each([
    ['too many items', rows(100_000, { type: 'string' })],
    ['too many nested items', rows(1000, rows(1000, { type: 'string' }))],
    ['too long a text', { type: 'string', minLength: 1e9 }],
    ['bounds that cross', { type: 'integer', minimum: 2, maximum: 1 }],
    ['patterns that exclude each other', { type: 'string', allOf: [{ pattern: '^a' }, { pattern: '^b' }] }],
    ['a schema that never ends', { $ref: '#' }],
  ])('%s', async (_name, field) => {
    const { name, message } = await errorOf(search(closed({ v: field })));
    expect([name, message.split('\n')[0]]).toEqual([
      'UsageError',
      'explore(): the search cannot make up inputs that fit the schema of act. It found no valid one, or the schema demands ' +
        'more than 5000 items or a very long text. List some, as in inputs: { act: [...] }.',
    ]);
  });

  test('but not where the test lists the inputs', async () => {
    const schema = closed({ v: { type: 'array', minItems: 6000 } });
    expect((await search(schema, { inputs: { act: [{ v: new Array(6000).fill(0) }] } })).complete).toBe(true);
  });
});
