import { types } from 'node:util';
import { isPlainObject } from '../trace/values.ts';

/** Copies plain objects, arrays, Maps and Sets deeply. Functions and class instances, such as a client, are shared. */
export function copyContext(value: unknown, copies: Map<unknown, unknown> = new Map()): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = (item: unknown): unknown => copyContext(item, copies);
  const remember = <Copy>(result: Copy): Copy => {
    copies.set(value, result);
    return result;
  };

  if (isPlainObject(value)) {
    const target = remember<Record<PropertyKey, unknown>>(Object.create(Object.getPrototypeOf(value)));
    for (const key of Reflect.ownKeys(value)) {
      const field = Object.getOwnPropertyDescriptor(value, key) ?? {};
      field.configurable = true;
      if ('value' in field) {
        field.value = copy(field.value);
        field.writable = true;
      }
      // A graph's state is copied at every superstep, and assigning is much faster than defining.
      if (field.enumerable && field.writable && !(key in target)) target[key] = field.value;
      else Object.defineProperty(target, key, field);
    }
    return target;
  }
  // A subclass of a collection is a class instance like any other.
  const kind = value.constructor?.name;
  if (Array.isArray(value) && kind === 'Array') {
    const items = remember<unknown[]>([]);
    for (const item of value) items.push(copy(item));
    return items;
  }
  if (types.isMap(value) && kind === 'Map') {
    const map = remember(new Map<unknown, unknown>());
    for (const [key, item] of value) map.set(copy(key), copy(item));
    return map;
  }
  if (types.isSet(value) && kind === 'Set') {
    const set = remember(new Set<unknown>());
    for (const item of value) set.add(copy(item));
    return set;
  }
  return value;
}
