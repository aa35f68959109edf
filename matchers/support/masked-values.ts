// A replay or a saved run may hold a mask where the team had a secret. A verdict that needs that secret is unknown.
import { types } from 'node:util';
import { MASK } from '../../src/trace/masking.ts';
import { isObject, isPlainObject } from '../../src/trace/values.ts';

/** Whether a text that has masks may have been `expected`. A mask by itself may stand for a value of any type. */
export function mayHaveBeen(masked: string, expected: unknown): boolean {
  if (masked === MASK) return true;
  const parts = masked.split(MASK);
  return typeof expected === 'string' && expected.startsWith(parts[0] ?? '') && expected.endsWith(parts.at(-1) ?? '');
}

/** Whether `read` looks at a mask. It gets a view of `value`, and is a predicate, a schema or an asymmetric matcher. */
export function readsMask(value: unknown, read: (view: unknown) => unknown): boolean {
  let hasRead = false;
  const viewOf = (part: unknown): unknown => {
    if (Array.isArray(part) || isPlainObject(part))
      return new Proxy(part, { get: (target, key) => viewOf(Reflect.get(target, key)) });
    hasRead ||= holdsMask(part);
    return part;
  };
  if (holdsMask(value)) read(viewOf(value));
  return hasRead;
}

export function holdsMask(root: unknown): boolean {
  const parts = new Set([root]);
  for (const part of parts) {
    if (typeof part === 'string' && part.includes(MASK)) return true;
    if (types.isUint8Array(part)) parts.add(Buffer.from(part).toString());
    else if (types.isMap(part) || types.isSet(part)) parts.add([...part]);
    else if (isObject(part)) for (const key of Object.getOwnPropertyNames(part)) parts.add(key).add(part[key]);
  }
  return false;
}
