import { MASK } from '../trace/masking.ts';
import { isTextDocument } from '../trace/sent-text.ts';
import { type Fields, isObject } from '../trace/values.ts';
import { wasSecretData } from './earlier-masks.ts';
import type { Query } from './file.ts';
import { type Author, Masker } from './masker.ts';
import { type MaskKind, MaskTags } from './masks.ts';
import type { RunSecrets } from './run-secrets.ts';
import { isSecretSetting, withoutUrlCredentials } from './secret-settings.ts';

/**
 * Where a value stands in a body: in the protocol of a request or of a model's reply, within a setting that is a
 * credential, in a JSON Schema, or in data that the app or a model supplied.
 */
type Place = 'request' | 'reply' | 'credential' | 'schema' | Author;

/** Protocol fields. Masking them would break the client's parsing. */
const PROTOCOL_FIELD =
  /^(type|role|object|status|(finish|stop)_?reason|created(_at)?|completed_at|(\w+_|contentBlock)?index|sequence_number)$/i;
const NUMERIC_FIELD = /^(usage(Metadata)?|embeddings?)$/;
const BASE64_TEXT = /^data:(text\/|application\/(json|xml))[^,]*;base64,/;
const PROTOCOL_VALUE = /^[\w.]*$/;
const CALL_FIELDS = [
  'arguments',
  'input',
  'args',
  'response',
  'function',
  'parameters',
  'input_schema',
  'call_id',
  'toolUseId',
];
const ARGUMENTS = /^(input|args|arguments|partial_json)$/;
export const LOGPROBS: RegExp = /^logprobs/i;

/** A query as an entry holds it. `masks` is there if anything was masked. */
export function storedQuery<Kind extends Query>(query: Kind, secrets: RunSecrets): { query: Kind; masks?: MaskKind[] } {
  const tags = new MaskTags();
  const [plain, masks] = tags.split(maskedQuery(query, new Masker(secrets, { tags })));
  const text = JSON.stringify(plain);
  return text.includes(MASK) || text !== JSON.stringify(query) ? { query: plain, masks } : { query: plain };
}

/**
 * The forms in which an entry may hold a query: by its rules alone, then also without the secrets that it repeats.
 * This run's key may be a placeholder that also occurs as ordinary text, so the first is needed too. The last is that of
 * release 0.2, which took fewer values for credentials.
 */
export function maskedForms(query: Query, secrets: RunSecrets): Query[] {
  const forms = [{ echoes: false }, { echoes: true }, { echoes: false, earlierRule: wasSecretData }];
  return forms.map((options) => maskedQuery(query, new Masker(secrets, options)));
}

/** Masks the values of a query's fields, but never its own keys. */
function maskedQuery<Kind extends Query>(query: Kind, masker: Masker): Kind {
  if ('tool' in query) return { ...query, input: maskedValue(query.input, masker, 'model') };
  return { ...query, path: masker.text(query.path), body: maskedValue(query.body, masker, 'request') };
}

/** Masks a body, or the value within one that stands under the key `name`. */
export function maskedValue(value: unknown, masker: Masker, place: Place, name = ''): unknown {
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
  if (Array.isArray(value)) return value.map((item) => maskedValue(item, masker, place, name));
  if (!isObject(value)) return value;
  const keys = new Set<string>();
  const fields = Object.entries(value).map(([key, item]) => {
    if (!isData(place) && name !== 'metadata' && isProtocolField(key, item, place)) return [key, item];
    // A setting's name is masked by a RegExp, but not because a secret happens to be the same word.
    const masked = isData(place) || masker.name(key) !== key ? masker.key(key, keys) : key;
    return [masked, maskedField(key, value, masker, place, name)];
  });
  return Object.fromEntries(fields);
}

function maskedField(key: string, holder: Fields, masker: Masker, place: Place, parent: string): unknown {
  const item = holder[key];
  if (isData(place))
    return masker.field(masker.nameOf(key, holder, parent), () => item, place) ?? maskedValue(item, masker, place, key);
  if (place !== 'credential' && typeof item === 'string' && namesCall(key, holder)) return masker.name(item);
  if (masker.hasKeyRule(key)) {
    // In a schema the key holds a description, whose words, such as "string", must not be learnt as secrets.
    if (place !== 'schema') masker.field(key, () => item, 'app');
    return MASK;
  }
  if (key === 'data' && typeof item === 'string' && /^text\//.test(String(holder.mimeType ?? holder.mime_type)))
    return masker.base64(item);
  if (key === 'source' && isTextDocument(holder)) return { bytes: masker.base64(holder.source.bytes) };
  if (LOGPROBS.test(key) && isObject(item) && place !== 'schema')
    return revealsSecret(item, masker) ? emptied(item) : item;
  return maskedValue(item, masker, placeOf(key, holder, place), key);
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

function isProtocolField(key: string, item: unknown, place: Place): boolean {
  if (isObject(item)) return place === 'reply' && NUMERIC_FIELD.test(key);
  return PROTOCOL_FIELD.test(key) && (typeof item !== 'string' || (PROTOCOL_VALUE.test(item) && !/\d{3}/.test(item)));
}

/** A client finds a call's tool by its name, and its result by its id. */
function namesCall(key: string, holder: Fields): boolean {
  if (key === 'name' || key === 'id') return CALL_FIELDS.some((field) => field in holder);
  return /^((tool_call|tool_use|call)_id|toolUseId)$/.test(key);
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
