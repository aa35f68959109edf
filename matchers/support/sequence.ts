import type { Place } from '../../src/trace/order.ts';
import { type Cut, covers, follows, isNoLater, Points } from './cuts.ts';
import { memoized } from './memoized.ts';
import { type Pairing, pairUp } from './pairing.ts';

/** One expected event. Events are known here by their index in a list where none is before an earlier one. */
export interface Wanted {
  /** Every event that could fit, ascending. */
  candidates: readonly number[];
  fits(event: number): boolean;
}

export interface Progress {
  /** How many groups could be paired in order. */
  groups: number;
  /** The events of one way to pair them, group by group. */
  paired: number[][];
}

/** Pairs each group with events that all come after all those of the group before it. */
export function followInOrder(groups: Wanted[][], places: readonly Place[]): Progress {
  const points = new Points(places);
  let cuts: (Cut | undefined)[] = [undefined];
  for (const [index, group] of groups.entries()) {
    const search = new GroupSearch(group, points, index === groups.length - 1);
    for (const from of cuts) search.advance(from);
    if (search.found.length === 0) return { groups: index, paired: trailOf(cuts[0]) };
    cuts = search.found;
  }
  return { groups: groups.length, paired: trailOf(cuts[0]) };
}

/** Finds the earliest points by which one group can be complete. */
class GroupSearch {
  found: Cut[] = [];
  readonly #group: Wanted[];
  readonly #points: Points;
  readonly #isLast: boolean;
  /** For a group of one: the events that have been tried, from whichever point. */
  readonly #tried = new Set<number>();

  constructor(group: Wanted[], points: Points, isLast: boolean) {
    this.#group = group;
    this.#points = points;
    this.#isLast = isLast;
  }

  advance(from: Cut | undefined): void {
    const isOpen = (event: number): boolean => !from || follows(from, this.#points.placeOf(event));
    const [only] = this.#group;
    if (only && this.#group.length === 1) this.#advanceOne(from, only, isOpen);
    else if (!this.#isLast) this.#advanceAll(from, isOpen);
    else if (this.found.length === 0) this.#finish(from, isOpen);
  }

  #advanceOne(from: Cut | undefined, wanted: Wanted, isOpen: (event: number) => boolean): void {
    for (const event of wanted.candidates) {
      if (!isOpen(event) || this.#tried.has(event)) continue;
      const cut = this.#points.after(event);
      if (!this.#isNew(cut)) continue;
      this.#tried.add(event);
      if (wanted.fits(event)) this.#keep(cut, [event], from);
    }
  }

  /** Nothing follows the last group, so any pairing will do. */
  #finish(from: Cut | undefined, isOpen: (event: number) => boolean): void {
    const fits = (wanted: Wanted, event: number): boolean => isOpen(event) && wanted.fits(event);
    const events = pairedEvents(pairUp(this.#group, ({ candidates }) => candidates, fits));
    if (events) this.#keep(this.#points.after(events[0] as number), events, from);
  }

  #advanceAll(from: Cut | undefined, isOpen: (event: number) => boolean): void {
    // Entries that fit the same events share one list, and so one search.
    const lists = new Map<string, number[]>();
    const listOf = memoized(({ candidates, fits }: Wanted) => {
      const events = candidates.filter((event) => isOpen(event) && fits(event));
      const key = events.join();
      if (!lists.has(key)) lists.set(key, events);
      return lists.get(key) as number[];
    });
    const entries = this.#group.map(listOf);
    const eligible = [...new Set([...lists.values()].flat())].sort((a, b) => a - b);
    const pairAmong = (events: number[]): number[] | undefined => {
      if (events.length < entries.length) return undefined;
      const allowed = new Set(events);
      return pairedEvents(
        pairUp(
          entries,
          (list) => list,
          (_list, event) => allowed.has(event),
        ),
      );
    };
    if (!pairAmong(eligible)) return;

    // A point that is too early rules out all before it, as one that is found rules out all after it.
    let tooEarly: Cut[] = [];
    for (const cut of this.#points.around(eligible)) {
      if (!this.#isNew(cut) || tooEarly.some((other) => isNoLater(cut, other))) continue;
      const events = pairAmong(eligible.filter((event) => covers(cut, this.#points.placeOf(event))));
      if (events) this.#keep(cut, events, from);
      else tooEarly = [...tooEarly.filter((other) => !isNoLater(other, cut)), cut];
    }
  }

  #isNew(cut: Cut): boolean {
    return !this.found.some((other) => isNoLater(other, cut));
  }

  #keep(cut: Cut, events: number[], from: Cut | undefined): void {
    const trail = { events, previous: from?.trail };
    this.found = [...this.found.filter((other) => !isNoLater(cut, other)), { ...cut, trail }];
  }
}

function pairedEvents({ owners, unpaired }: Pairing<unknown>): number[] | undefined {
  return unpaired.length === 0 ? [...owners.keys()] : undefined;
}

function trailOf(cut: Cut | undefined): number[][] {
  const groups: number[][] = [];
  for (let trail = cut?.trail; trail; trail = trail.previous) groups.push(trail.events);
  return groups.reverse();
}
