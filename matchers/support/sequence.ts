import { fork, isBefore, type Place } from '../../src/trace/order.ts';
import { pairUp } from './pairing.ts';

/** One expected event. Events are known here by their index in a list where none is before an earlier one. */
export interface Wanted {
  /** Every event that could fit, ascending. */
  candidates: readonly number[];
  fits(event: number): boolean;
}

/**
 * A point in a run: just after `place` began, or after all of it ended. Whatever a group was paired with, what may
 * follow it is what follows one such point. So a search needs to keep only the earliest points, never the pairings.
 */
interface Cut {
  place: Place;
  side: 'start' | 'end';
  /** The events paired on the way here. */
  trail: { events: number[]; previous: Cut['trail'] } | undefined;
}

export interface Progress {
  /** How many groups could be paired in order. */
  groups: number;
  /** The events of one way to pair them, group by group. */
  paired: number[][];
}

/** Pairs each group with events that all come after all those of the group before it. */
export function followInOrder(groups: Wanted[][], places: readonly Place[]): Progress {
  let cuts: (Cut | undefined)[] = [undefined];
  for (const [index, group] of groups.entries()) {
    const next: Cut[] = [];
    for (const from of cuts) advance(from, group, places, index === groups.length - 1, next);
    if (next.length === 0) return { groups: index, paired: trailOf(cuts[0]) };
    cuts = next;
  }
  return { groups: groups.length, paired: trailOf(cuts[0]) };
}

/** Adds to `found` the earliest points by which `group` can be complete. */
function advance(
  from: Cut | undefined,
  group: Wanted[],
  places: readonly Place[],
  isLast: boolean,
  found: Cut[],
): void {
  const placeOf = (event: number): Place => places[event] as Place;
  const isOpen = (event: number): boolean => !from || follows(from, placeOf(event));
  const isNew = (cut: Cut): boolean => !found.some((other) => isNoLater(other, cut));
  const keep = (cut: Cut, events: number[]): void => {
    found.splice(0, found.length, ...found.filter((other) => !isNoLater(cut, other)), {
      ...cut,
      trail: { events, previous: from?.trail },
    });
  };

  const [only] = group;
  if (only && group.length === 1) {
    for (const event of only.candidates) {
      const cut: Cut = { place: placeOf(event), side: 'start', trail: undefined };
      if (isOpen(event) && isNew(cut) && only.fits(event)) keep(cut, [event]);
    }
    return;
  }

  const pair = (cut?: Cut): number[] | undefined => {
    const fits = (wanted: Wanted, event: number): boolean =>
      isOpen(event) && (!cut || covers(cut, placeOf(event))) && wanted.fits(event);
    const { owners, unpaired } = pairUp(group, (wanted) => wanted.candidates, fits);
    return unpaired.length === 0 ? [...owners.keys()] : undefined;
  };
  const any = pair();
  if (!any) return;
  if (isLast) {
    keep({ place: placeOf(any[0] as number), side: 'end', trail: undefined }, any);
    return;
  }
  const eligible = [
    ...new Set(group.flatMap((wanted) => wanted.candidates.filter((event) => isOpen(event) && wanted.fits(event)))),
  ];
  for (const cut of cutsAround(eligible.sort((a, b) => a - b).map(placeOf))) {
    const events = isNew(cut) && pair(cut);
    if (events) keep(cut, events);
  }
}

function* cutsAround(places: Place[]): Generator<Cut> {
  const ends = new Set<Place>();
  for (const place of places) {
    yield { place, side: 'start', trail: undefined };
    for (let outer: Place | undefined = place; outer && !ends.has(outer); outer = outer.parent) ends.add(outer);
  }
  for (const place of ends) yield { place, side: 'end', trail: undefined };
}

function follows(cut: Cut, place: Place): boolean {
  if (cut.side === 'start') return isBefore(cut.place, place);
  const [own, other] = fork(cut.place, place);
  return own !== other && own.end < other.start;
}

/** Whether all that follows the cut also follows an event at `place`. */
function covers(cut: Cut, place: Place): boolean {
  const [own, other] = fork(cut.place, place);
  if (own === other) return cut.side === 'end' || place.depth <= cut.place.depth;
  return cut.side === 'end' && own === cut.place ? other.end <= own.end : other.end < own.start;
}

/** Whether all that follows `late` also follows `early`. */
function isNoLater(early: Cut, late: Cut): boolean {
  if (early.side === 'start') return covers(late, early.place);
  const [own, other] = fork(early.place, late.place);
  return own === other ? late.side === 'end' && late.place.depth <= early.place.depth : covers(late, early.place);
}

function trailOf(cut: Cut | undefined): number[][] {
  const groups: number[][] = [];
  for (let trail = cut?.trail; trail; trail = trail.previous) groups.push(trail.events);
  return groups.reverse();
}
