import { MASK } from '../trace/masking.ts';
import { append } from '../trace/values.ts';
import { withEarlierMasks } from './earlier-masks.ts';
import { type Entry, type Query, queryOf } from './file.ts';
import { canonical } from './json.ts';
import { maskedForms } from './masked-body.ts';
import { type Fill, fillsOf, type MaskKind, MaskTags, type Pattern } from './masks.ts';
import { type Normalize, normalized } from './normalize.ts';
import type { RunSecrets } from './run-secrets.ts';

export type EntryFilter = (entry: Entry) => boolean;
type KeyOf = (query: Query) => string;
/** Gives the entry that would play for a query, and what the query has in the place of that entry's masks. */
type Search = (query: Query, secrets: RunSecrets, among?: EntryFilter) => { entry: Entry; fills?: Fill[] } | undefined;

/** The keys of entries where there is no `normalize`, which later runs on the same file need again. */
const plainKeys = new WeakMap<Entry, string>();

/** The entries that a run may play, each once. */
export interface EntryIndex {
  entries: Entry[];
  played: Set<Entry>;
  find: Search;
}

export function entryIndex(entries: Entry[], normalize?: Normalize): EntryIndex {
  const played = new Set<Entry>();
  // Numbers are normalised only where nothing else matches, since they may be all that tells two entries apart.
  const search = searchIn(entries, played, normalize, false);
  const searchWithNumbers = normalize && searchIn(entries, played, normalize, true);
  const find: Search = (...args) =>
    played.size === entries.length ? undefined : (search(...args) ?? searchWithNumbers?.(...args));
  return { entries, played, find };
}

/** A search under one way of normalising. Each of its tables is made when it is first needed. */
function searchIn(entries: Entry[], played: Set<Entry>, normalize: Normalize, numbers: boolean): Search {
  const keyOf: KeyOf = (query) => canonical(normalized(query, normalize, numbers));
  let byKey: Map<string, Entry[]> | undefined;
  let patterns: [Entry, Pattern][] | undefined;
  const withKey = (key: string, among: EntryFilter): Entry | undefined => {
    byKey ??= grouped(entries, keyOf, normalize ? new WeakMap() : plainKeys);
    const listed = byKey.get(key) ?? [];
    while (played.has(listed.at(-1) as Entry)) listed.pop();
    return listed.findLast((entry) => !played.has(entry) && among(entry));
  };
  return (query, secrets, among = () => true) => {
    const plain = keyOf(query);
    const unmasked = withKey(plain, among);
    if (unmasked) return { entry: unmasked };
    const current = maskedForms(query, secrets).map(keyOf);
    const earlier = keyOf(withEarlierMasks(query, secrets.redact));
    const masked = [...current, earlier].map((key) => withKey(key, among)).find(Boolean);
    if (masked) return { entry: masked };
    patterns ??= patternsOf(entries, keyOf, secrets.redact.length > 0);
    for (const [entry, pattern] of patterns) {
      if (played.has(entry) || !among(entry)) continue;
      for (const key of entry.masks ? current : [earlier, plain]) {
        const fills = fillsOf(pattern, key, secrets.credentials);
        if (fills) return { entry, fills };
      }
    }
    return undefined;
  };
}

/** Each list is in reverse, so that played entries come off its end. `keys` holds the keys that are known already. */
function grouped(entries: Entry[], keyOf: KeyOf, keys: WeakMap<Entry, string>): Map<string, Entry[]> {
  const byKey = new Map<string, Entry[]>();
  for (const entry of entries.toReversed()) {
    if (!keys.has(entry)) keys.set(entry, keyOf(queryOf(entry)));
    append(byKey, keys.get(entry) as string, entry);
  }
  return byKey;
}

/** The entries that have a mask which a replay may have to fill. */
function patternsOf(entries: Entry[], keyOf: KeyOf, hasRules: boolean): [Entry, Pattern][] {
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
