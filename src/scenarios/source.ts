import { readFileSync, statSync } from 'node:fs';
import * as yaml from 'yaml';
import { isUsageError, UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import type { Path } from '../trace/differences.ts';
import { brief } from '../trace/print.ts';
import { isPlainObject } from '../trace/values.ts';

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
  if (Array.isArray(value)) return value.map(asData);
  if (isPlainObject(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asData(item)]));
  return value instanceof Bare ? value.value : value;
}

const REGEX: yaml.ScalarTag = {
  tag: '!regex',
  resolve(text) {
    const [, pattern = text, flags] = /^\/(.*)\/([a-z]*)$/s.exec(text) ?? [];
    return new RegExp(pattern, flags);
  },
};

/** A YAML or JSON file, which can say at which line a value stands. */
export interface Source {
  file: string;
  root: unknown;
  /** `file:line` of the value at `path`, or of the nearest one above it. */
  placeOf(path: Path): string;
}

export function readSource(file: string): Source {
  try {
    return parseSource(file, textOf(file));
  } catch (cause) {
    throw isUsageError(cause) ? cause : new UsageError(`${file} cannot be read: ${messageOf(cause)}.`, { cause });
  }
}

function parseSource(file: string, text: string): Source {
  const lineCounter = new yaml.LineCounter();
  const document = yaml.parseDocument(text, { lineCounter, merge: true, prettyErrors: false, customTags: [REGEX] });
  // An unknown tag is only a warning, although it drops a word such as the `!response` of an unquoted expression.
  const problem = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (problem) {
    const { line } = lineCounter.linePos(problem.pos[0]);
    throw new UsageError(`${file}:${line}: ${explain(problem, text.split('\n')[line - 1] ?? '')}`);
  }
  const anchors = new Map<string, ReturnType<yaml.Alias['resolve']>>();
  yaml.visit(document, {
    // YAML reads a bare `{{name}}` as a map whose key is a map, which would then silently match nothing.
    Pair(_, { key }) {
      if (!yaml.isCollection(key) && !(yaml.isScalar(key) && key.value instanceof RegExp)) return;
      const [start = 0, end] = key.range ?? [];
      const advice = text.startsWith('{{', start - 1) ? ' Put quotes around a value that starts with "{{".' : '';
      throw new UsageError(
        `${file}:${lineCounter.linePos(start).line}: ${brief(text.slice(start, end))} stands where a key must, and is no plain text.${advice}`,
      );
    },
    // Asked for its anchor without a context, as when aliases are counted, an alias would walk the whole file.
    Alias(_, alias) {
      const [anchored, resolve] = [anchors.get(alias.source), alias.resolve.bind(alias)];
      alias.resolve = (within, context) => (context ? resolve(within, context) : anchored);
    },
    Value(role, node) {
      if (node.anchor) anchors.set(node.anchor, node);
      if (yaml.isScalar(node) && role !== 'key' && (typeof node.value === 'number' || typeof node.value === 'boolean'))
        node.value = new Bare(node.value, node.source ?? String(node.value));
    },
  });
  const root: unknown = document.toJS({ maxAliasCount: MAX_ALIASES });
  checkSize(root, 0, { values: 0 });

  const placeOf = (path: Path): string => {
    let node: unknown = document.contents;
    let offset = 0;
    for (const key of path) {
      if (yaml.isAlias(node)) node = node.resolve(document);
      const pair = yaml.isMap(node) ? node.items.find((item) => String(item.key) === key) : undefined;
      node = yaml.isSeq(node) ? node.get(key, true) : pair?.value;
      const start = pair?.key ?? node;
      if (!yaml.isNode(start)) break;
      offset = start.range?.[0] ?? offset;
    }
    return `${file}:${lineCounter.linePos(offset).line}`;
  };
  return { file, root, placeOf };
}

function textOf(file: string): string {
  if (statSync(file).size > MAX_MEGABYTES * 1e6) throw new Error(`it is larger than ${MAX_MEGABYTES} MB. Split it`);
  return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)).replace(/\r\n?/g, '\n');
}

function explain({ code, message }: yaml.YAMLError, line: string): string {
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
