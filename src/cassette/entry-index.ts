import { MASK } from '../trace/masking.ts';
import { asText } from '../trace/print.ts';
import { append } from '../trace/values.ts';
import { withEarlierMasks } from './earlier-masks.ts';
import { type Entry, type Query, queryOf } from './file.ts';
import { canonical } from './json.ts';
import { type Fill, fillsOf, type MaskKind, MaskTags, type Pattern } from './masks.ts';
import { type Normalize, normalized } from './normalize.ts';
import type { RunMasks } from './run-masks.ts';

export interface Match {
  entry: Entry;
  /** What the query has in the place of the entry's masks. */
  fills: Fill[];
}

/** The entries that a run may play, each once. */
export class EntryIndex {
  readonly entries: Entry[];
  readonly played: Set<Entry> = new Set();
  readonly #normalize: Normalize;
  readonly #lookups: Lookup[];

  constructor(entries: Entry[], normalize: Normalize) {
    this.entries = entries;
    this.#normalize = normalize;
    // Numbers are normalised only where nothing else matches, since they may be all that tells two entries apart.
    this.#lookups = (normalize ? [false, true] : [false]).map((numbers) => new Lookup(this, normalize, numbers));
  }

  get hasPlayedMask(): boolean {
    return [...this.played].some((entry) => asText('response' in entry ? entry.response : entry.output).includes(MASK));
  }

  /** The entry that would play for a query. */
  find(query: Query, masks: RunMasks): Match | undefined {
    if (this.played.size === this.entries.length) return undefined;
    for (const lookup of this.#lookups) {
      const match = lookup.find(query, masks);
      if (match) return match;
    }
    return undefined;
  }

  normalized(query: Query): unknown {
    return normalized(query, this.#normalize, true);
  }
}

/** The keys of entries where there is no `normalize`, which later runs on the same file need again. */
const plainKeys = new WeakMap<Entry, string>();

/** Finds entries by one way of normalising. */
class Lookup {
  readonly #index: EntryIndex;
  readonly #normalize: Normalize;
  readonly #numbers: boolean;
  /** Each list is in reverse, so that played entries come off its end. */
  #byKey: Map<string, Entry[]> | undefined;
  #patterns: [Entry, Pattern][] | undefined;

  constructor(index: EntryIndex, normalize: Normalize, numbers: boolean) {
    this.#index = index;
    this.#normalize = normalize;
    this.#numbers = numbers;
  }

  find(query: Query, masks: RunMasks): Match | undefined {
    const plain = this.#keyOf(query);
    const unmasked = this.#withKey(plain);
    if (unmasked) return { entry: unmasked, fills: [] };
    const current = masks.forms(query).map((form) => this.#keyOf(form));
    const earlier = this.#keyOf(withEarlierMasks(query, masks.redact));
    const masked = [...current, earlier].map((key) => this.#withKey(key)).find((entry) => entry !== undefined);
    if (masked) return { entry: masked, fills: [] };
    for (const [entry, pattern] of this.#patternsFor(masks.redact.length > 0)) {
      if (this.#index.played.has(entry)) continue;
      for (const key of entry.masks ? current : [earlier, plain]) {
        const fills = fillsOf(pattern, key, masks.credentials);
        if (fills) return { entry, fills };
      }
    }
    return undefined;
  }

  #keyOf(query: Query): string {
    return canonical(normalized(query, this.#normalize, this.#numbers));
  }

  #withKey(key: string): Entry | undefined {
    this.#byKey ??= this.#group();
    const entries = this.#byKey.get(key) ?? [];
    while (this.#index.played.has(entries.at(-1) as Entry)) entries.pop();
    return entries.at(-1);
  }

  #group(): Map<string, Entry[]> {
    const byKey = new Map<string, Entry[]>();
    for (const entry of this.#index.entries.toReversed()) {
      const key = (this.#normalize ? undefined : plainKeys.get(entry)) ?? this.#keyOf(queryOf(entry));
      if (!this.#normalize) plainKeys.set(entry, key);
      append(byKey, key, entry);
    }
    return byKey;
  }

  #patternsFor(hasRules: boolean): [Entry, Pattern][] {
    const tags = new MaskTags();
    this.#patterns ??= this.#index.entries.flatMap((entry): [Entry, Pattern][] => {
      if (!JSON.stringify(queryOf(entry)).includes(MASK)) return [];
      // An entry without `masks` does not say which of them hide a credential.
      const kindAt = (index: number): MaskKind => {
        const kind = entry.masks?.[index];
        if (hasRules) return kind ?? 'credential';
        return kind === undefined || kind === 'rule' ? 'word' : kind;
      };
      const pattern = tags.pattern(this.#keyOf(tags.join(queryOf(entry), kindAt)));
      return pattern.kinds.length > 0 ? [[entry, pattern]] : [];
    });
    return this.#patterns;
  }
}
