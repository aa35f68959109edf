import { createHash } from 'node:crypto';
import { types } from 'node:util';
import type { Redaction } from './masking.ts';
import { MASK, mask } from './masking.ts';
import { dataKeys, type Fields, isError, isObject, isPlainObject, tagOf } from './values.ts';

interface Style {
  redact: Redaction;
  /** Where a value moves onto several lines. */
  width: number;
  sortKeys: boolean;
  maxText: number;
  maxItems: number;
  maxDepth: number;
}

const MAX_STORED_CHARACTERS = 10_000;
const WHOLE: Style = {
  redact: [],
  width: 80,
  sortKeys: true,
  maxText: Infinity,
  maxItems: Infinity,
  maxDepth: Infinity,
};
const BRIEF: Style = { redact: [], width: Infinity, sortKeys: false, maxText: 100, maxItems: 12, maxDepth: 4 };

/** A value for a snapshot. This text is a stored format. A digest stands in for most of a huge value. */
export function print(value: unknown, redact: Redaction = []): string {
  const text = render(value, { ...WHOLE, redact }, []);
  if (text.length <= MAX_STORED_CHARACTERS) return text;
  const digest = createHash('sha256').update(text).digest('hex').slice(0, 16);
  const start = shorten(text.slice(0, 400).replace(/\n */g, ' '), 80) + (typeof value === 'string' ? '"' : '');
  return `${start} (${text.length} characters, sha256 ${digest})`;
}

/** Any value on one short line, for a message. */
export function brief(value: unknown, maxLength = 120): string {
  return shorten(render(value, { ...BRIEF, maxText: maxLength - 20 }, []), maxLength);
}

/** What a model or another agent would read: a string as it is, anything else as JSON where that exists. */
export function asText(value: unknown): string {
  if (typeof value === 'string') return value;
  try {
    return JSON.stringify(value) ?? '';
  } catch {
    return render(value, { ...WHOLE, width: Infinity }, []);
  }
}

export function shorten(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** A name, in quotes where it could be mistaken for the text around it. */
export function printName(name: string): string {
  return /^[\p{L}\p{N}_$][\p{L}\p{M}\p{N}_$.:/ -]*(?<! )$/u.test(name) ? name : JSON.stringify(name);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Each name once, and not too many of them. */
export function printNames(names: Iterable<string>): string {
  const unique = [...new Set(names)];
  const rest = unique.length > 20 ? ` and ${unique.length - 20} more` : '';
  return unique.slice(0, 20).map(printName).join(', ') + rest || 'none';
}

export function indent(text: string, by = '  '): string {
  return by + text.replaceAll('\n', `\n${by}`);
}

function render(value: unknown, style: Style, ancestors: object[]): string {
  if (typeof value === 'string') return JSON.stringify(shorten(mask(value, style.redact), style.maxText));
  if (typeof value === 'bigint') return `${mask(String(value), style.redact)}n`;
  if (typeof value === 'number') return mask(Object.is(value, -0) ? '-0' : String(value), style.redact);
  if (typeof value === 'function') return '~standard' in value ? '[Schema]' : '[Function]';
  if (!isObject(value)) return String(value);
  if (ancestors.includes(value)) return '[Circular]';
  return renderLeaf(value, style) ?? renderContainer(value, style, [...ancestors, value]);
}

function renderLeaf(value: Fields, style: Style): string | undefined {
  if (types.isDate(value)) return `Date(${mask(value.toJSON() ?? 'invalid', style.redact)})`;
  if (types.isRegExp(value)) return String(value);
  if (types.isUint8Array(value)) return `Bytes(${shorten(Buffer.from(value).toString('hex'), style.maxText)})`;
  if (tagOf(value) === 'URL') return `URL(${JSON.stringify(value)})`;
  if (types.isPromise(value)) return 'a promise';
  if (isPlainObject(value) && typeof value.asymmetricMatch !== 'function' && !('~standard' in value)) return undefined;
  const other = value as Fields;
  if (isObject(other['~standard']) && typeof other['~standard'].validate === 'function') return '[Schema]';
  if (typeof other.asymmetricMatch !== 'function') return undefined;
  const name = String(other);
  if (typeof other.sample === 'function') return `${name}<${other.sample.name}>`;
  return other.sample === undefined ? name : `${name} ${render(other.sample, style, [])}`;
}

function renderContainer(value: object, style: Style, ancestors: object[]): string {
  const child = (item: unknown): string => render(item, style, ancestors);
  const field = (key: unknown, item: unknown): string =>
    typeof key === 'string' && style.redact.includes(key) ? MASK : child(item);
  const list = <Item>(
    open: string,
    close: string,
    items: Item[],
    show: (item: Item) => string,
    sort = false,
  ): string => {
    const shown = ancestors.length > style.maxDepth ? [] : items.slice(0, style.maxItems).map(show);
    if (sort && style.sortKeys) shown.sort();
    if (shown.length < items.length) shown.push('…');
    return join(open, close, shown, style.width);
  };

  if (Array.isArray(value)) return list('[', ']', value, child);
  if (types.isSet(value)) return list('Set {', '}', [...value], child, true);
  if (types.isMap(value)) return list('Map {', '}', [...value], ([k, v]) => `${child(k)} => ${field(k, v)}`, true);
  const keys = style.sortKeys ? dataKeys(value).sort() : dataKeys(value);
  const entry = (key: string): string =>
    `${/^[A-Za-z_$][\w$]*$/.test(key) && mask(key, style.redact) === key ? key : child(key)}: ${field(key, (value as Fields)[key])}`;
  if (!isError(value)) return list(isPlainObject(value) ? '{' : `${className(value)} {`, '}', keys, entry);
  const head = `${printName(value.name)}(${child(value.message)})`;
  return keys.length === 0 ? head : list(`${head} {`, '}', keys, entry);
}

function className(value: object): string {
  return value.constructor?.name || tagOf(value);
}

function join(open: string, close: string, items: string[], width: number): string {
  if (items.length === 0) return open + close;
  const padding = close === '}' ? ' ' : '';
  const line = `${open}${padding}${items.join(', ')}${padding}${close}`;
  if (line.length <= width && !line.includes('\n')) return line;
  return `${open}\n${indent(items.join(',\n'))},\n${close}`;
}
