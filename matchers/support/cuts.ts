import { fork, isBefore, type Place } from '../../src/trace/order.ts';

/**
 * A point in a run: just after `place` began, or after all of it ended. Whatever a group was paired with, what may
 * follow it is what follows one such point. So a search needs to keep only the earliest points, never the pairings.
 */
export interface Cut {
  place: Place;
  side: 'start' | 'end';
  /** The events paired on the way here. */
  trail: { events: number[]; previous: Cut['trail'] } | undefined;
}

/** The points of a run at which a group can be complete. */
export class Points {
  readonly #places: readonly Place[];
  /** The places that have an event within them. */
  readonly #outer: Set<Place>;

  constructor(places: readonly Place[]) {
    this.#places = places;
    this.#outer = withAncestors(places.flatMap(({ parent }) => parent ?? []));
  }

  placeOf(event: number): Place {
    return this.#places[event] as Place;
  }

  /** An event with nothing within it is over at once, so the calls of one turn all share one point. */
  after(event: number): Cut {
    const place = this.placeOf(event);
    return { place, side: this.#outer.has(place) ? 'start' : 'end', trail: undefined };
  }

  around(events: number[]): Cut[] {
    const starts = events.map((event) => this.after(event)).filter(({ side }) => side === 'start');
    const ends = [...withAncestors(events.map((event) => this.placeOf(event)))];
    return [
      ...middlesFirst(ends).map((place): Cut => ({ place, side: 'end', trail: undefined })),
      ...middlesFirst(starts),
    ];
  }
}

export function follows(cut: Cut, place: Place): boolean {
  if (cut.side === 'start') return isBefore(cut.place, place);
  const [own, other] = fork(cut.place, place);
  return own !== other && own.end < other.start;
}

/** Whether all that follows the cut also follows an event at `place`. */
export function covers(cut: Cut, place: Place): boolean {
  const [own, other] = fork(cut.place, place);
  if (own === other) return cut.side === 'end' || place.depth <= cut.place.depth;
  return cut.side === 'end' && own === cut.place ? other.end <= own.end : other.end < own.start;
}

/** Whether all that follows `late` also follows `early`. */
export function isNoLater(early: Cut, late: Cut): boolean {
  if (early.side === 'start') return covers(late, early.place);
  const [own, other] = fork(early.place, late.place);
  return own === other ? late.side === 'end' && late.place.depth <= early.place.depth : covers(late, early.place);
}

function withAncestors(places: Place[]): Set<Place> {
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
