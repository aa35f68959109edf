import { UsageError } from '../support/usage-error.ts';
import { MASK, mask } from '../trace/masking.ts';
import { brief } from '../trace/print.ts';
import { append } from '../trace/values.ts';
import type { Entry } from './file.ts';
import { canonical, rewrite } from './json.ts';
import type { CassetteOptions } from './options.ts';

/** What is matched: a request's method, path and body, or a tool's name and input. */
export type Query = object;

export function queryOf(entry: Entry): Query {
  return 'request' in entry ? entry.request : { tool: entry.tool, input: entry.input };
}

const plainKeys = new WeakMap<Entry, string>();

/** The entries that a run may play, each once. */
export class EntryIndex {
  readonly entries: Entry[];
  readonly played = new Set<Entry>();
  readonly #normalize: CassetteOptions['normalize'];
  /** Each list is in reverse, so that the next entry comes off its end. */
  readonly #byKey = new Map<string, Entry[]>();
  #withMasks: [parts: string[], entries: Entry[]][] | undefined;

  constructor(entries: Entry[], normalize: CassetteOptions['normalize']) {
    this.entries = entries;
    this.#normalize = normalize;
    for (const entry of entries.toReversed()) {
      const key = (normalize ? undefined : plainKeys.get(entry)) ?? canonical(this.normalized(queryOf(entry)));
      if (!normalize) plainKeys.set(entry, key);
      append(this.#byKey, key, entry);
    }
  }

  take(query: Query): Entry | undefined {
    const entry = this.#unplayed(query)?.pop();
    if (entry) this.played.add(entry);
    return entry;
  }

  has(query: Query): boolean {
    return this.#unplayed(query) !== undefined;
  }

  #unplayed(query: Query): Entry[] | undefined {
    const key = canonical(this.normalized(query));
    const same = this.#byKey.get(key);
    return same?.length ? same : this.#unplayedWithMasks(key);
  }

  /** A prompt that is read from a file has CRLF in a Windows checkout. */
  normalized(query: Query): unknown {
    return rewrite(query, (text) => this.#normalizedText(text.replaceAll('\r\n', '\n')));
  }

  #normalizedText(text: string): string {
    const normalize = this.#normalize ?? [];
    if (typeof normalize !== 'function') return mask(text, normalize, '[ignored]');
    let rewritten: unknown;
    try {
      rewritten = normalize(text);
    } catch (cause) {
      throw new UsageError(
        `cassette: \`normalize\` gets each string of a request, and threw for ${brief(text)}: ${cause}`,
        { cause },
      );
    }
    if (typeof rewritten === 'string') return rewritten;
    throw new UsageError(
      `cassette: \`normalize\` must return a string, but for ${brief(text)} it returned ${brief(rewritten)}.`,
    );
  }

  /** A replay has another key, or none, so it cannot mask what the recording did. There a mask stands for one word. */
  #unplayedWithMasks(key: string): Entry[] | undefined {
    this.#withMasks ??= [...this.#byKey].flatMap(([other, entries]) =>
      other.includes(MASK) ? [[other.split(MASK), entries]] : [],
    );
    return this.#withMasks.find(([parts, entries]) => entries.length > 0 && fills(parts, key))?.[1];
  }
}

function fills([first = '', ...rest]: string[], key: string): boolean {
  if (!key.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    const next = key.indexOf(part, at + 1);
    if (next < 0 || /[\s"]/.test(key.slice(at, next))) return false;
    at = next + part.length;
  }
  return at === key.length;
}
