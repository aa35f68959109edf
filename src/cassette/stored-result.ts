import { types } from 'node:util';
import { refill, withJson } from '../session/replayable.ts';
import { capture } from '../trace/capture.ts';
import { decode, encode } from '../trace/codec.ts';
import { MASK } from '../trace/masking.ts';
import { bareError, dataKeys, type Fields, isError, isObject, setField, tagOf } from '../trace/values.ts';
import type { Masker } from './masker.ts';
import { isSecretSetting } from './secret-settings.ts';

/** Marks an instance that a trace's encoding has no form for, as `{ $instance: kind, value, json? }`. */
const INSTANCE = '$instance';
const TYPED_ARRAY = /^(Big)?(Int|Uint|Float)\d+(Clamped)?Array$/;

/** A tool's result, masked and then encoded. The other way round, a mask could land on the encoding's own fields. */
export function storedResult(result: unknown, masker: Masker): unknown {
  const copies = new Map<object, unknown>();
  const visit = (value: unknown, isWithheld = false, parent = ''): unknown => {
    if (typeof value === 'string') return masker.text(value);
    if (typeof value === 'number' || typeof value === 'bigint') return masker.number(String(value)) ?? value;
    if (!isObject(value)) return value;
    if (copies.has(value)) return copies.get(value);
    const leaf = storedLeaf(value, masker);
    if (leaf !== undefined) return leaf;
    const copy = emptyLike(value, masker);
    const json: unknown = typeof value.toJSON === 'function' ? value.toJSON() : value;
    // The tool's own data may have a key that is spelt like our marker.
    const plain = Object.hasOwn(value, INSTANCE) ? { [INSTANCE]: 'object', value: copy } : copy;
    const stored = json === value ? plain : { [INSTANCE]: 'toJSON', value: copy, json: visit(json) };
    copies.set(value, stored);
    const keys = new Set<string>();
    const maskedKey = (key: unknown): unknown => (typeof key === 'string' ? masker.key(key, keys) : visit(key));
    const field = (key: unknown, item: unknown): unknown => {
      if (typeof key !== 'string') return visit(item);
      if (masker.field(masker.nameOf(key, value, parent), () => item, 'app')) return MASK;
      // What `toJSON` leaves out was never meant to be stored, and may be a password.
      const isLeftOut = isWithheld || !(isObject(json) && (json === value || key in json));
      if (isLeftOut && typeof item === 'string' && isSecretSetting(key, value)) return MASK;
      return visit(typeof item === 'function' ? capture(item) : item, isLeftOut, key);
    };
    if (types.isSet(value)) for (const item of value) (copy as Set<unknown>).add(visit(item));
    else if (Array.isArray(value)) for (const item of value) (copy as unknown[]).push(visit(item, isWithheld));
    else if (types.isMap(value))
      for (const [key, item] of value) (copy as Map<unknown, unknown>).set(maskedKey(key), field(key, item));
    else for (const key of dataKeys(value)) setField(copy, masker.key(key, keys), field(key, value[key]));
    return stored;
  };
  return encode(visit(result));
}

function emptyLike(value: object, masker: Masker): object {
  if (isError(value)) return bareError(value.name, masker.text(value.message));
  if (types.isMap(value)) return new Map();
  if (types.isSet(value)) return new Set();
  return Array.isArray(value) ? [] : {};
}

/** The stored form of an instance whose data is not in its fields, or `undefined` for any other. */
function storedLeaf(value: object, masker: Masker): unknown {
  if (types.isDate(value) || types.isRegExp(value)) {
    const text = types.isDate(value) ? (value.toJSON() ?? '') : String(value);
    return masker.text(text) === text ? value : masker.text(text);
  }
  if (tagOf(value) === 'URL') return { [INSTANCE]: 'URL', value: masker.text(String(value)) };
  if (!types.isTypedArray(value) && !types.isArrayBuffer(value)) return undefined;
  const kind = Buffer.isBuffer(value) ? 'Buffer' : tagOf(value);
  const data = types.isUint8Array(value) ? masker.bytes(value) : capture(value);
  return kind === 'Uint8Array' ? data : { [INSTANCE]: kind, value: data };
}

/** The inverse of `storedResult`. */
export function replayedResult(stored: unknown): unknown {
  const revived = new Map<object, unknown>();
  const visit = (value: unknown): unknown => {
    if (!isObject(value) || ArrayBuffer.isView(value)) return value;
    if (revived.has(value)) return revived.get(value);
    const instance = INSTANCE in value ? instanceOf(value, visit) : value;
    revived.set(value, instance);
    if (instance !== value && !['toJSON', 'object'].includes(value[INSTANCE] as string)) return instance;
    if (types.isMap(instance) || types.isSet(instance)) refill(instance, visit);
    const holder = instance as Fields;
    for (const key of Object.keys(holder)) setField(holder, key, visit(holder[key]));
    return instance;
  };
  return visit(decode(stored));
}

function instanceOf({ [INSTANCE]: kind, value, json }: Fields, visit: (value: unknown) => unknown): unknown {
  if (kind === 'toJSON') return withJson(value as object, visit(json));
  if (kind === 'object') return value;
  if (kind === 'URL') return URL.canParse(value as string) ? new URL(value as string) : value;
  if (kind === 'Buffer') return Buffer.from(value as Uint8Array);
  if (kind === 'ArrayBuffer') return (value as Uint8Array).buffer;
  if (TYPED_ARRAY.test(String(kind))) return Reflect.get(globalThis, kind as string).from(value);
  throw new Error(`unknown kind of instance ${JSON.stringify(kind)}`);
}
