import { types } from 'node:util';
import { brief } from './print.ts';
import { bareError, dataKeys, type Fields, isError, isObject, isPlainObject, setField } from './values.ts';

/** Far above real data, and far below the depth at which a recursive reader overflows the stack. */
const MAX_DEPTH = 256;
export const TOO_DEEP = `[Nested deeper than ${MAX_DEPTH} levels]`;

/** A deep copy of a value as it is now, made only of what `encode` can store. */
export function capture(value: unknown): unknown {
  return copy(value, undefined, 0);
}

function copy(value: unknown, known: Map<object, unknown> | undefined, depth: number): unknown {
  if (typeof value === 'function') return `[Function ${value.name || 'anonymous'}]`;
  if (typeof value === 'symbol') return value.toString();
  if (!isObject(value)) return value;
  const seen = known ?? new Map<object, unknown>();
  if (seen.has(value)) return seen.get(value);
  if (depth > MAX_DEPTH) return TOO_DEEP;

  const child = (item: unknown): unknown => copy(item, seen, depth + 1);
  const remember = <Copy>(result: Copy): Copy => {
    seen.set(value, result);
    return result;
  };
  if (Array.isArray(value)) {
    const items = remember<unknown[]>([]);
    for (const item of value) items.push(child(item));
    return items;
  }
  if (isPlainObject(value)) return copyFields(value, remember({}), child);
  const instance: object = value;
  if (types.isMap(instance)) {
    const map = remember(new Map<unknown, unknown>());
    for (const [key, item] of instance) map.set(child(key), child(item));
    return map;
  }
  if (types.isSet(instance)) {
    const set = remember(new Set<unknown>());
    for (const item of instance) set.add(child(item));
    return set;
  }
  if (isError(instance)) return copyFields(instance, remember(bareError(instance.name, instance.message)), child);
  const leaf = leafOf(instance);
  return leaf === undefined ? copyFields(instance, remember({}), child) : leaf;
}

function copyFields(source: object, target: object, child: (item: unknown) => unknown): object {
  for (const key of dataKeys(source)) {
    try {
      setField(target, key, child((source as Fields)[key]));
    } catch {
      setField(target, key, '[Unreadable]');
    }
  }
  return target;
}

/** The copy of an instance whose data is not in its fields, or `undefined` for any other. */
export function leafOf(value: object): unknown {
  if (types.isDate(value)) return new Date(value.getTime());
  if (types.isRegExp(value)) return new RegExp(value.source, value.flags);
  if (types.isUint8Array(value)) return new Uint8Array(value);
  if (types.isAnyArrayBuffer(value)) return new Uint8Array(value).slice();
  if (types.isTypedArray(value)) return [...value];
  // A URL, for one, would otherwise be `{}` and equal every other URL.
  if ('toJSON' in value && typeof value.toJSON === 'function' && Object.keys(value).length === 0) {
    const json: unknown = value.toJSON();
    return json === value ? undefined : capture(json);
  }
  return undefined;
}

/** Whatever was thrown, as an error. Nested fields go: a provider's error holds the request and its headers. */
export function captureFailure(thrown: unknown, depth = 0): Error {
  if (!isError(thrown)) return bareError('Error', messageOf(thrown));
  const error = bareError(thrown.name, thrown.message);
  for (const [key, value] of Object.entries(thrown)) {
    if (['string', 'number', 'boolean'].includes(typeof value) && !(key in error)) setField(error, key, value);
  }
  if (thrown.cause !== undefined && depth < 4) error.cause = captureFailure(thrown.cause, depth + 1);
  return error;
}

export function messageOf(thrown: unknown): string {
  if (typeof thrown === 'string') return thrown;
  return isObject(thrown) && typeof thrown.message === 'string' ? thrown.message : brief(thrown);
}
