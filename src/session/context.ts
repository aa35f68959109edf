import { copyCollection } from '../trace/capture.ts';
import { isPlainObject } from '../trace/values.ts';

const COLLECTIONS = ['Array', 'Map', 'Set'];

/** Copies plain objects, arrays, Maps and Sets deeply. Functions and class instances, such as a client, are shared. */
export function copyContext(value: unknown, copies: Map<object, unknown> = new Map()): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = (item: unknown): unknown => copyContext(item, copies);
  // A subclass of a collection is a class instance like any other.
  if (!isPlainObject(value))
    return (COLLECTIONS.includes(value.constructor?.name) && copyCollection(value, copies, copy)) || value;

  const target: Record<PropertyKey, unknown> = Object.create(Object.getPrototypeOf(value));
  copies.set(value, target);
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
