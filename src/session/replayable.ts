import { types } from 'node:util';
import { capture } from '../trace/capture.ts';
import { isError, isObject, isPlainObject, jsonIn, setField, tagOf } from '../trace/values.ts';

/**
 * A copy of a tool's result that can stand in for it: a trace captures the same of both, and a model is sent the same.
 * A captured copy alone would lose the class of binary data, and every `toJSON`.
 */
export function replayable(output: unknown): unknown {
  const restored = new Map<object, unknown>();
  const restore = (original: unknown, copy: unknown): unknown => {
    if (!isObject(original) || types.isDate(original)) return copy;
    if (restored.has(original)) return restored.get(original);
    if (Buffer.isBuffer(original)) return Buffer.from(original);
    if (types.isTypedArray(original)) return original.slice();
    if (types.isArrayBuffer(original)) return original.slice(0);
    if (tagOf(original) === 'URL') return new URL(String(original));
    const hasOwnJson = typeof original.toJSON === 'function';
    const isContainer = isError(original) || Array.isArray(original) || types.isMap(original) || types.isSet(original);
    if (hasOwnJson && !isContainer && Object.keys(original).length === 0) return withJson({}, copy);
    if (!isObject(copy)) return copy;
    restored.set(original, copy);
    if (types.isMap(original) || types.isSet(original)) {
      const items = [...original.entries()];
      // Two items may have been captured as one, such as two URLs with one address.
      if (items.length === (copy as unknown as typeof original).size)
        refill(copy as unknown as typeof original, (item, index, side) => restore(items[index]?.[side], item));
    }
    let mayDiffer = hasOwnJson || isError(original);
    for (const key of Object.keys(copy)) {
      const item = attempt(() => original[key]);
      mayDiffer ||= typeof item === 'function' || typeof item === 'symbol';
      setField(copy, key, restore(item, copy[key]));
    }
    const json = mayDiffer ? attempt(() => JSON.stringify(original)) : undefined;
    return json === undefined || json === attempt(() => JSON.stringify(copy)) ? copy : withJson(copy, jsonIn(json));
  };
  return restore(output, capture(output));
}

/** Replaces each key (side 0) and each item (side 1) of a Map or a Set, in place. */
export function refill(
  collection: Map<unknown, unknown> | Set<unknown>,
  replace: (item: unknown, index: number, side: 0 | 1) => unknown,
): void {
  const entries = [...collection.entries()];
  collection.clear();
  for (const [index, [key, item]] of entries.entries()) {
    if (types.isMap(collection)) collection.set(replace(key, index, 0), replace(item, index, 1));
    else collection.add(replace(item, index, 1));
  }
}

/** Makes `fields` an instance whose JSON is `json`. */
export function withJson(fields: object, json: unknown): object {
  // A trace holds a `toJSON` that is a field by its name.
  const [field, name] = /^\[Function (.*)\]$/.exec(String(Reflect.get(fields, 'toJSON'))) ?? [];
  const toJSON = Object.defineProperty(() => json, 'name', { value: name });
  if (isPlainObject(fields) && !field)
    Object.setPrototypeOf(fields, typeof json === 'string' ? { toString: toJSON } : {});
  return Object.defineProperty(fields, 'toJSON', { value: toJSON, writable: true, configurable: true });
}

/** A getter may throw, and a cycle has no JSON. */
function attempt<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
