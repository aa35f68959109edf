// Tests may share a cassette. Each entry lists the runs that use it, and stays for as long as one of them does.

import { relative, resolve, sep } from 'node:path';
import { countInFile, currentTestPlace } from '../support/current-test.ts';
import { capture } from '../trace/capture.ts';
import { digestOf } from '../trace/digest.ts';
import { MASK } from '../trace/masking.ts';
import { asText } from '../trace/print.ts';
import { append } from '../trace/values.ts';
import type { EntryFilter } from './entry-index.ts';
import { type Entry, queryOf, type RequestEntry } from './file.ts';
import { canonical, differencesBetween } from './json.ts';
import { type Normalize, normalized } from './normalize.ts';
import { currentSettings, likeness, openingOf, variantOf } from './variant.ts';

/** Stands for the users of an entry without `usedBy`, which earlier releases did not write. */
const UNKNOWN = 'unknown';

/** One run of one test, as `usedBy` names it. */
export interface Owner {
  /** A digest of the test, since a title may hold a secret. `#2` follows for the test's second run on the file, and so on. */
  id: string;
  /** Outside a known test, a run goes by its file and prompt, so another run may have the same id. */
  isUnique: boolean;
  /** They give the variant, which follows the id in `usedBy` after `@`. */
  settings: string[];
}

export function ownerOfRun(path: string, runKey: object, prompt: unknown): Owner {
  const { file, name, attempt, project, settings } = currentTestPlace() ?? {
    file: relative('', process.argv[1] ?? '').replaceAll(sep, '/'),
  };
  const test = digestOf(JSON.stringify([project ? [file, project] : file, name ?? asText(capture(prompt))])).slice(
    0,
    8,
  );
  const count = countInFile(JSON.stringify([resolve(path), runKey, test, attempt]));
  return {
    id: count === 1 ? test : `${test}#${count}`,
    isUnique: name !== undefined,
    settings: currentSettings(settings),
  };
}

export const ownersOf = ({ usedBy = [UNKNOWN] }: Entry): string[] => usedBy;
const hasUser = (entry: Entry, user: string): boolean => ownersOf(entry).includes(user);
const idOf = (user: string): string => user.replace(/@.*/, '');
const isUsedBy = (entry: Entry, id: string): boolean => ownersOf(entry).some((user) => idOf(user) === id);
const testOf = (id: string): string => id.replace(/[#@].*/, '');
const queriesOf = (entries: Entry[]): string => String(entries.map(queryOf).map(canonical).sort());
const requestsIn = (entries: Entry[]): RequestEntry[] => entries.filter((entry) => 'request' in entry);

/**
 * Two tests may have recorded different replies to one request, and their later requests depend on those. So a run plays its own
 * entries first, beginning with the variant whose settings are nearest. Then come those of earlier releases, which may be its
 * own, and then those of other runs, the latest first.
 */
export function inPlayingOrder(entries: Entry[], owner: Owner): Entry[] {
  const first = [...recordingsOf(entries, owner), UNKNOWN];
  const groups = new Map<string, Entry[]>();
  for (const entry of entries)
    append(groups, first.find((user) => hasUser(entry, user)) ?? String(ownersOf(entry)[0]), entry);
  return [...new Set([...first, ...[...groups.keys()].reverse()])].flatMap((user) => groups.get(user) ?? []);
}

/** How `usedBy` names each of a run's recordings: the one with the nearest settings first, and of those the latest. */
function recordingsOf(entries: Entry[], { id, settings }: Owner): string[] {
  const users = [...new Set(entries.flatMap(ownersOf))].filter((user) => idOf(user) === id);
  return users.reverse().sort((a, b) => likeness(b, settings) - likeness(a, settings));
}

/**
 * Where a run looks for a tool's result, in order. Tests may get different results for one input, so it first looks in the
 * recording that it follows: `followed` has the users of its latest request's entry, and is absent before its first request.
 * A run that can record runs the tool rather than take the result of any other test.
 */
export function toolSources(followed: string[] | undefined, { id }: Owner, mayRecord: boolean): EntryFilter[] {
  const ids = followed ?? [id, UNKNOWN];
  const has = followed ? hasUser : isUsedBy;
  return [
    (entry) => ids.length > 0 && ids.every((other) => has(entry, other)),
    (entry) => ids.some((other) => has(entry, other)),
    (entry) => !mayRecord || isUsedBy(entry, id),
  ];
}

/** Whether a run that only replayed these entries could lose one when another test records anew. */
export function reliesOnOthers(played: Entry[], { id }: Owner): boolean {
  return played.some((entry) => entry.usedBy && !isUsedBy(entry, id));
}

/** `entries` with the run as a user of those that it played, and then what it recorded. */
export function withRun(entries: Entry[], used: Entry[], played: Set<Entry>, owner: Owner): Entry[] {
  const user = userOf(used, owner);
  const contentOf = ({ usedBy: _usedBy, ...content }: Entry): string => canonical(content);
  const result = [...entries];
  // The file has been read again since the run began, so an entry is found by its content.
  const positions = new Map<string, number[]>();
  if (played.size > 0) for (const [index, entry] of entries.entries()) append(positions, contentOf(entry), index);
  for (const entry of used) {
    const index = played.has(entry) ? positions.get(contentOf(entry))?.shift() : undefined;
    const stored = entries[index ?? -1];
    const usedBy = [...new Set([...(stored ? ownersOf(stored) : []), user])];
    result[index ?? result.length] = { ...(stored ?? entry), usedBy };
  }
  return result;
}

/** `entries` without the earlier recordings of a run that has been recorded anew, except what other runs use of them. */
export function withoutReplaced(entries: Entry[], recorded: Entry[], owner: Owner, normalize: Normalize): Entry[] {
  const user = userOf(recorded, owner);
  const replaced = [...new Set(entries.flatMap(ownersOf))].filter((other) => {
    if (other !== UNKNOWN && testOf(other) !== testOf(owner.id)) return false;
    if (owner.isUnique && other === user) return true;
    const earlier = entries.filter((entry) => hasUser(entry, other));
    if (other === UNKNOWN || other === user) return isSameRun(requestsIn(earlier), requestsIn(recorded), normalize);
    if (idOf(other) === owner.id) return asksTheSame(requestsIn(earlier), requestsIn(recorded), normalize);
    // Outside a known test, a run's number depends on what else ran, so one that asked the very same is this run.
    return !owner.isUnique && earlier.length === recorded.length && queriesOf(earlier) === queriesOf(recorded);
  });
  return entries.flatMap((entry) => {
    const usedBy = ownersOf(entry).filter((id) => !replaced.includes(id));
    if (usedBy.length === ownersOf(entry).length) return entry;
    return usedBy.length > 0 ? { ...entry, usedBy } : [];
  });
}

const userOf = (recording: Entry[], { id, settings }: Owner): string =>
  `${id}@${variantOf(requestsIn(recording), settings)}`;

/** Whether other settings, such as those of another machine, have changed neither a prompt nor a tool. */
function asksTheSame(earlier: RequestEntry[], recorded: RequestEntry[], normalize: Normalize): boolean {
  const keyOf = (request: unknown): string => canonical(normalized(request, normalize));
  const promptsOf = (entries: RequestEntry[]): string =>
    String([keyOf(entries[0]?.request), [...new Set(entries.map(({ request }) => keyOf(openingOf(request))))].sort()]);
  return promptsOf(earlier) === promptsOf(recorded);
}

/** Whether two recordings begin with the same request, and the earlier one shows no sign of holding a second run too. */
function isSameRun(earlier: RequestEntry[], recorded: RequestEntry[], normalize: Normalize): boolean {
  const [first] = recorded;
  if (!first || earlier[0]?.agent !== first.agent) return false;
  const opening = normalized(first.request, normalize);
  const continuesOpening = ({ request }: RequestEntry): boolean =>
    differencesBetween(opening, normalized(request, normalize)).every(
      ({ expected }) => expected === undefined || String(expected).includes(MASK),
    );
  const agents = new Set(recorded.map(({ agent }) => agent));
  return earlier.every((entry) => (entry.agent === first.agent ? continuesOpening(entry) : agents.has(entry.agent)));
}
