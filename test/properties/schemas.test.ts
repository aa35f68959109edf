// The oracle is brute force over a small universe of values, with rules written here that owe nothing to the validator.
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { schemaDomain } from '../../src/explore/domain.ts';
import { Random } from '../../src/explore/random.ts';
import { ValuePool } from '../../src/explore/value-pool.ts';
import { SchemaValidator } from '../../src/script/validator.ts';
import { forAll, oneIn, someOf, testTimeout } from './property.ts';

vi.setConfig({ testTimeout });

const tenths = (min, max) => fc.integer({ min, max }).map((count) => count / 10);
const isRecord = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const SCALARS = [null, false, true, 'a', 'b', 'other', ...Array.from({ length: 81 }, (_, index) => (index - 40) / 10)];
const FIELDS = [null, false, true, 'a', 'b', 'other', -1, 0, 0.5, 1, 2];
const OBJECTS = ['p', 'q'].reduce(
  (objects, key) => objects.flatMap((object) => [object, ...FIELDS.map((value) => ({ ...object, [key]: value }))]),
  [{}],
);
const UNIVERSE = [...SCALARS, [], ...OBJECTS];

// Each generator gives a schema, and `fits`: what that schema means.
const numbers = fc
  .tuple(
    fc.constantFrom('integer', 'number', 'INTEGER'),
    tenths(-20, 10),
    tenths(0, 25),
    fc.constantFrom(undefined, 0.1, 0.2, 0.3, 0.5, 1.5, 2),
    fc.constantFrom('inclusive', 'exclusive', 'draft 4'),
    fc.constantFrom('inclusive', 'exclusive', 'draft 4'),
  )
  .map(([type, low, width, multipleOf, lowKind, highKind]) => {
    const high = Math.round((low + width) * 10) / 10;
    const bound = (kind, name, value) =>
      ({
        inclusive: { [`m${name}`]: value },
        exclusive: { [`exclusiveM${name}`]: value },
        'draft 4': { [`m${name}`]: value, [`exclusiveM${name}`]: true },
      })[kind];
    return {
      schema: { type, multipleOf, ...bound(lowKind, 'inimum', low), ...bound(highKind, 'aximum', high) },
      fits: (value) =>
        typeof value === 'number' &&
        (type === 'number' || Number.isInteger(value)) &&
        (lowKind === 'inclusive' ? value >= low : value > low) &&
        (highKind === 'inclusive' ? value <= high : value < high) &&
        (!multipleOf || (Math.round(value * 10) / 10 === value && Math.round(value * 10) % (multipleOf * 10) === 0)),
    };
  });
const leaves = fc.oneof(
  numbers,
  fc.subarray(FIELDS, { minLength: 1 }).map((list) => ({ schema: { enum: list }, fits: (v) => list.includes(v) })),
  fc.constantFrom(...FIELDS).map((value) => ({ schema: { const: value }, fits: (v) => v === value })),
  fc.constantFrom(
    { schema: { type: 'boolean' }, fits: (v) => typeof v === 'boolean' },
    { schema: { type: ['boolean', 'null'] }, fits: (v) => typeof v === 'boolean' || v === null },
    { schema: { type: 'BOOLEAN', nullable: true }, fits: (v) => typeof v === 'boolean' || v === null },
    { schema: { type: 'string' }, fits: (v) => typeof v === 'string' },
    { schema: { minimum: 1 }, fits: (v) => typeof v !== 'number' || v >= 1 },
  ),
);
const objectsOf = (inner) =>
  fc
    .tuple(someOf({ p: inner, q: inner }, 2), fc.subarray(['p', 'q']), oneIn(5), oneIn(5), oneIn(6))
    .map(([fields, wanted, isLoose, hasPattern, needsOne]) => {
      const required = wanted.filter((key) => key in fields);
      const fitsField = ([key, value]) =>
        hasPattern && key === 'q'
          ? typeof value === 'boolean' && (fields.q?.fits(value) ?? true)
          : Object.hasOwn(fields, key)
            ? fields[key].fits(value)
            : isLoose;
      return {
        schema: {
          type: 'object',
          properties: Object.fromEntries(Object.entries(fields).map(([key, { schema }]) => [key, schema])),
          required,
          additionalProperties: isLoose,
          ...(hasPattern && { patternProperties: { '^q$': { type: 'boolean' } } }),
          ...(needsOne && { minProperties: 1 }),
        },
        fits: (v) =>
          isRecord(v) &&
          required.every((key) => key in v) &&
          Object.entries(v).every(fitsField) &&
          Object.keys(v).length >= Number(needsOne),
      };
    });
const COMBINERS = { allOf: (count) => count === 2, anyOf: (count) => count > 0, oneOf: (count) => count === 1 };
const combined = (inner) =>
  fc.oneof(
    { weight: 3, arbitrary: inner },
    {
      weight: 3,
      arbitrary: fc.tuple(fc.constantFrom(...Object.keys(COMBINERS)), inner, inner).map(([keyword, ...parts]) => ({
        schema: { [keyword]: parts.map(({ schema }) => schema) },
        fits: (v) => COMBINERS[keyword](parts.filter(({ fits }) => fits(v)).length),
      })),
    },
    fc.tuple(inner, inner).map(([a, b]) => ({
      schema: { allOf: [a.schema], not: b.schema },
      fits: (v) => a.fits(v) && !b.fits(v),
    })),
  );
const schemas = combined(fc.oneof(combined(leaves), objectsOf(combined(leaves))));

test('a space is listed only with every valid value, and no value that is drawn is invalid', async () => {
  const reaches = ['listed', 'open', 'refused'];
  await forAll(fc.tuple(schemas, fc.boolean()), { cases: 400, reaches }, ([{ schema, fits }, isReference], reach) => {
    const root = {
      type: 'object',
      properties: { v: isReference ? { $ref: '#/$defs/v' } : schema },
      required: ['v'],
      additionalProperties: false,
      ...(isReference && { $defs: { v: schema } }),
    };
    const valid = UNIVERSE.filter(fits);
    const validator = new SchemaValidator(root);
    expect(UNIVERSE.filter((v) => validator.refusalOf({ v }) === undefined)).toEqual(valid);
    const domain = schemaDomain(root, 'inputs', 'act');
    if (domain.all) {
      const listed = domain.all.map(({ v }) => v);
      expect(listed).toEqual(expect.arrayContaining(valid));
      expect(listed.filter((v) => !fits(v))).toEqual([]);
      return reach('listed');
    }
    const [pool, random] = [new ValuePool([]), new Random(1)];
    let drawn;
    try {
      drawn = [domain.plainest(pool), ...Array.from({ length: 10 }, () => domain.draw(pool, random))];
    } catch (error) {
      // The test is told to list the inputs, which is no wrong verdict.
      expect(error.name).toBe('UsageError');
      return reach('refused');
    }
    expect(drawn.filter(({ v }) => !fits(v))).toEqual([]);
    reach('open');
  });
});
