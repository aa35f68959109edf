import { types } from 'node:util';
import { MASK, mask, type Redaction } from '../trace/masking.ts';
import { dataKeys, type Fields, isError, isObject } from '../trace/values.ts';
import type { Json } from './model.ts';

/** Where objects refer to each other, their paths far outnumber them. */
const MAX_REPEATS = 10_000;

/** A captured value, whole, as JSON without its secrets. What JSON lacks becomes a list or a text. */
export function maskedJson(root: unknown, redact: Redaction): Json {
  const [ancestors, seen] = [new Set<object>(), new Set<object>()];
  let repeats = 0;
  const field = (key: unknown, value: unknown): Json => (redact.includes(key as string) ? MASK : convert(value));

  const contentOf = (value: object): Json => {
    if (Array.isArray(value) || types.isSet(value)) return [...value].map(convert);
    if (types.isMap(value)) return [...value].map(([key, item]) => [convert(key), field(key, item)]);
    const fields = new Map<string, Json>();
    for (const key of [...(isError(value) ? ['name', 'message'] : []), ...dataKeys(value)]) {
      const name = mask(key, redact);
      fields.set(fields.has(name) ? `${name} (${fields.size + 1})` : name, field(key, (value as Fields)[key]));
    }
    return Object.fromEntries(fields);
  };

  const convert = (value: unknown): Json => {
    if (value === null || typeof value === 'boolean') return value;
    if (types.isUint8Array(value)) return `[${value.length} bytes]`;
    if (types.isDate(value)) return mask(value.toJSON() ?? 'Invalid Date', redact);
    if (!isObject(value) || types.isRegExp(value)) {
      const text = mask(String(value), redact);
      return Number.isFinite(value) && text === String(value) ? (value as number) : text;
    }
    if (ancestors.has(value)) return '[Circular]';
    if (seen.has(value) && ++repeats > MAX_REPEATS) return '[Shown above]';
    seen.add(value);
    ancestors.add(value);
    const content = contentOf(value);
    ancestors.delete(value);
    return content;
  };
  return convert(root);
}
