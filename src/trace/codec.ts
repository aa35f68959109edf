import { types } from 'node:util';
import { bareError, dataKeys, type Fields, isError, isObject, setField } from './values.ts';

/**
 * A captured value as JSON data. This is a stored format: what JSON lacks becomes `{ $: kind, ... }`, and an object
 * that occurs twice moves to a `shared` table, so that reading depends on no key order.
 */
export function encode(root: unknown): unknown {
  const repeated = repeatedObjects(root);
  const indexes = new Map([...repeated].map((value, index) => [value, index]));

  const reference = (value: unknown): unknown =>
    isObject(value) && indexes.has(value) ? { $: 'ref', index: indexes.get(value) } : spell(value, reference);

  if (repeated.size === 0) return reference(root);
  return { $: 'graph', value: reference(root), shared: [...repeated].map((value) => spell(value, reference)) };
}

/** The objects within a value to which more than one reference leads. */
export function repeatedObjects(root: unknown): Set<object> {
  const seen = new Set<object>();
  const repeated = new Set<object>();
  const queue = [root];
  for (const value of queue) {
    if (!isObject(value)) continue;
    if (seen.has(value)) repeated.add(value);
    else for (const child of childrenOf(value)) queue.push(child);
    seen.add(value);
  }
  return repeated;
}

function childrenOf(value: object): Iterable<unknown> {
  if (types.isMap(value)) return [...value.keys(), ...value.values()];
  if (types.isSet(value) || Array.isArray(value)) return value;
  return types.isUint8Array(value) ? [] : dataKeys(value).map((key) => (value as Fields)[key]);
}

function spell(value: unknown, child: (value: unknown) => unknown): unknown {
  if (value === undefined) return { $: 'undefined' };
  if (typeof value === 'bigint') return { $: 'bigint', value: String(value) };
  if (Object.is(value, -0)) return { $: 'number', value: '-0' };
  if (typeof value === 'number' && !Number.isFinite(value)) return { $: 'number', value: String(value) };
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => child(item));
  if (types.isDate(value)) return { $: 'date', value: value.toJSON() };
  if (types.isRegExp(value)) return { $: 'regexp', source: value.source, flags: value.flags };
  if (types.isUint8Array(value)) return { $: 'bytes', value: Buffer.from(value).toString('base64') };
  if (types.isSet(value)) return { $: 'set', items: [...value].map((item) => child(item)) };
  if (types.isMap(value)) return { $: 'map', items: [...value].map(([key, item]) => [child(key), child(item)]) };
  const fields = Object.fromEntries(dataKeys(value).map((key) => [key, child((value as Fields)[key])]));
  if (isError(value)) return { $: 'error', name: value.name, message: value.message, fields };
  return Object.hasOwn(fields, '$') ? { $: 'object', fields } : fields;
}

/** The inverse of `encode`. */
export function decode(json: unknown): unknown {
  const isGraph = isObject(json) && json.$ === 'graph';
  const shared = isGraph ? (json.shared as unknown[]) : [];
  const built = new Map<object, unknown>();

  const read = (node: unknown): unknown => {
    if (!isObject(node)) return node;
    if (node.$ === 'ref') return read(shared[node.index as number]);
    if (built.has(node)) return built.get(node);
    // A container is registered while still empty, since its content may lead back to it.
    const value = create(node);
    built.set(node, value);
    const fields = node.$ === undefined ? node : node.fields;
    if (Array.isArray(node)) for (const item of node) (value as unknown[]).push(read(item));
    else if (types.isSet(value)) for (const item of node.items as unknown[]) value.add(read(item));
    else if (types.isMap(value)) for (const [k, v] of node.items as unknown[][]) value.set(read(k), read(v));
    else if (isObject(fields)) for (const key of Object.keys(fields)) setField(value as object, key, read(fields[key]));
    return value;
  };
  return read(isGraph ? json.value : json);
}

function create(node: Fields): unknown {
  if (Array.isArray(node)) return [];
  const text = node.value as string;
  switch (node.$) {
    case undefined:
    case 'object':
      return {};
    case 'undefined':
      return undefined;
    case 'bigint':
      return BigInt(text);
    case 'number':
      return Number(text);
    case 'date':
      return new Date(text ?? Number.NaN);
    case 'regexp':
      return new RegExp(node.source as string, node.flags as string);
    case 'bytes':
      return new Uint8Array(Buffer.from(text, 'base64'));
    case 'set':
      return new Set();
    case 'map':
      return new Map();
    case 'error':
      return bareError(node.name as string, node.message as string);
    default:
      throw new Error(`unknown kind of value ${JSON.stringify(node.$)}`);
  }
}
