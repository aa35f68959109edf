import { dereference, format, type Schema, Validator, validate } from '@cfworker/json-schema';
import { jsonWithin } from '../judge/json-within.ts';
import type { Run } from '../run/result.ts';
import { nearKey } from '../support/check.ts';
import { asText, brief } from '../trace/print.ts';
import { type Fields, jsonIn } from '../trace/values.ts';

const SCHEMA: Schema = { $ref: '#' };
const TYPE: Schema = { enum: ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'] };
const NAMES: Schema = { type: 'array', items: { type: 'string' } };
const oneOrList = (item: Schema): Schema => ({ items: item, if: { type: 'array' }, else: item });
const each = (keywords: string, value: Schema) => Object.fromEntries(keywords.split(' ').map((key) => [key, value]));

/** The keywords of drafts 4 to 2020-12 that the validator knows. It skips any other, so a mistake would check nothing. */
const KEYWORDS: Record<string, Schema> = {
  type: oneOrList(TYPE),
  items: oneOrList(SCHEMA),
  required: NAMES,
  enum: { type: 'array' },
  format: { enum: Object.keys(format) },
  pattern: { type: 'string', format: 'regex' },
  uniqueItems: { type: 'boolean' },
  dependentRequired: { type: 'object', additionalProperties: NAMES },
  dependencies: { type: 'object', additionalProperties: { anyOf: [NAMES, SCHEMA] } },
  patternProperties: { type: 'object', propertyNames: { format: 'regex' }, additionalProperties: SCHEMA },
  ...each('$ref $schema $id id $anchor', { type: 'string' }),
  ...each('minimum maximum multipleOf minLength maxLength minItems maxItems', { type: 'number' }),
  ...each('minContains maxContains minProperties maxProperties', { type: 'number' }),
  ...each('exclusiveMinimum exclusiveMaximum', { type: ['number', 'boolean'] }),
  ...each('properties dependentSchemas $defs definitions', { type: 'object', additionalProperties: SCHEMA }),
  ...each('anyOf oneOf allOf prefixItems', { type: 'array', items: SCHEMA }),
  ...each('not if then else contains additionalItems unevaluatedItems', SCHEMA),
  ...each('additionalProperties unevaluatedProperties propertyNames', SCHEMA),
  ...each('const $comment $vocabulary $recursiveRef $recursiveAnchor $dynamicAnchor title description default', {}),
  ...each('example examples deprecated readOnly writeOnly contentEncoding contentMediaType', {}),
};
const META_SCHEMA: Schema = {
  type: ['object', 'boolean'],
  properties: KEYWORDS,
  propertyNames: { anyOf: [{ pattern: '^x-' }, { enum: Object.keys(KEYWORDS) }] },
};
/** The address of a part under `example` or `x-…`, which is data. A property may have such a name too. */
const IN_ANNOTATION = /(?<!\/(?:properties|definitions|\$defs))\/(?:examples?|x-[^/]*)(?:\/|$)/;

/** A function that says why a run's answer does not fit. Throws if the schema is not valid. */
export function jsonSchemaTest(schema: Fields): (answer: string, run: Run) => string | undefined {
  checkSchema(schema);
  const validator = new Validator(schema, String(schema.$schema).includes('draft-04') ? '4' : '2020-12', false);
  return (_answer, run) => {
    const found = run.output === undefined ? jsonWithin(run.text) : (jsonIn(asText([run.output])) as unknown[]);
    const results = (found ?? []).map((json) => validator.validate(json));
    if (!results[0]) return 'The answer is not JSON, and has none in a code fence.';
    if (results.some(({ valid }) => valid)) return undefined;
    const causes = results[0].errors.filter(({ keyword }) => !['properties', 'items', '$ref'].includes(keyword));
    const lines = causes.slice(0, 6).map(({ instanceLocation, error }) => `\n  ${instanceLocation}: ${error}`);
    return `The answer does not fit the schema:${lines.join('')}`;
  };
}

function checkSchema(schema: Fields): void {
  if (Object.keys(schema).length === 0) throw new Error('its schema is empty');
  // The last error is the innermost.
  const mistake = validate(schema, META_SCHEMA, '2020-12').errors.at(-1);
  if (mistake?.keywordLocation.endsWith('/propertyNames/anyOf/1/enum'))
    throw new Error(unknownKeyword(decodeURI(mistake.instanceLocation.replace(/.*\//, ''))));
  if (mistake) {
    const why = mistake.error.replace(/^(Instance|String)/, 'The value').slice(0, -1);
    throw new Error(`its schema is wrong at ${mistake.instanceLocation}. ${why}`);
  }
  // The validator follows a `$ref` only once an answer leads it there, so each is tried now.
  const parts = dereference(schema);
  for (const [uri, part] of Object.entries(parts)) {
    if (typeof part !== 'object' || part.$ref === undefined || IN_ANNOTATION.test(uri)) continue;
    const subject = `its schema's \`$ref\` ${brief(part.$ref)}`;
    if (parts[part.__absolute_ref__ ?? ''] === undefined) throw new Error(`${subject} leads to no part of it`);
    try {
      for (const probe of [null, {}, [], '', 0]) validate(probe, part, '2020-12', parts, false);
    } catch (error) {
      if ((error as Error).name === 'RangeError') throw new Error(`${subject} leads back to itself`);
    }
  }
}

function unknownKeyword(key: string): string {
  const near = nearKey(key, Object.keys(KEYWORDS));
  if (near) return `its schema has \`${key}\`, where \`${near}\` must be meant`;
  if (key === '$dynamicRef') return 'its schema has `$dynamicRef`, which is not supported. Use `$ref`';
  return `its schema has \`${key}\`, which is no keyword. An object's fields go under \`properties\``;
}
