import { asText } from '../trace/print.ts';
import type { Fields } from '../trace/values.ts';
import { asList, isObject, setField } from '../trace/values.ts';
import type { Values } from './leaf-values.ts';
import { listedValues, MOST_LISTED, numberValues, stringValues } from './leaf-values.ts';

const MOST_DEPTH = 5;

/** The values that a JSON Schema allows. `key` is the name of the whole, for a schema that is no object. */
export function valuesOfSchema(root: Fields, tool: string, key = ''): Values {
  const build = (given: unknown, name: string, depth: number): Values => {
    const schema = resolved(given, root);
    const inner = (part: unknown, innerName = name): Values => build(part, innerName, depth + 1);
    const choices = schema.anyOf ?? schema.oneOf;
    if (depth > 3 * MOST_DEPTH) return { ...listedValues([null]), all: undefined };
    if ('const' in schema) return listedValues([schema.const]);
    if (Array.isArray(schema.enum) && schema.enum.length > 0) return listedValues(schema.enum);
    if (Array.isArray(choices) && choices.length > 0) {
      const { anyOf: _any, oneOf: _one, ...common } = schema;
      // At great depth a recursive schema must end, which a choice without a reference does.
      const ending = depth > MOST_DEPTH ? choices.filter((choice) => !asText(choice).includes('"$ref"')) : [];
      const values = unionOf(
        (ending.length > 0 ? ending : choices).map((choice) => inner({ allOf: [common, choice] })),
      );
      return ending.length > 0 ? { ...values, all: undefined } : values;
    }
    if (Array.isArray(schema.type)) return unionOf(schema.type.map((type) => build({ ...schema, type }, name, depth)));
    switch (schema.type ?? (schema.properties || depth === 0 ? 'object' : schema.items ? 'array' : 'string')) {
      case 'object':
        return objectValues(schema, inner, depth > MOST_DEPTH);
      case 'array':
        return arrayValues(schema, inner, depth > MOST_DEPTH);
      case 'boolean':
        return listedValues([false, true]);
      case 'null':
        return listedValues([null]);
      case 'number':
      case 'integer':
        return numberValues(schema, schema.type === 'integer', name, tool);
      default:
        return stringValues(schema, name, tool);
    }
  };
  return build(root, key, 0);
}

type Builder = (schema: unknown, name?: string) => Values;

/** A schema with its `$ref` followed and its `allOf` merged. */
function resolved(given: unknown, root: Fields, depth = 0): Fields {
  if (!isObject(given) || depth > 20) return {};
  const { $ref, allOf = [], ...own } = given;
  const keys = typeof $ref === 'string' ? decodeURIComponent($ref).split('/').slice(1) : undefined;
  const target = keys?.reduce<unknown>(
    (holder, key) => Object(holder)[key.replaceAll('~1', '/').replaceAll('~0', '~')],
    root,
  );
  return [target, ...asList(allOf)].map((part) => resolved(part, root, depth + 1)).reduce(merged, own);
}

function merged(a: Fields, b: Fields): Fields {
  if (!a.properties || !b.properties) return { ...b, ...a };
  const required = [...asList(a.required ?? []), ...asList(b.required ?? [])];
  return { ...b, ...a, properties: { ...(a.properties as Fields), ...(b.properties as Fields) }, required };
}

/** `null` counts for less than the other choices, since it seldom leads anywhere. */
function unionOf(choices: Values[]): Values {
  const all = choices.every((choice) => choice.all) ? choices.flatMap((choice) => choice.all) : undefined;
  const isNull = (choice: Values): boolean => choice.all?.length === 1 && choice.all[0] === null;
  const weighted = choices.flatMap((choice) => (isNull(choice) ? [choice] : [choice, choice, choice]));
  return {
    all: all && all.length <= MOST_LISTED ? all : undefined,
    draw: (pool, random) => random.pick(weighted).draw(pool, random),
    plainest: (pool) => (choices.find(isNull) ?? (choices[0] as Values)).plainest(pool),
  };
}

function objectValues(schema: Fields, inner: Builder, isDeep: boolean): Values {
  const required = asList(schema.required ?? []);
  const { properties = {}, propertyNames, additionalProperties } = schema;
  // A record whose keys are an enum has one field for each.
  const named = [...asList(Object(propertyNames).enum ?? []), ...required]
    .map(String)
    .filter((key) => !(key in Object(properties)));
  const declared = [
    ...Object.entries(properties as Fields),
    ...[...new Set(named)].map((key): [string, unknown] => [key, additionalProperties]),
  ];
  // Frameworks describe a tool without input, such as a transfer tool, as an open object without fields.
  const isOpen =
    Object.keys(properties as Fields).length > 0 && (additionalProperties === true || isObject(additionalProperties));
  const fields = declared
    .filter(([key]) => !isDeep || required.includes(key))
    .map(([key, part]) => ({ key, values: inner(part, key), isRequired: required.includes(key) }));
  const isRecord =
    declared.length === 0 &&
    (!schema.properties
      ? schema.additionalProperties !== false
      : isObject(schema.additionalProperties) && Object.keys(schema.additionalProperties).length > 0);
  const entry =
    isRecord && !isDeep && isObject(schema.additionalProperties) ? inner(schema.additionalProperties) : undefined;
  const all = fields.reduce<Fields[] | undefined>(
    (objects, { key, values, isRequired }) => {
      if (!objects || !values.all || objects.length * values.all.length > MOST_LISTED) return undefined;
      const filled = objects.flatMap((object) =>
        (values.all as unknown[]).map((value) => ({ ...object, [key]: value })),
      );
      return isRequired ? filled : objects.concat(filled);
    },
    isRecord || isOpen || isDeep ? undefined : [{}],
  );
  return {
    all,
    draw(pool, random) {
      const object: Fields = entry && random.chance(0.5) ? { a: entry.draw(pool, random) } : {};
      for (const { key, values, isRequired } of fields)
        if (isRequired || random.chance(0.5)) setField(object, key, values.draw(pool, random));
      return object;
    },
    plainest: (pool) =>
      Object.fromEntries(
        fields.filter(({ isRequired }) => isRequired).map(({ key, values }) => [key, values.plainest(pool)]),
      ),
  };
}

function arrayValues(schema: Fields, inner: Builder, isDeep: boolean): Values {
  const { minItems = 0, maxItems = Infinity } = schema as Record<string, number>;
  const tuple = [schema.prefixItems, schema.items].find(Array.isArray)?.map((part) => inner(part));
  const item = tuple || (isDeep && minItems === 0) ? undefined : inner(schema.items);
  const partsOf = (length: number): Values[] => tuple ?? (item ? new Array(Math.min(length, maxItems)).fill(item) : []);
  return {
    draw: (pool, random) =>
      partsOf(Math.max(minItems, random.pick([0, 1, 1, 1, 2, 2, 3]))).map((part) => part.draw(pool, random)),
    plainest: (pool) => partsOf(minItems).map((part) => part.plainest(pool)),
  };
}
