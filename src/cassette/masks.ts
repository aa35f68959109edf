import { MASK } from '../trace/masking.ts';
import { isObject, jsonIn } from '../trace/values.ts';

/**
 * What a mask in a request stands for, which decides what matches it:
 * - `rule`: what a rule of `redact`, or a field's name, hides. A replay masks the same, so nothing else matches.
 * - `credential`: a key that the text repeats. A replay has another key, or none.
 * - a shape, such as `11 digits symbols`: a masked value that the text repeats, which a replay may never learn.
 * - `word`: a rule's match, where the replay was not given the rules.
 */
export type MaskKind = string;

export const KIND: RegExp = /^(rule|credential|number \d+|\d+( digits)?( letters)?( spaces)?( symbols)?)$/;
export const IGNORED = '[ignored]';

/** Until a request is stored, a private-use character after each mask says its kind. */
export const FIRST_TAG = 0xe000;
export const MASKS: RegExp = /\[redacted\]([\uE000-\uF8FF]?)/g;
const CLASSES = { digits: /\d/, letters: /\p{L}/u, spaces: /\s/, symbols: /[^\d\p{L}\s]/u };
const NO_VALUE = /^(undefined|null|NaN|)$/;

/** Enough to tell most other text from a value, and too little to guess the value from. */
export function shapeOf(value: string): MaskKind {
  const classes = Object.entries(CLASSES).flatMap(([name, pattern]) => (pattern.test(value) ? name : []));
  return [value.length, ...classes].join(' ');
}

/** Converts between masks that carry their kind, and the plain masks and list of kinds that a file holds. */
export class MaskTags {
  readonly #kinds: MaskKind[] = [];

  mask(kind: MaskKind): string {
    if (kind === 'rule') return MASK;
    if (!this.#kinds.includes(kind)) this.#kinds.push(kind);
    return MASK + String.fromCharCode(FIRST_TAG + this.#kinds.indexOf(kind));
  }

  /** The plain form, and each mask's kind. */
  split<Value>(tagged: Value): [plain: Value, kinds: MaskKind[]] {
    const kinds: MaskKind[] = [];
    const plain = eachMask(tagged, (tag) => {
      kinds.push(this.#kindOf(tag));
      return MASK;
    });
    return [plain, kinds];
  }

  join<Value>(plain: Value, kindAt: (index: number) => MaskKind): Value {
    let index = 0;
    return eachMask(plain, () => this.mask(kindAt(index++)));
  }

  /** Cuts the JSON of a request with tagged masks at each mask that a replay may have to fill. */
  pattern(json: string): Pattern {
    const [parts, kinds]: [string[], MaskKind[]] = [[], []];
    let copied = 0;
    for (const { 0: found, 1: tag = '', index } of json.matchAll(MASKS)) {
      const kind = this.#kindOf(tag);
      if (kind === 'rule') continue;
      const before = json.slice(copied, index);
      // A masked number is a string, in quotes that the number lacks.
      const quote = kind.startsWith('number') ? (/\\*"$/.exec(before)?.[0].length ?? 0) : 0;
      parts.push(before.slice(0, before.length - quote));
      kinds.push(kind);
      copied = index + found.length + quote;
    }
    return { parts: [...parts, json.slice(copied)], kinds };
  }

  #kindOf(tag: string): MaskKind {
    return this.#kinds[tag.charCodeAt(0) - FIRST_TAG] ?? 'rule';
  }
}

export function withPlainMasks(text: string): string {
  return text.replace(MASKS, MASK);
}

/** Goes through an object in the order of its sorted keys, since a formatter may reorder those of a file. */
export function eachMask<Value>(value: Value, replace: (tag: string) => string): Value {
  if (typeof value === 'string') return value.replace(MASKS, (_, tag) => replace(tag)) as Value;
  if (Array.isArray(value)) return value.map((item) => eachMask(item, replace)) as Value;
  if (!isObject(value)) return value;
  const keys = Object.keys(value);
  const sorted = keys.toSorted((a, b) => (withPlainMasks(a) < withPlainMasks(b) ? -1 : 1));
  const fields = new Map(sorted.map((key) => [key, [eachMask(key, replace), eachMask(value[key], replace)]]));
  return Object.fromEntries(keys.map((key) => fields.get(key) as [string, unknown])) as Value;
}

/** A request's JSON, with a mask of each kind between its parts. */
export interface Pattern {
  parts: string[];
  kinds: MaskKind[];
}

export type Fill = [value: string, kind: MaskKind];

/** What stands in `json` for each mask, or `undefined` if it does not fit. `credentials` are those of the replay. */
export function fillsOf({ parts, kinds }: Pattern, json: string, credentials: Set<string>): Fill[] | undefined {
  const [first = '', ...rest] = parts;
  if (!json.startsWith(first)) return undefined;
  const fills: Fill[] = [];
  let at = first.length;
  for (const [index, part] of rest.entries()) {
    const kind = kinds[index] as MaskKind;
    const quote = kind.startsWith('number') ? at + 64 : endOfString(json, at);
    let value: string | undefined;
    let next = at;
    while (value === undefined) {
      next = json.indexOf(part, next + 1);
      if (next < 0 || next > quote) return undefined;
      value = spellings(json.slice(at, next)).find((text) => fits(text, kind, credentials));
    }
    fills.push([value, kind]);
    at = next + part.length;
  }
  return at === json.length ? fills : undefined;
}

function endOfString(json: string, start: number): number {
  let end = start;
  while (end < json.length && json[end] !== '"') end += json[end] === '\\' ? 2 : 1;
  return end;
}

/** A text as it reads in a string, and in JSON within that string. */
function spellings(escaped: string): string[] {
  const once = jsonIn(`"${escaped}"`) as string | undefined;
  return [once ?? escaped, jsonIn(`"${once ?? escaped}"`)].filter((text) => typeof text === 'string');
}

function fits(text: string, kind: MaskKind, credentials: Set<string>): boolean {
  if ([MASK, IGNORED].includes(text.replace(/^\\*"(.*?)\\*"$/, '$1'))) return true;
  if (kind.startsWith('number')) return /^-?[\d.]+$/.test(text) && kind === `number ${text.length}`;
  if (NO_VALUE.test(text)) return false;
  if (kind === 'word') return !/[\s"]/.test(text);
  if (kind !== 'credential') return shapeOf(text) === kind;
  return credentials.has(text) || mayBeKey(text);
}

export function mayBeKey(text: string): boolean {
  return /^[^\s"]{8,}$/.test(text) && !/^\p{L}{1,15}$/u.test(text);
}
