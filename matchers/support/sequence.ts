import { memoized } from '../../src/support/memoized.ts';
import type { Place } from '../../src/trace/order.ts';
import { type Cut, covers, cutAfter, cutsAround, follows, isNoLater, withAncestors } from './cuts.ts';
import { type Fits, type Pairable, pairAll } from './pairing.ts';

/**
 * Pairs each group with events that all come after all those of the group before it. An event is an index into `places`,
 * in which none is before an earlier one. Gives the events of each group, for as many groups as could be paired.
 */
export function followInOrder<Entry extends Pairable>(
  groups: Entry[][],
  places: Place[],
  fits: Fits<Entry>,
): number[][] {
  const placeOf = (event: number): Place => places[event] as Place;
  const parents = withAncestors(places.flatMap(({ parent }) => parent ?? []));
  /** The earliest points by which the current group can be complete. */
  let found: Cut[] = [];
  const isNew = (cut: Cut): boolean => !found.some((other) => isNoLater(other, cut));
  const isAfter = (from: Cut | undefined, event: number): boolean => !from || follows(from, placeOf(event));

  function keep(cut: Cut, events: number[], from: Cut | undefined): void {
    const trail = { events, previous: from?.trail };
    found = [...found.filter((other) => !isNoLater(cut, other)), { ...cut, trail }];
  }

  /** `tried` has the events that have been tried for this entry, from whichever point. */
  function searchEntry(entry: Entry, from: Cut | undefined, tried: Set<number>): void {
    for (const event of entry.candidates) {
      if (!isAfter(from, event) || tried.has(event)) continue;
      const cut = cutAfter(placeOf(event), parents);
      if (!isNew(cut)) continue;
      tried.add(event);
      if (fits(entry, event)) keep(cut, [event], from);
    }
  }

  /** Nothing follows the last group, so any pairing will do. */
  function searchLastGroup(group: Entry[], from: Cut | undefined): void {
    const events = pairAll(group, (entry, event) => isAfter(from, event) && fits(entry, event));
    if (events) keep(cutAfter(placeOf(events[0] as number), parents), events, from);
  }

  function searchGroup(group: Entry[], from: Cut | undefined): void {
    // Entries that fit the same events share one list, and so one search.
    const lists = new Map<string, Pairable>();
    const listOf = memoized((entry: Entry) => {
      const candidates = entry.candidates.filter((event) => isAfter(from, event) && fits(entry, event));
      const key = candidates.join();
      if (!lists.has(key)) lists.set(key, { candidates });
      return lists.get(key) as Pairable;
    });
    const entries = group.map(listOf);
    const eligible = [...new Set([...lists.values()].flatMap(({ candidates }) => candidates))].sort((a, b) => a - b);
    const pairAmong = (events: number[]): number[] | undefined => {
      if (events.length < entries.length) return undefined;
      const allowed = new Set(events);
      return pairAll(entries, (_entry, event) => allowed.has(event));
    };
    if (!pairAmong(eligible)) return;

    // A point that is too early rules out all before it, as one that is found rules out all after it.
    let tooEarly: Cut[] = [];
    for (const cut of cutsAround(eligible.map(placeOf), parents)) {
      if (!isNew(cut) || tooEarly.some((other) => isNoLater(cut, other))) continue;
      const events = pairAmong(eligible.filter((event) => covers(cut, placeOf(event))));
      if (events) keep(cut, events, from);
      else tooEarly = [...tooEarly.filter((other) => !isNoLater(other, cut)), cut];
    }
  }

  let starts: (Cut | undefined)[] = [undefined];
  for (const [index, group] of groups.entries()) {
    const tried = new Set<number>();
    for (const from of starts) {
      if (group.length === 1) searchEntry(group[0] as Entry, from, tried);
      else if (index < groups.length - 1) searchGroup(group, from);
      else if (found.length === 0) searchLastGroup(group, from);
    }
    if (found.length === 0) break;
    starts = found;
    found = [];
  }
  const paired: number[][] = [];
  for (let trail = starts[0]?.trail; trail; trail = trail.previous) paired.push(trail.events);
  return paired.reverse();
}
