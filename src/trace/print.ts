import { isDeepStrictEqual } from 'node:util';
import { repeatedObjects } from './codec.ts';
import { maskCredentials } from './credentials.ts';
import { digestOf } from './digest.ts';
import type { Redaction } from './masking.ts';
import { SCRIPTED_ID } from './names.ts';
import { render, type Style } from './render.ts';
import { indent, printName, shorten } from './text.ts';

export { indent, printName, shorten };

const MAX_STORED_CHARACTERS = 10_000;
const WHOLE: Style = {
  redact: [],
  width: 80,
  sortKeys: true,
  maxText: Infinity,
  maxItems: Infinity,
  maxDepth: Infinity,
  maxValues: Infinity,
};
const ONE_LINE: Style = { ...WHOLE, width: Infinity };
const BRIEF: Style = { ...ONE_LINE, sortKeys: false, maxItems: 12, maxDepth: 4 };

/** A value for a snapshot. This text is a stored format. A digest stands in for most of a huge value. */
export function print(value: unknown, redact: Redaction = [], substitute?: Style['substitute']): string {
  const style = redact.length === 0 && !substitute ? WHOLE : { ...WHOLE, redact, substitute };
  const text = render(value, style).replace(SCRIPTED_ID, '<id>');
  if (text.length <= MAX_STORED_CHARACTERS) return text;
  const start = shorten(text.slice(0, 400).replace(/\n */g, ' '), 80) + (typeof value === 'string' ? '"' : '');
  return `${start} (${text.length} characters, sha256 ${digestOf(text)})`;
}

/** Any value on one short line, for a message. It may belong to no run, so the credentials that it shows are masked here. */
export function brief(value: unknown, maxLength = 120, mask: (text: string) => string = maskCredentials): string {
  return shorten(mask(render(value, { ...BRIEF, maxText: maxLength - 20, maxValues: maxLength })), maxLength);
}

/** What a model or another agent would read: a string as it is, anything else as JSON where that exists. */
export function asText(value: unknown): string {
  if (typeof value === 'string') return value;
  try {
    return JSON.stringify(value) ?? '';
  } catch {
    return render(value, ONE_LINE);
  }
}

/** Whether two captured values are equal. Node's own comparison follows every path between objects that refer to each other. */
export function isSameValue(a: unknown, b: unknown): boolean {
  return repeatedObjects(a).size === 0 ? isDeepStrictEqual(a, b) : print(a) === print(b);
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
