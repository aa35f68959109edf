import { fork, isBefore, type Place } from '../../src/trace/order.ts';

/**
 * A point in a run: just after `place` began, or after all of it ended. Whatever a group was paired with, what may
 * follow it is what follows one such point. So a search needs to keep only the earliest points, never the pairings.
 */
export interface Cut {
  place: Place;
  side: 'start' | 'end';
  /** The events paired on the way here. */
  trail?: { events: number[]; previous: Cut['trail'] };
}

/** The point just after an event. One that is not among the `parents` is over at once, so a turn's calls share a point. */
export function cutAfter(place: Place, parents: Set<Place>): Cut {
  return { place, side: parents.has(place) ? 'start' : 'end' };
}

/** The points at which a group can be complete, if it is paired with some of the events at `places`. */
export function cutsAround(places: Place[], parents: Set<Place>): Cut[] {
  const starts = places.filter((place) => parents.has(place)).map((place): Cut => ({ place, side: 'start' }));
  const ends = [...withAncestors(places)].map((place): Cut => ({ place, side: 'end' }));
  return [...middlesFirst(ends), ...middlesFirst(starts)];
}

export function follows(cut: Cut, place: Place): boolean {
  if (cut.side === 'start') return isBefore(cut.place, place);
  const [cutSide, other] = fork(cut.place, place);
  return cutSide !== other && cutSide.end < other.start;
}

/** Whether all that follows the cut also follows an event at `place`. */
export function covers(cut: Cut, place: Place): boolean {
  const [cutSide, other] = fork(cut.place, place);
  if (cutSide === other) return cut.side === 'end' || place.depth <= cut.place.depth;
  return cut.side === 'end' && cutSide === cut.place ? other.end <= cutSide.end : other.end < cutSide.start;
}

/** Whether all that follows `late` also follows `early`. */
export function isNoLater(early: Cut, late: Cut): boolean {
  if (early.side === 'start') return covers(late, early.place);
  const [left, right] = fork(early.place, late.place);
  return left === right ? late.side === 'end' && late.place.depth <= early.place.depth : covers(late, early.place);
}

export function withAncestors(places: Place[]): Set<Place> {
  const all = new Set<Place>();
  for (const place of places) {
    for (let outer: Place | undefined = place; outer && !all.has(outer); outer = outer.parent) all.add(outer);
  }
  return all;
}

/** The items in the order of a binary search: the middle one, then the middle of each half, and so on. */
function middlesFirst<Item>(items: Item[]): Item[] {
  const ordered: Item[] = [];
  const ranges: [number, number][] = [[0, items.length]];
  for (const [start, end] of ranges) {
    if (start === end) continue;
    const middle = (start + end) >> 1;
    ordered.push(items[middle] as Item);
    ranges.push([start, middle], [middle + 1, end]);
  }
  return ordered;
}
