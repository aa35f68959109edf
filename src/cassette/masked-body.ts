import { MASK } from '../trace/masking.ts';
import { type Fields, isObject } from '../trace/values.ts';
import { isSecretSetting, withoutUrlCredentials } from './credentials.ts';
import type { Author, Masker } from './masker.ts';

/**
 * Where a value stands in a body: in the protocol of a request or of a model's reply, within a setting that is a
 * credential, in a JSON Schema, or in data that the app or a model supplied.
 */
type Place = 'request' | 'reply' | 'credential' | 'schema' | Author;

/** Protocol fields. Masking them would break the client's parsing. */
const PROTOCOL_FIELD =
  /^(type|role|object|status|(finish|stop)_?reason|created(_at)?|completed_at|(\w+_)?index|sequence_number)$/i;
const NUMERIC_FIELD = /^(usage(Metadata)?|embeddings?)$/;
const BASE64_TEXT = /^data:(text\/|application\/(json|xml))[^,]*;base64,/;
const PROTOCOL_VALUE = /^[\w.]*$/;
const CALL_FIELDS = ['arguments', 'input', 'args', 'response', 'function', 'parameters', 'input_schema', 'call_id'];
const ARGUMENTS = /^(input|args|arguments|partial_json)$/;
export const LOGPROBS: RegExp = /^logprobs/i;

/** Masks the body of a request or of a response, or a tool's input. */
export function maskedBody<Value>(body: Value, masker: Masker, place: Place = 'request'): Value {
  return maskedValue(body, '', masker, place) as Value;
}

function maskedValue(value: unknown, name: string, masker: Masker, place: Place): unknown {
  if (typeof value === 'string') {
    if (place === 'credential') return value && masker.credential(name, value);
    const hide = (credential: string): string => masker.credential('', credential);
    const [header] = BASE64_TEXT.exec(value) ?? [];
    if (header) return header + masker.base64(value.slice(header.length));
    const text = place === 'request' && /ur[il]|endpoint/i.test(name) ? withoutUrlCredentials(value, hide) : value;
    return masker.text(text, place === 'model' || place === 'reply' ? 'model' : 'app');
  }
  if (typeof value === 'number') {
    // Outside the app's data a fraction is a score or a setting, and never a secret.
    return (isData(place) || Number.isInteger(value) ? masker.number(String(value)) : undefined) ?? value;
  }
  if (Array.isArray(value)) return value.map((item) => maskedValue(item, name, masker, place));
  if (!isObject(value)) return value;
  const keys = new Set<string>();
  const fields = Object.entries(value).map(([key, item]) => {
    if (!isData(place) && name !== 'metadata' && isProtocolField(key, item, place)) return [key, item];
    const masked = isData(place) ? masker.key(key, keys) : maskedSetting(key, keys, masker);
    return [masked, maskedField(key, value, masker, place)];
  });
  return Object.fromEntries(fields);
}

function maskedField(key: string, holder: Fields, masker: Masker, place: Place): unknown {
  const item = holder[key];
  if (isData(place)) return masker.hides(key, () => item, place) ? MASK : maskedValue(item, key, masker, place);
  if (place !== 'credential' && typeof item === 'string' && namesCall(key, holder)) return masker.name(item);
  if (masker.hasKeyRule(key)) {
    // In a schema the key holds a description, whose words, such as "string", must not be learnt as secrets.
    if (place !== 'schema') masker.hides(key, () => item, 'app');
    return MASK;
  }
  if (key === 'data' && typeof item === 'string' && /^text\//.test(String(holder.mimeType ?? holder.mime_type)))
    return masker.base64(item);
  if (LOGPROBS.test(key) && isObject(item) && place !== 'schema')
    return revealsSecret(item, masker) ? emptied(item) : item;
  return maskedValue(item, key, masker, placeOf(key, holder, place));
}

function placeOf(key: string, holder: Fields, place: Place): Place {
  if (place === 'schema' || /^(properties|\$defs|definitions|input_examples)$/.test(key)) return 'schema';
  if (place === 'credential') return /^(name|domain)$/.test(key) ? 'request' : place;
  if (isSecretSetting(key, holder)) return 'credential';
  if (ARGUMENTS.test(key) && (key !== 'input' || 'name' in holder)) return 'model';
  const isResult =
    key === 'json' || (key === 'response' && 'name' in holder) || (key === 'value' && holder.type === 'json');
  if (isResult && isObject(holder[key])) return 'app';
  return holder.role === 'assistant' || holder.role === 'model' ? 'reply' : place;
}

/** A setting's name is masked by a RegExp, but not because a secret happens to be the same word. */
function maskedSetting(key: string, siblings: Set<string>, masker: Masker): string {
  return masker.name(key) === key ? key : masker.key(key, siblings);
}

function isProtocolField(key: string, item: unknown, place: Place): boolean {
  if (isObject(item)) return place === 'reply' && NUMERIC_FIELD.test(key);
  return PROTOCOL_FIELD.test(key) && (typeof item !== 'string' || (PROTOCOL_VALUE.test(item) && !/\d{3}/.test(item)));
}

/** A client finds a call's tool by its name, and its result by its id. */
function namesCall(key: string, holder: Fields): boolean {
  return (
    /^(tool_call|tool_use|call)_id$/.test(key) || (/^(name|id)$/.test(key) && CALL_FIELDS.some((k) => k in holder))
  );
}

function isData(place: Place): place is Author {
  return place === 'app' || place === 'model';
}

/** Log probabilities spell a text again, token by token and byte by byte. */
export function revealsSecret(logprobs: unknown, masker: Masker): boolean {
  const tokensIn = (value: unknown): unknown[] => {
    if (!isObject(value)) return [];
    if (typeof value.token === 'string') return [value.token];
    if (Array.isArray(value.tokens)) return value.tokens;
    return Object.entries(value).flatMap(([key, item]) => (key.startsWith('top') ? [] : tokensIn(item)));
  };
  const text = tokensIn(logprobs).join('');
  return masker.text(text, 'model') !== text;
}

export function emptied(value: unknown): unknown {
  if (Array.isArray(value)) return [];
  return isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, emptied(item)])) : value;
}
