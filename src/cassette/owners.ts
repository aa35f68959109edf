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

/** Stands for the users of an entry without `usedBy`, which earlier releases did not write. */
const UNKNOWN = 'unknown';

/** One run of one test, as `usedBy` names it. */
export interface Owner {
  /** A digest of the test, since a title may hold a secret. `#2` follows for the test's second run on the file, and so on. */
  id: string;
  /** Outside a known test, a run goes by its file and prompt, so another run may have the same id. */
  isUnique: boolean;
}

export function ownerOfRun(path: string, runKey: object, prompt: unknown): Owner {
  const { file, name, attempt, project } = currentTestPlace() ?? {
    file: relative('', process.argv[1] ?? '').replaceAll(sep, '/'),
  };
  const test = digestOf(JSON.stringify([project ? [file, project] : file, name ?? asText(capture(prompt))])).slice(
    0,
    8,
  );
  const count = countInFile(JSON.stringify([resolve(path), runKey, test, attempt]));
  return { id: count === 1 ? test : `${test}#${count}`, isUnique: name !== undefined };
}

export const ownersOf = ({ usedBy = [UNKNOWN] }: Entry): string[] => usedBy;
const testOf = (id: string): string => id.replace(/#\d+$/, '');
const queriesOf = (entries: Entry[]): string => String(entries.map(queryOf).map(canonical).sort());
const requestsIn = (entries: Entry[]): RequestEntry[] => entries.filter((entry) => 'request' in entry);

/**
 * Two tests may have recorded different replies to one request, and their later requests depend on those. So a run plays its own
 * entries first. Then come those of earlier releases, which may be its own, and then those of other runs, the latest first.
 */
export function inPlayingOrder(entries: Entry[], { id }: Owner): Entry[] {
  const groups = new Map<string, Entry[]>([
    [id, []],
    [UNKNOWN, []],
  ]);
  for (const entry of entries) append(groups, ownersOf(entry).includes(id) ? id : String(ownersOf(entry)[0]), entry);
  const [ofRun = [], unknown = [], ...others] = groups.values();
  return [ofRun, unknown, ...others.reverse()].flat();
}

/**
 * Where a run looks for a tool's result, in order. Tests may get different results for one input, so it first looks in the
 * recording that it follows: `followed` has the users of its latest request's entry, and is absent before its first request.
 * A run that can record runs the tool rather than take the result of any other test.
 */
export function toolSources(followed: string[] | undefined, { id }: Owner, mayRecord: boolean): EntryFilter[] {
  const ids = followed ?? [id, UNKNOWN];
  return [
    (entry) => ids.length > 0 && ids.every((other) => ownersOf(entry).includes(other)),
    (entry) => ids.some((other) => ownersOf(entry).includes(other)),
    (entry) => !mayRecord || ownersOf(entry).includes(id),
  ];
}

/** Whether a run that only replayed these entries could lose one when another test records anew. */
export function reliesOnOthers(played: Entry[], { id }: Owner): boolean {
  return played.some(({ usedBy }) => usedBy && !usedBy.includes(id));
}

/** `entries` with the run as a user of those that it played, and then what it recorded. */
export function withRun(entries: Entry[], used: Entry[], played: Set<Entry>, { id }: Owner): Entry[] {
  const contentOf = ({ usedBy: _usedBy, ...content }: Entry): string => canonical(content);
  const result = [...entries];
  // The file has been read again since the run began, so an entry is found by its content.
  const positions = new Map<string, number[]>();
  if (played.size > 0) for (const [index, entry] of entries.entries()) append(positions, contentOf(entry), index);
  for (const entry of used) {
    const index = played.has(entry) ? positions.get(contentOf(entry))?.shift() : undefined;
    const stored = entries[index ?? -1];
    const usedBy = [...new Set([...(stored ? ownersOf(stored) : []), id])];
    result[index ?? result.length] = { ...(stored ?? entry), usedBy };
  }
  return result;
}

/** `entries` without the earlier recordings of a run that has been recorded anew, except what other runs use of them. */
export function withoutReplaced(stored: Entry[], recorded: Entry[], owner: Owner, normalize: Normalize): Entry[] {
  const entries = owner.isUnique ? withVariantId(stored, owner) : stored;
  const replaced = [...new Set(entries.flatMap(ownersOf))].filter((id) => {
    if (owner.isUnique && id !== UNKNOWN) return id === variantId(recorded, owner);
    if (id !== UNKNOWN && testOf(id) !== testOf(owner.id)) return false;
    const earlier = entries.filter((entry) => ownersOf(entry).includes(id));
    if (id === UNKNOWN || id === owner.id) return isSameRun(requestsIn(earlier), requestsIn(recorded), normalize);
    // Outside a known test, a run's number depends on what else ran, so one that asked the very same is this run.
    return earlier.length === recorded.length && queriesOf(earlier) === queriesOf(recorded);
  });
  return entries.flatMap((entry) => {
    const usedBy = ownersOf(entry).filter((id) => !replaced.includes(id));
    if (usedBy.length === ownersOf(entry).length) return entry;
    return usedBy.length > 0 ? { ...entry, usedBy } : [];
  });
}

/** A test may be recorded once for each of several models. Its latest recording has the plain id, and the others have this one. */
function variantId(recording: Entry[], { id }: Owner): string {
  // Gemini, Bedrock and the gateway name the model near the end of the path.
  const models = requestsIn(recording).map(({ request }) =>
    asText(request.body.model ?? request.path.split('/').slice(-2)),
  );
  return `${id}@${digestOf(String([...new Set(models)].sort())).slice(0, 8)}`;
}

/** `entries` with the run's latest recording under the id of its variant. */
function withVariantId(entries: Entry[], owner: Owner): Entry[] {
  const latest = new Set(entries.filter((entry) => ownersOf(entry).includes(owner.id)));
  const variant = variantId([...latest], owner);
  return entries.map((entry) =>
    latest.has(entry) ? { ...entry, usedBy: ownersOf(entry).map((id) => (id === owner.id ? variant : id)) } : entry,
  );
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
