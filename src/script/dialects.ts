import { asList, type Fields, isObject } from '../trace/values.ts';

const TYPES = new Set(['string', 'number', 'integer', 'boolean', 'null', 'object', 'array']);
/** Keywords that hold schemas by name. */
const SCHEMA_MAPS = /^(properties|patternProperties|\$?defs|definitions|dependentSchemas|dependencies)$/;
/** Keywords that hold values, which may look like schemas. */
const DATA = /^(const|enum|default|examples?|dependentRequired)$/;
const BOUNDS = /^(min|max)(imum|Items|Length|Properties)$/;

/** A copy of a schema in the terms of JSON Schema 2020-12. It may be of any draft from 4, OpenAPI's or Gemini's. */
export function standardSchema(root: Fields): Fields {
  const draft = Number(/draft-0(\d)/.exec(String(root.$schema))?.[1] ?? Infinity);
  const convert = (schema: unknown): unknown => {
    if (!isObject(schema)) return schema;
    if (Array.isArray(schema)) return schema.map(convert);
    const entries = Object.entries(schema).filter(([key, value]) => value !== null || key === 'const');
    const converted = entries.map(([given, value]) => {
      // Gemini also takes `any_of` and `min_items`, and writes its 64-bit numbers as text.
      const key = given === 'ref' ? '$ref' : given.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
      if (BOUNDS.test(key)) return [key, Number(value)];
      if (!SCHEMA_MAPS.test(key)) return [key, DATA.test(key) ? value : convert(value)];
      return [key, Object.fromEntries(Object.entries(Object(value)).map(([name, part]) => [name, convert(part)]))];
    });
    return standardKeywords(Object.fromEntries(converted), draft);
  };
  return convert(JSON.parse(JSON.stringify(root))) as Fields;
}

function standardKeywords({ nullable, ...schema }: Fields, draft: number): Fields {
  // Up to draft 7, the keywords beside a reference do not count.
  if (schema.$ref && draft <= 7)
    for (const key in schema) if (!/^(\$|definitions$)/.test(key)) Reflect.deleteProperty(schema, key);
  // zod writes an `id` that is no base for references, as it was in draft 4.
  if (draft > 4) delete schema.id;
  if (!Array.isArray(schema.required)) delete schema.required;
  for (const [flag, bound] of Object.entries({ exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' }))
    if (typeof schema[flag] === 'boolean') schema[flag] = schema[flag] ? schema[bound] : undefined;
  const types = asList(schema.type).map((type) => String(type).toLowerCase());
  // A type such as `any` or `TYPE_UNSPECIFIED` rules nothing out.
  if (types.every((type) => TYPES.has(type))) schema.type = types.length === 1 ? types[0] : types;
  else delete schema.type;
  // Gemini lists the numbers of an enum as text.
  if (Array.isArray(schema.enum) && /^(integer|number)$/.test(String(schema.type)))
    schema.enum = schema.enum.map((value) => (typeof value === 'string' ? Number(value) : value));
  if (typeof schema.pattern === 'string') schema.pattern = unicodePattern(schema.pattern);
  // zod calls a time without a zone `time` too. Its pattern, like a list of values, is the exact rule.
  if (schema.enum || (schema.pattern && /time|duration/.test(String(schema.format)))) delete schema.format;
  if (nullable !== true) return schema;
  if (!schema.type || schema.anyOf || schema.oneOf || schema.allOf) return { anyOf: [schema, { type: 'null' }] };
  if (Array.isArray(schema.enum)) schema.enum.push(null);
  return { ...schema, type: [...types, 'null'] };
}

/** The validator sets the flag `u`, which forbids needless escapes such as zod 3's `\_`, and the dash in `[\w-.]`. */
function unicodePattern(pattern: string): string {
  const escaped = (sign: string): string => `\\x${sign.charCodeAt(0).toString(16)}`;
  return pattern.replace(/\\([ !"#%&',:;<=>@_`~-])|(\\[wds])-|\\./g, (whole, sign?: string, set?: string) =>
    sign ? escaped(sign) : set ? set + escaped('-') : whole,
  );
}
