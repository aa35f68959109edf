import { readFileSync, statSync } from 'node:fs';
import {
  type Alias,
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseDocument,
  type ScalarTag,
  visit,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { isUsageError, UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import type { Path } from '../trace/differences.ts';
import { brief } from '../trace/print.ts';
import { isPlainObject, setField } from '../trace/values.ts';

const MAX_MEGABYTES = 2;
const MAX_ALIASES = 10_000;
/** After aliases are expanded. */
const MAX_VALUES = 1_000_000;
const MAX_DEPTH = 100;

/** A number or a boolean, with the text that it was written as. Where text is meant, `1.10` must not become `1.1`. */
export class Bare {
  readonly value: number | boolean;
  readonly text: string;

  constructor(value: number | boolean, text: string) {
    this.value = value;
    this.text = text;
  }
}

export const asWritten = (value: unknown): unknown => (value instanceof Bare ? value.text : value);

export function asData(value: unknown): unknown {
  return mapLeaves(value, [], (leaf) => (leaf instanceof Bare ? leaf.value : leaf));
}

export function mapLeaves(value: unknown, path: Path, change: (leaf: unknown, path: Path) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapLeaves(item, [...path, index], change));
  if (!isPlainObject(value)) return change(value, path);
  const copy = {};
  for (const [key, item] of Object.entries(value)) setField(copy, key, mapLeaves(item, [...path, key], change));
  return copy;
}

const REGEX: ScalarTag = {
  tag: '!regex',
  resolve(text) {
    const [, pattern = text, flags] = /^\/(.*)\/([a-z]*)$/s.exec(text) ?? [];
    return new RegExp(pattern, flags);
  },
};

/** A YAML or JSON file, which can say at which line a value stands. */
export class Source {
  readonly file: string;
  readonly root: unknown;
  readonly #lines = new LineCounter();
  readonly #document: Document;
  /** The pairs of each map, by the text of their keys. */
  readonly #pairs = new Map<YAMLMap, Map<PropertyKey, Pair>>();

  constructor(file: string) {
    this.file = file;
    const text = this.#text();
    this.#document = parseDocument(text, {
      lineCounter: this.#lines,
      merge: true,
      prettyErrors: false,
      // The parser would compare each key with all before it.
      uniqueKeys: false,
      customTags: [REGEX],
    });
    // An unknown tag is only a warning, although it drops a word such as the `!response` of an unquoted expression.
    const [problem] = [
      ...this.#document.errors,
      ...this.#document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED'),
    ];
    if (problem) {
      const { line } = this.#lines.linePos(problem.pos[0]);
      throw new UsageError(`${file}:${line}: ${explain(problem, text.split('\n')[line - 1] ?? '')}`);
    }
    this.root = this.#values(text);
  }

  /** `file:line` of the value at `path`, or of the nearest one above it. */
  placeOf(path: Path): string {
    let node: unknown = this.#document.contents;
    let offset = 0;
    for (const key of path) {
      if (isAlias(node)) node = node.resolve(this.#document);
      const pair = isMap(node) ? this.#pairs.get(node)?.get(key) : undefined;
      node = isSeq(node) ? node.get(key, true) : pair?.value;
      const start = pair?.key ?? node;
      if (!isNode(start)) break;
      offset = (start as Node).range?.[0] ?? offset;
    }
    return `${this.file}:${this.#lines.linePos(offset).line}`;
  }

  error(path: Path, message: string): UsageError {
    return new UsageError(`${this.placeOf(path)}: ${message}`);
  }

  #text(): string {
    try {
      if (statSync(this.file).size > MAX_MEGABYTES * 1e6)
        throw new Error(`it is larger than ${MAX_MEGABYTES} MB. Split it`);
      return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(this.file)).replace(/\r\n?/g, '\n');
    } catch (cause) {
      throw new UsageError(`${this.file} cannot be read: ${messageOf(cause)}.`, { cause });
    }
  }

  #values(text: string): unknown {
    try {
      let aliases = 0;
      const anchors = new Map<string, Anchored>();
      visit(this.#document, (key, node) => {
        if (isPair(node)) this.#checkKey(node.key, text);
        if (isMap(node)) this.#index(node);
        if (isAlias(node)) {
          if (++aliases > MAX_ALIASES) throw new Error(`it has more than ${MAX_ALIASES} aliases`);
          pin(node, anchors.get(node.source));
        }
        if ((isScalar(node) || isCollection(node)) && node.anchor) anchors.set(node.anchor, node);
        if (isScalar(node) && key !== 'key' && (typeof node.value === 'number' || typeof node.value === 'boolean'))
          node.value = new Bare(node.value, node.source ?? String(node.value));
      });
      const root: unknown = this.#document.toJS({ maxAliasCount: MAX_ALIASES });
      checkSize(root, 0, { values: 0 });
      return root;
    } catch (cause) {
      if (isUsageError(cause)) throw cause;
      throw new UsageError(`${this.file} cannot be read: ${messageOf(cause)}.`, { cause });
    }
  }

  /** Notes a map's pairs, and refuses a key that stands twice. */
  #index(map: YAMLMap): void {
    const pairs = new Map<PropertyKey, Pair>();
    const keys = new Set<unknown>();
    this.#pairs.set(map, pairs);
    for (const pair of map.items) {
      if (!isScalar(pair.key)) continue;
      if (keys.has(pair.key.value)) {
        const { line } = this.#lines.linePos(pair.key.range?.[0] ?? 0);
        throw new UsageError(`${this.file}:${line}: This is not valid YAML: Map keys must be unique.`);
      }
      keys.add(pair.key.value);
      pairs.set(String(pair.key.value), pair);
    }
  }

  /** YAML reads a bare `{{name}}` as a map whose key is a map, which would then match nothing without a word. */
  #checkKey(key: unknown, text: string): void {
    if (!isCollection(key) && !(isScalar(key) && key.value instanceof RegExp)) return;
    const [start = 0, end] = key.range ?? [];
    const advice = text.startsWith('{{', start - 1) ? ' Put quotes around a value that starts with "{{".' : '';
    throw new UsageError(
      `${this.file}:${this.#lines.linePos(start).line}: ${brief(text.slice(start, end))} stands where a key must, and is no plain text.${advice}`,
    );
  }
}

type Anchored = ReturnType<Alias['resolve']>;

/** Tells an alias its anchor. Asked without a context, as when aliases are counted, it would walk the whole file. */
function pin(alias: Alias, anchored: Anchored): void {
  const resolve = alias.resolve.bind(alias);
  alias.resolve = (document, context) => (context ? resolve(document, context) : anchored);
}

function explain({ code, message }: YAMLError, line: string): string {
  if (code === 'MULTIPLE_DOCS') return 'The file holds several documents. Give each a file of its own.';
  if (code === 'RESOURCE_EXHAUSTION') return `The file is nested deeper than ${MAX_DEPTH} levels.`;
  if (line.startsWith('```')) return 'The file is in a Markdown code fence. Remove the lines with ```.';
  if (line.includes('\u00a0')) return 'The line has a no-break space, which YAML does not take for a space. Retype it.';
  return `This is not valid YAML: ${message}.${/tag/i.test(message) ? ' Put quotes around a value that starts with "!".' : ''}`;
}

function checkSize(value: unknown, depth: number, count: { values: number }): void {
  if (depth > MAX_DEPTH)
    throw new Error(`it is nested deeper than ${MAX_DEPTH} levels, or an alias stands inside its own anchor`);
  if (++count.values > MAX_VALUES) throw new Error(`its aliases expand to more than ${MAX_VALUES} values`);
  if (Array.isArray(value) || isPlainObject(value))
    for (const item of Object.values(value)) checkSize(item, depth + 1, count);
}
