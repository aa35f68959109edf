import { isUtf8 } from 'node:buffer';
import { types } from 'node:util';
import { copyCollection } from './capture.ts';
import {
  credentialsInField,
  isPlainWord,
  isSecretData,
  isWorthFinding,
  maskCredentials,
  nameOfField,
  SECRET_WORD,
} from './credentials.ts';
import { rewriteJsonIn } from './json-text.ts';
import { KnownValues, SHORTEST_VALUE } from './known-values.ts';
import { MASK, mask, type Redaction, rangesOf } from './masking.ts';
import { bareError, dataKeys, isError, isObject, isPlainObject, jsonIn, setField } from './values.ts';

export interface SecretSources {
  /** The user's rules. */
  redact?: Redaction;
  /** The keys of model requests and of the environment, which the data need not hold. */
  credentials?: string[];
  /** Secrets that were found before. */
  values?: string[];
  /** What is searched for secrets. */
  data?: unknown[];
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/-]/g, '\\$&');

/**
 * The secrets in some data: its credentials, and what the user's rules name. Prompts and messages repeat a tool's input and
 * output, where no key can be told from the text around it, so a secret that is found anywhere is masked wherever it stands.
 */
export class Secrets {
  readonly rules: Redaction;
  /** The credentials that the data holds. */
  readonly credentialsFound: string[];
  /** Those, and all other secrets that were found. */
  readonly values: string[];
  /** The keys that are masked wherever they turn up, although the data may not hold them. */
  readonly credentials: string[];
  /** Whether nothing in the data needs a mask. */
  readonly isEmpty: boolean;

  constructor({ redact = [], credentials = [], values = [], data = [] }: SecretSources) {
    const keys = redact.filter((rule) => typeof rule === 'string');
    const patterns = redact.filter((rule) => typeof rule !== 'string');
    if (keys.length > 0) patterns.push(afterKey(keys));
    this.credentials = credentials.filter((credential) => isWorthFinding(credential) && !isPlainWord(credential));
    const found = credentialsWithin(data, this.credentials);
    this.credentialsFound = found.filter(isWorthFinding);
    const named = redact.length > 0 ? valuesIn(data, [...keys, ...patterns]) : [];
    this.values = [...new Set([...values, ...this.credentialsFound, ...named])];
    this.isEmpty = found.length + this.values.length + redact.length === 0;
    const known = new KnownValues([...this.values, ...this.credentials].flatMap(spellingsOf));
    this.rules = [...keys, ...(known.values.size > 0 ? [known] : []), ...patterns];
  }

  maskText(text: string): string {
    return mask(maskCredentials(text), this.rules);
  }

  /** A copy of a captured value, with a mask in the place of each secret. */
  mask(root: unknown): unknown {
    if (this.isEmpty) return root;
    const isSecret = (key: string, value: unknown): boolean =>
      this.rules.includes(key) || isSecretData(key, () => value);
    return maskValue(root, (text) => this.maskText(text), isSecret);
  }

  /** For a message, which may have cut a value short with an ellipsis, or split it into the lines of a diff. */
  maskMessage(text: string): string {
    const secrets = this.values.flatMap(spellingsOf);
    const lines = new KnownValues(secrets.flatMap((secret) => secret.split('\n').map((line) => line.trim())));
    return mask(this.maskText(text), lines.values.size > 0 ? [lines] : [])
      .split('…')
      .map((piece, index) => (index === 0 ? piece : maskEdge(piece, 'start', secrets)))
      .map((piece, index, { length }) => (index === length - 1 ? piece : maskEdge(piece, 'end', secrets)))
      .join('…');
  }
}

/** A copy of a captured value in which `maskText` has changed each text, and each field that `isSecret` is a mask. */
export function maskValue(
  root: unknown,
  maskText: (text: string) => string,
  isSecret?: (key: string, value: unknown) => boolean,
): unknown {
  const copies = new Map<object, unknown>();
  const field = (key: unknown, value: unknown): unknown =>
    typeof key === 'string' && value !== undefined && isSecret?.(key, value) ? MASK : copy(value, key);
  const copy = (value: unknown, parent?: unknown): unknown => {
    const text = textOf(value);
    const masked = text && maskText(text);
    if (masked !== text) return types.isUint8Array(value) ? new TextEncoder().encode(masked) : masked;
    if (text !== undefined || !isObject(value) || ArrayBuffer.isView(value)) return value;
    if (copies.has(value)) return copies.get(value);
    if (types.isMap(value)) {
      const map = new Map<unknown, unknown>();
      copies.set(value, map);
      for (const [key, item] of value) map.set(copy(key), field(key, item));
      return map;
    }
    if (copyCollection(value, copies, (item) => copy(item))) return copies.get(value);
    const target = isError(value) ? bareError(value.name, maskText(value.message)) : {};
    copies.set(value, target);
    for (const [index, key] of dataKeys(value).entries()) {
      const [name, item] = [maskText(key), field(nameOfField(key, value, parent), value[key])];
      // Keys that would become one are numbered.
      setField(target, name !== key && name in target ? `${name}#${index + 1}` : name, item);
    }
    return target;
  };
  return copy(root);
}

/** The text of a value that has no parts. Bytes have one if they are UTF-8, as a command's output is. */
function textOf(value: unknown): string | undefined {
  if (types.isUint8Array(value)) return isUtf8(value) ? new TextDecoder().decode(value) : undefined;
  if (types.isDate(value)) return value.toJSON() ?? '';
  return ['string', 'number', 'bigint'].includes(typeof value) || types.isRegExp(value) ? String(value) : undefined;
}

/** A secret as it is, in a JSON string, and in a URL. */
function spellingsOf(secret: string): string[] {
  return [
    ...new Set([secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(Buffer.from(secret).toString())]),
  ];
}

/** Masks as much of one side of the text as is part of a secret. */
function maskEdge(text: string, side: 'start' | 'end', secrets: string[]): string {
  const part = (length: number): string => (side === 'start' ? text.slice(0, length) : text.slice(-length));
  let [length, most] = [0, text.length];
  while (length < most) {
    const middle = Math.ceil((length + most) / 2);
    if (secrets.some((secret) => secret.includes(part(middle)))) length = middle;
    else most = middle - 1;
  }
  if (length < SHORTEST_VALUE) return text;
  return side === 'start' ? MASK + text.slice(length) : text.slice(0, -length) + MASK;
}

/** A key's value in JSON, in JSON within JSON, or as JavaScript prints it. A mask in quotes stays, so that JSON stays JSON. */
function afterKey(keys: string[]): RegExp {
  const value = String.raw`\\"(?:\\\\\\"|[^"])*"?|"(?:\\.|[^"])*"?|'(?:\\.|[^'])*'?|[\w.+-]+`;
  const key = String.raw`\b(?:${keys.map(literal).join('|')})\\?["']?: ?`;
  return new RegExp(String.raw`(?<=${key})(?!\\?["']${literal(MASK)}\\?["'])(?:${value})`);
}

/** The credentials in some data: those that show themselves by a name or a shape, and those of `known` that it repeats. */
function credentialsWithin(data: unknown[], known: string[]): string[] {
  const found = new Set<string>();
  const spellings = known.flatMap((credential) => spellingsOf(credential).map((text) => [text, credential] as const));
  const seen = new Set<unknown>();
  const searchText = (text: string): void => {
    seen.add(text);
    maskCredentials(text, (credential) => found.add(credential));
    for (const [spelling, credential] of spellings) if (text.includes(spelling)) found.add(credential);
  };
  const queue: [key: unknown, value: unknown, isInInstance?: boolean][] = [['', data]];
  for (const [key, value, isInInstance] of queue) {
    for (const credential of credentialsInField(key, value)) found.add(credential);
    if (types.isUint8Array(value)) queue.push(['', textOf(value)]);
    if (seen.has(value) || ArrayBuffer.isView(value)) continue;
    if (typeof value === 'string') searchText(value);
    // Lists and pairs show only in parsed JSON, and an MCP tool returns its JSON as text.
    if (typeof value === 'string' && /^[[{]/.test(value) && SECRET_WORD.test(value)) queue.push(['', jsonIn(value)]);
    if (!isObject(value)) continue;
    seen.add(value);
    if (Array.isArray(value)) for (const item of value) queue.push(['', item, isInInstance]);
    else if (types.isMap(value) || types.isSet(value))
      for (const [name, item] of value.entries()) queue.push([name, item, isInInstance], ['', name, isInInstance]);
    else {
      // A context may hold a client. Its own settings are searched, but no getter runs and no other instance is entered.
      const isInstance = !isPlainObject(value) && !isError(value);
      if (isInstance && isInInstance) continue;
      for (const name of isError(value) ? ['message', ...dataKeys(value)] : Object.keys(value)) {
        const label = isInstance ? name : nameOfField(name, value, key);
        queue.push([label, Object.getOwnPropertyDescriptor(value, name)?.value, isInstance || isInInstance]);
        if (!seen.has(name)) searchText(name);
      }
    }
  }
  return [...found].filter((credential) => !credential.includes(MASK));
}

/** The texts and numbers that `redact` would mask in a value. With `isSecret`, all of them. */
export function valuesIn(root: unknown, redact: Redaction, isSecret = false): string[] {
  const values = new Set<string>();
  const seen = [new Set<unknown>(), new Set<unknown>()];
  const queue: [unknown, boolean][] = [[root, isSecret]];
  for (const [value, isHidden] of queue) {
    const visited = seen[Number(isHidden)];
    if (visited?.has(value) || ArrayBuffer.isView(value)) continue;
    visited?.add(value);
    if (['string', 'number', 'bigint'].includes(typeof value)) {
      const text = String(value);
      if (isHidden) values.add(text);
      for (const [start, end] of rangesOf(text, redact)) values.add(unquoted(text.slice(start, end)));
      rewriteJsonIn(text, {
        text: (inner) => {
          queue.push([inner, false]);
          return inner;
        },
        field: (key, read) => void (redact.includes(key) && queue.push([read(), true])),
      });
    }
    if (!isObject(value)) continue;
    if (isError(value)) queue.push([value.message, isHidden]);
    const entries = types.isMap(value) || types.isSet(value) ? [...value.entries()] : Object.entries(value);
    for (const [key, item] of entries) {
      if (!Array.isArray(value)) queue.push([key, false]);
      queue.push([item, isHidden || redact.includes(key as string)]);
    }
  }
  return [...values].filter((value) => !MASK.includes(value));
}

function unquoted(text: string): string {
  const json = jsonIn(text);
  return typeof json === 'string' ? json : text.replace(/^\\?["']|\\?["']$/g, '');
}
