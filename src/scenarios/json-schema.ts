import { dereference, format, type Schema, Validator } from '@cfworker/json-schema';
import { jsonWithin } from '../judge/json-within.ts';
import type { Run } from '../run/result.ts';
import { nearKey } from '../support/check.ts';
import { asText, brief } from '../trace/print.ts';
import { type Fields, isPlainObject, jsonIn } from '../trace/values.ts';

const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const isText = (value: unknown): value is string => typeof value === 'string';
const isNames = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
/** Throws, and says why, for text that is no RegExp. */
const isPattern = (value: unknown): boolean => isText(value) && Boolean(new RegExp(value, 'u'));

/** The keywords, what each takes, and the schemas within that. */
const KINDS: { keys: string; takes: string; accepts(value: unknown): boolean; inner?(value: Fields): unknown[] }[] = [
  {
    keys: 'type',
    takes: `one or more of ${TYPES.join(', ')}`,
    accepts: (value) => [value].flat().every((type) => TYPES.includes(type)),
  },
  { keys: 'required', takes: 'a list of names', accepts: isNames },
  {
    keys: 'dependentRequired',
    takes: 'a list of names for each name',
    accepts: (value) => isPlainObject(value) && Object.values(value).every(isNames),
  },
  {
    keys: 'dependencies',
    takes: 'a list of names, or a schema, for each name',
    accepts: isPlainObject,
    inner: (value) => Object.values(value).filter((item) => !isNames(item)),
  },
  { keys: '$ref $schema $id id $anchor', takes: 'text', accepts: isText },
  { keys: 'enum', takes: 'a list', accepts: Array.isArray },
  {
    keys: 'format',
    takes: `one of ${Object.keys(format).join(', ')}`,
    accepts: (value) => isText(value) && Object.hasOwn(format, value),
  },
  { keys: 'pattern', takes: 'text', accepts: isPattern },
  { keys: 'uniqueItems', takes: 'true or false', accepts: (value) => typeof value === 'boolean' },
  {
    keys: 'minimum maximum multipleOf minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
    takes: 'a number',
    accepts: Number.isFinite,
  },
  {
    keys: 'exclusiveMinimum exclusiveMaximum',
    takes: 'a number',
    accepts: (value) => Number.isFinite(value) || typeof value === 'boolean',
  },
  {
    keys: 'properties dependentSchemas $defs definitions',
    takes: 'a schema for each name',
    accepts: isPlainObject,
    inner: Object.values,
  },
  {
    keys: 'patternProperties',
    takes: 'a schema for each pattern',
    accepts: (value) => isPlainObject(value) && Object.keys(value).every(isPattern),
    inner: Object.values,
  },
  { keys: 'items', takes: 'a schema, or a list of them', accepts: () => true, inner: (value) => [value].flat() },
  { keys: 'anyOf oneOf allOf prefixItems', takes: 'a list of schemas', accepts: Array.isArray, inner: Object.values },
  {
    keys: 'additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames not if then else',
    takes: 'a schema',
    accepts: () => true,
    inner: (value) => [value],
  },
  {
    keys: 'const $comment $vocabulary $recursiveRef $recursiveAnchor $dynamicAnchor title description default example examples deprecated readOnly writeOnly contentEncoding contentMediaType',
    takes: 'anything',
    accepts: () => true,
  },
];
const KEYWORDS = new Map(KINDS.flatMap((kind) => kind.keys.split(' ').map((key) => [key, kind] as const)));
/** The schemas within these apply to the same value, not to a part of it. */
const IN_PLACE = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else', 'dependentSchemas', 'dependencies'];

/** A function that says why a run's answer does not fit. Throws if the schema is not valid. */
export function jsonSchemaTest(schema: Fields): (run: Run) => string | undefined {
  if (Object.keys(schema).length === 0) throw new Error('its schema is empty');
  checkReferences(schema, checkSchema(schema));
  const validator = new Validator(schema, String(schema.$schema).includes('draft-04') ? '4' : '2020-12', false);
  return (run) => {
    const found = run.output === undefined ? jsonWithin(run.text) : (jsonIn(asText([run.output])) as unknown[]);
    const results = (found ?? []).map((json) => validator.validate(json));
    if (!results[0]) return 'The answer is not JSON, and has none in a code fence.';
    if (results.some(({ valid }) => valid)) return undefined;
    const causes = results[0].errors.filter(({ keyword }) => !['properties', 'items', '$ref'].includes(keyword));
    const lines = causes.slice(0, 6).map(({ instanceLocation, error }) => `\n  ${instanceLocation}: ${error}`);
    return `The answer does not fit the schema:${lines.join('')}`;
  };
}

/** A validator skips what it does not understand, so a mistake would check nothing. Returns every schema within. */
function checkSchema(schema: unknown, all: Schema[] = []): Schema[] {
  if (typeof schema === 'boolean') return all;
  if (!isPlainObject(schema))
    throw new Error(`its schema has ${brief(schema)} where a schema such as { type: string } must stand`);
  all.push(schema);
  for (const [key, value] of Object.entries(schema)) {
    const kind = KEYWORDS.get(key);
    if (!kind) {
      const near = nearKey(key, [...KEYWORDS.keys()]);
      if (near) throw new Error(`its schema has \`${key}\`, where \`${near}\` must be meant`);
      if (key.startsWith('x-')) continue;
      if (key === '$dynamicRef') throw new Error('its schema has `$dynamicRef`, which is not supported. Use `$ref`');
      throw new Error(`its schema has \`${key}\`, which is no keyword. An object's fields go under \`properties\``);
    }
    if (!kind.accepts(value)) throw new Error(`its schema's \`${key}\` is ${brief(value)}, but takes ${kind.takes}`);
    for (const inner of kind.inner?.(value as Fields) ?? []) checkSchema(inner, all);
  }
  return all;
}

/** A validator follows a `$ref` only once an answer leads it there. */
function checkReferences(root: Fields, all: Schema[]): void {
  const lookup = dereference(root);
  const sound = new Set<unknown>();
  const follow = (schema: unknown, path: Schema[]): void => {
    if (!isPlainObject(schema) || sound.has(schema)) return;
    const { $ref, __absolute_ref__: uri = '' } = schema as Schema;
    if (path.includes(schema))
      throw new Error(
        `its schema's \`$ref\` ${brief(path.findLast((other) => other.$ref)?.$ref)} leads back to itself`,
      );
    if ($ref !== undefined && lookup[uri] === undefined)
      throw new Error(`its schema's \`$ref\` ${brief($ref)} leads to no part of it`);
    const inner = IN_PLACE.flatMap((key) => (key in schema && KEYWORDS.get(key)?.inner?.(schema[key] as Fields)) || []);
    for (const next of [lookup[uri], ...inner]) follow(next, [...path, schema]);
    sound.add(schema);
  };
  for (const schema of all) follow(schema, []);
}
