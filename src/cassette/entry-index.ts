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

/** The keys of entries where there is no `normalize`, which later runs on the same file need again. */
const plainKeys = new WeakMap<Entry, string>();

/** The entries under one way of normalising them. Each table is made when it is first needed. */
interface Lookup {
  keyOf(query: Query): string;
  /** Each list is in reverse, so that played entries come off its end. */
  byKey?: Map<string, Entry[]>;
  patterns?: [Entry, Pattern][];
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
    this.#lookups = (normalize ? [false, true] : [false]).map((numbers) => ({
      keyOf: (query) => canonical(normalized(query, normalize, numbers)),
    }));
  }

  get hasPlayedMask(): boolean {
    return [...this.played].some((entry) => asText('response' in entry ? entry.response : entry.output).includes(MASK));
  }

  /** The entry that would play for a query. */
  find(query: Query, masks: RunMasks): Match | undefined {
    if (this.played.size === this.entries.length) return undefined;
    for (const lookup of this.#lookups) {
      const match = this.#findIn(lookup, query, masks);
      if (match) return match;
    }
    return undefined;
  }

  normalized(query: Query): unknown {
    return normalized(query, this.#normalize, true);
  }

  #findIn(lookup: Lookup, query: Query, masks: RunMasks): Match | undefined {
    const plain = lookup.keyOf(query);
    const unmasked = this.#withKey(lookup, plain);
    if (unmasked) return { entry: unmasked, fills: [] };
    const current = masks.forms(query).map(lookup.keyOf);
    const earlier = lookup.keyOf(withEarlierMasks(query, masks.redact));
    const masked = [...current, earlier].map((key) => this.#withKey(lookup, key)).find(Boolean);
    if (masked) return { entry: masked, fills: [] };
    lookup.patterns ??= patternsOf(this.entries, lookup, masks.redact.length > 0);
    for (const [entry, pattern] of lookup.patterns) {
      if (this.played.has(entry)) continue;
      for (const key of entry.masks ? current : [earlier, plain]) {
        const fills = fillsOf(pattern, key, masks.credentials);
        if (fills) return { entry, fills };
      }
    }
    return undefined;
  }

  #withKey(lookup: Lookup, key: string): Entry | undefined {
    lookup.byKey ??= this.#group(lookup);
    const entries = lookup.byKey.get(key) ?? [];
    while (this.played.has(entries.at(-1) as Entry)) entries.pop();
    return entries.at(-1);
  }

  #group({ keyOf }: Lookup): Map<string, Entry[]> {
    const byKey = new Map<string, Entry[]>();
    for (const entry of this.entries.toReversed()) {
      const key = (this.#normalize ? undefined : plainKeys.get(entry)) ?? keyOf(queryOf(entry));
      if (!this.#normalize) plainKeys.set(entry, key);
      append(byKey, key, entry);
    }
    return byKey;
  }
}

/** The entries that have a mask which a replay may have to fill. */
function patternsOf(entries: Entry[], { keyOf }: Lookup, hasRules: boolean): [Entry, Pattern][] {
  const tags = new MaskTags();
  return entries.flatMap((entry): [Entry, Pattern][] => {
    if (!JSON.stringify(queryOf(entry)).includes(MASK)) return [];
    // An entry without `masks` does not say which of them hide a credential.
    const kindAt = (index: number): MaskKind => {
      const kind = entry.masks?.[index];
      if (hasRules) return kind ?? 'credential';
      return kind === undefined || kind === 'rule' ? 'word' : kind;
    };
    const pattern = tags.pattern(keyOf(tags.join(queryOf(entry), kindAt)));
    return pattern.kinds.length > 0 ? [[entry, pattern]] : [];
  });
}
