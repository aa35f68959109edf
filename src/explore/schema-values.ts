import { asText } from '../trace/print.ts';
import { asList, type Fields, isObject, setField } from '../trace/values.ts';
import { listedValues, numberValues, stringValues, type Values } from './leaf-values.ts';
import { wordsIn } from './mentions.ts';

const MOST_DEPTH = 5;
const MOST_LISTED = 256;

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
    const type = schema.type ?? (schema.properties || depth === 0 ? 'object' : schema.items ? 'array' : 'string');
    if (type === 'object') return objectValues(schema, inner, depth > MOST_DEPTH);
    if (type === 'array') return arrayValues(schema, inner, depth > MOST_DEPTH);
    if (type === 'boolean') return listedValues([false, true]);
    if (type === 'null') return listedValues([null]);
    const names = { labels: wordsIn(name), toolLabels: wordsIn(tool) };
    return type === 'number' || type === 'integer' ? numberValues(schema, names) : stringValues(schema, names);
  };
  return build(root, key, 0);
}

type Builder = (schema: unknown, name?: string) => Values;

/** A schema with its `$ref` followed and its `allOf` merged. */
function resolved(given: unknown, root: Fields, depth = 0): Fields {
  if (!isObject(given) || depth > 20) return {};
  const { $ref, allOf = [], ...siblings } = given;
  const keys = typeof $ref === 'string' ? decodeURIComponent($ref).split('/').slice(1) : undefined;
  const target = keys?.reduce<unknown>(
    (holder, key) => Object(holder)[key.replaceAll('~1', '/').replaceAll('~0', '~')],
    root,
  );
  return [target, ...asList(allOf)].map((part) => resolved(part, root, depth + 1)).reduce(merged, siblings);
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
  const named = [...asList(Object(propertyNames).enum ?? []), ...required].map(String);
  const declared = new Map(Object.entries(properties as Fields));
  for (const key of named) if (!(key in Object(properties))) declared.set(key, additionalProperties);
  // Frameworks describe a tool without input, such as a transfer tool, as an open object without fields.
  const isOpen =
    Object.keys(properties as Fields).length > 0 && (additionalProperties === true || isObject(additionalProperties));
  const fields = [...declared]
    .filter(([key]) => !isDeep || required.includes(key))
    .map(([key, part]) => ({ key, values: inner(part, key), isRequired: required.includes(key) }));
  const hasValueSchema = isObject(additionalProperties) && Object.keys(additionalProperties).length > 0;
  const isRecord = declared.size === 0 && (schema.properties ? hasValueSchema : additionalProperties !== false);
  const entry = isRecord && !isDeep && isObject(additionalProperties) ? inner(additionalProperties) : undefined;
  return {
    all: isRecord || isOpen || isDeep ? undefined : combinationsOf(fields),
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
