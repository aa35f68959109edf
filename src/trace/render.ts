import { types } from 'node:util';
import { repeatedObjects } from './codec.ts';
import { MASK, mask, type Redaction } from './masking.ts';
import { indent, printName, shorten } from './text.ts';
import { dataKeys, type Fields, getOrAdd, isError, isObject, isPlainObject, tagOf } from './values.ts';

export interface Style {
  redact: Redaction;
  /** Where a value moves onto several lines. */
  width: number;
  sortKeys: boolean;
  maxText: number;
  maxItems: number;
  maxDepth: number;
  /** Values after so many are left out, for text that is cut off before them anyway. */
  maxValues: number;
  /** Gives what is printed in a value's place. */
  substitute?(value: unknown): unknown;
}

const MAX_REPEATED_CHARACTERS = 1_000_000;
/** The values that proved to need a graph in a style. Every later prompt and assertion prints them again. */
const graphs = new WeakMap<object, Style>();

/** Where objects refer to each other, their paths far outnumber them. Such a value prints as a list of its objects. */
export function render(value: unknown, style: Style): string {
  if (!isObject(value)) return new Printer(style).print(value);
  if (graphs.get(value) !== style) {
    try {
      return new Printer(style).print(value);
    } catch (error) {
      // Too many repeats, or more than the stack or a string can hold.
      if (!(error instanceof RangeError)) throw error;
      graphs.set(value, style);
    }
  }
  return new Printer(style).printGraph(value);
}

/** Prints one value. */
class Printer {
  readonly #style: Style;
  readonly #ancestors = new Set<object>();
  readonly #printed = new Set<object>();
  #values = 0;
  #hasCycle = false;
  /** The characters spent on objects that had been printed before. */
  #repeated = 0;
  /** For a graph: the objects that occur more than once, and the numbers of those that have been mentioned. */
  #shared = new Set<object>();
  readonly #numbers = new Map<object, number>();

  constructor(style: Style) {
    this.#style = style;
  }

  print(given: unknown): string {
    const { redact, maxText, maxValues, substitute } = this.#style;
    const value = substitute ? substitute(given) : given;
    if (++this.#values > maxValues) return '';
    if (typeof value === 'string') return JSON.stringify(shorten(mask(value, redact), maxText));
    if (typeof value === 'bigint') return `${mask(String(value), redact)}n`;
    if (typeof value === 'number') return mask(Object.is(value, -0) ? '-0' : String(value), redact);
    if (typeof value === 'function') return '~standard' in value ? '[Schema]' : '[Function]';
    if (!isObject(value)) return String(value);
    if (this.#ancestors.has(value)) {
      this.#hasCycle = true;
      return '[Circular]';
    }
    return renderLeaf(value, this.#style) ?? (this.#shared.has(value) ? this.#mention(value) : this.#expand(value));
  }

  /** `Graph { #1 = { next: #2 }, #2 = { next: #1 } }`, in which `#1` is the value itself. */
  printGraph(root: object): string {
    this.#shared = repeatedObjects(root);
    this.#mention(root);
    const entries: string[] = [];
    for (const [object, number] of this.#numbers) entries.push(`#${number} = ${this.#container(object)}`);
    return join('Graph {', entries, this.#style.width);
  }

  #mention(value: object): string {
    return `#${getOrAdd(this.#numbers, value, () => this.#numbers.size + 1)}`;
  }

  #expand(value: object): string {
    const before = this.#printed.has(value) ? this.#repeated : undefined;
    this.#printed.add(value);
    this.#ancestors.add(value);
    const text = this.#container(value);
    this.#ancestors.delete(value);
    // Each container around the text will indent its lines.
    if (before !== undefined)
      this.#repeated = before + text.length + (text.split('\n').length - 1) * 2 * this.#ancestors.size;
    if (this.#hasCycle && this.#repeated > MAX_REPEATED_CHARACTERS) throw new RangeError('Too many repeats');
    return text;
  }

  #container(value: object): string {
    const style = this.#style;
    const child = (item: unknown): string => this.print(item);
    const field = (key: unknown, item: unknown): string =>
      typeof key === 'string' && style.redact.includes(key) ? MASK : child(item);
    const list = <Item>(open: string, items: Item[], show: (item: Item) => string, sort = false): string => {
      const shown = this.#ancestors.size > style.maxDepth ? [] : items.slice(0, style.maxItems).map(show);
      if (sort && style.sortKeys) shown.sort();
      if (shown.length < items.length) shown.push('…');
      return join(open, shown, style.width);
    };

    if (Array.isArray(value)) return list('[', value, child);
    if (types.isSet(value)) return list('Set {', [...value], child, true);
    if (types.isMap(value)) return list('Map {', [...value], ([k, v]) => `${child(k)} => ${field(k, v)}`, true);
    const keys = style.sortKeys ? dataKeys(value).sort() : dataKeys(value);
    const entry = (key: string): string =>
      `${/^[A-Za-z_$][\w$]*$/.test(key) && mask(key, style.redact) === key ? key : child(key)}: ${field(key, (value as Fields)[key])}`;
    if (!isError(value))
      return list(isPlainObject(value) ? '{' : `${value.constructor?.name || tagOf(value)} {`, keys, entry);
    const head = `${printName(value.name)}(${child(value.message)})`;
    return keys.length === 0 ? head : list(`${head} {`, keys, entry);
  }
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
  return other.sample === undefined ? name : `${name} ${render(other.sample, style)}`;
}

function join(open: string, items: string[], width: number): string {
  const close = open === '[' ? ']' : '}';
  if (items.length === 0) return open + close;
  const padding = close === '}' ? ' ' : '';
  const line = `${open}${padding}${items.join(', ')}${padding}${close}`;
  if (line.length <= width && !line.includes('\n')) return line;
  return `${open}\n${indent(items.join(',\n'))},\n${close}`;
}
