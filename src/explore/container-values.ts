import { memoized } from '../support/memoized.ts';
import { asList, type Fields, isObject, setField } from '../trace/values.ts';
import type { Constraints } from './constraints.ts';
import { UNKNOWN, type Values } from './leaf-values.ts';
import { regExpOf } from './patterns.ts';

/** Where a value stands in the whole input. */
export interface Position {
  /** The key of the nearest field. */
  name: string;
  depth: number;
  /** How many such values the arrays around it demand. */
  copies: number;
  /** It is within one of several choices, and may have the keys that the others name. */
  isInChoice?: boolean;
}

/** Gives the values that all of these schemas allow, one level further down. */
export type Builder = (schemas: unknown[], position?: Partial<Position>) => Values;

/** Below this depth a value has only what is required, so that a recursive schema ends. */
export const MOST_DEPTH = 5;
export const MOST_LISTED = 256;
export const MOST_ITEMS = 5000;
const UNIQUE_TRIES = 50;

export function objectValues(schema: Constraints, inner: Builder, { depth, isInChoice }: Position): Values {
  const keysOf = (keyword: string): string[] => schema.valuesOf<Fields>(keyword).flatMap(Object.keys);
  const isDeep = depth > MOST_DEPTH;
  const required = schema.valuesOf<string[]>('required').flat();
  const [nameSchemas, others] = [schema.valuesOf('propertyNames'), schema.valuesOf('additionalProperties')];
  // A record whose keys are an enum has one field for each.
  const listedKeys = nameSchemas.length > 0 ? inner([{ type: 'string' }, ...nameSchemas]).all : undefined;
  const dependent = ['dependentRequired', 'dependencies'].flatMap((keyword) =>
    schema.valuesOf<Fields>(keyword).flatMap(Object.values).filter(Array.isArray).flat(),
  );
  const keys = new Set([...keysOf('properties'), ...((listedKeys ?? []) as string[]), ...required, ...dependent]);
  const valuesFor = (key: string): Values =>
    inner(
      schema.parts.flatMap((part) => schemasOfKey(part, key)),
      { name: key },
    );
  const fields = [...keys]
    .filter((key) => !isDeep || required.includes(key))
    .map((key) => ({ key, values: valuesFor(key), isRequired: required.includes(key) }));
  // A schema that lists its fields and is silent on others offers a model no others. A tool's list may be empty.
  const listsFields = keysOf('properties').length > 0 || (depth === 0 && schema.valuesOf('properties').length > 0);
  const minProperties = schema.least('minProperties');
  const isSilent = others.length + nameSchemas.length === 0;
  const isClosed = others.includes(false) || listedKeys !== undefined || (listsFields && isSilent && !isInChoice);
  const keyPatterns = keysOf('patternProperties').map((pattern) => ({ pattern }));
  const hasOtherKeys = keyPatterns.length > 0 || (!isClosed && keys.size === 0 && others.some(isObject));
  const keySchema = { type: 'string', minLength: 1, ...(keyPatterns.length > 0 && { anyOf: keyPatterns }) };
  const otherKeys = inner([keySchema, ...nameSchemas], { name: 'key' });
  const objectOf = (entries: [string, unknown][]): Fields | undefined => {
    const object: Fields = {};
    for (const [key, value] of entries) if (value !== undefined) setField(object, key, value);
    return required.every((key) => Object.hasOwn(object, key)) ? object : undefined;
  };
  return {
    all: isClosed && !isDeep ? combinationsOf(fields) : undefined,
    draw(pool, random, misses = 0) {
      const share = misses ? random.share() : 0.5;
      const entries = new Map<string, unknown>();
      for (const { key, values, isRequired } of fields)
        if (isRequired || random.chance(share)) entries.set(key, values.draw(pool, random, misses));
      const wanted = Math.max(minProperties, entries.size + Number(hasOtherKeys && !isDeep && random.chance(0.5)));
      for (let tries = 0; entries.size < wanted && tries < Math.min(4 * wanted, MOST_LISTED); tries++) {
        const key = otherKeys.draw(pool, random, tries) as string | undefined;
        if (key !== undefined) entries.set(key, valuesFor(key).draw(pool, random, misses));
      }
      return objectOf([...entries]);
    },
    plainest: (pool) =>
      objectOf(fields.filter(({ isRequired }) => isRequired).map(({ key, values }) => [key, values.plainest(pool)])),
  };
}

function schemasOfKey(
  { properties = {}, patternProperties = {}, additionalProperties }: Fields,
  key: string,
): unknown[] {
  const schemas = [
    ...Object.entries(properties as Fields).filter(([name]) => name === key),
    ...Object.entries(patternProperties as Fields).filter(([pattern]) => regExpOf(pattern)?.test(key)),
  ];
  return schemas.length > 0 ? schemas.map(([, schema]) => schema) : [additionalProperties];
}

/** Every object with these fields, where they are few. */
function combinationsOf(fields: { key: string; values: Values; isRequired: boolean }[]): Fields[] | undefined {
  let objects: Fields[] = [{}];
  for (const { key, values, isRequired } of fields) {
    const { all } = values;
    if (!all || objects.length * all.length > MOST_LISTED) return undefined;
    const filled = objects.flatMap((object) => all.map((value) => ({ ...object, [key]: value })));
    objects = isRequired ? filled : objects.concat(filled);
  }
  return objects;
}

export function arrayValues(schema: Constraints, inner: Builder, { depth, copies }: Position): Values {
  const contains = schema.valuesOf('contains');
  const contained = contains.length * schema.least('minContains', 1);
  const minItems = Math.max(schema.least('minItems'), contained);
  if (minItems * copies > MOST_ITEMS) return UNKNOWN;
  const layouts = schema.parts.map(({ prefixItems, items, additionalItems }) =>
    Array.isArray(items)
      ? { prefix: items, rest: additionalItems }
      : { prefix: asList(prefixItems ?? []), rest: items },
  );
  const tupleLength = Math.max(0, ...layouts.map(({ prefix }) => prefix.length));
  const mayGrow = depth <= MOST_DEPTH && (tupleLength === 0 || layouts.some(({ rest }) => rest));
  const isUnique = schema.valuesOf('uniqueItems').includes(true);
  const itemAt = memoized((index: number) =>
    memoized((also: unknown) =>
      inner([...layouts.map(({ prefix, rest }) => prefix[index] ?? rest), also], { copies: copies * (minItems || 1) }),
    ),
  );
  /** The last items are those that `contains` asks for. The array ends early where no further item can be found. */
  const arrayOf = (extra: number, pick: (item: Values, repeats: number) => unknown): unknown[] | undefined => {
    const length = Math.min(Math.max(minItems, tupleLength + (mayGrow ? extra : 0)), schema.most('maxItems'));
    const items = new Map<unknown, unknown>();
    for (let repeats = 0; items.size < length && repeats < UNIQUE_TRIES + length; ) {
      const index = items.size;
      const also = index >= length - contained ? contains[index % contains.length] : undefined;
      const item = pick(itemAt(Math.min(index, tupleLength))(also), repeats && repeats + index);
      if (item === undefined) return index < minItems ? undefined : [...items.values()];
      items.set(isUnique ? JSON.stringify(item) : index, item);
      repeats = items.size > index ? 0 : repeats + 1;
    }
    return [...items.values()];
  };
  return {
    draw: (pool, random, misses = 0) =>
      arrayOf(random.pick([0, 1, 1, 1, 2, 2, 3]), (item, repeats) => item.draw(pool, random, misses + repeats)),
    plainest: (pool) => arrayOf(0, (item) => item.plainest(pool)),
  };
}
