/** Where something stands in a run. Among siblings, one is earlier only if it ended before the other started. */
export interface Place {
  parent: Place | undefined;
  depth: number;
  start: number;
  end: number;
}

type Interval = Pick<Place, 'start' | 'end'>;

export function placeIn(parent: Place | undefined, start: number, end: number = start): Place {
  return { parent, depth: parent ? parent.depth + 1 : 0, start, end };
}

/** The ancestors of `a` and `b` that are siblings. They are one place where `a` or `b` contains the other. */
export function fork(a: Place, b: Place): [Place, Place] {
  let left = a;
  let right = b;
  while (left.parent && left.depth > right.depth) left = left.parent;
  while (right.parent && right.depth > left.depth) right = right.parent;
  while (left.parent && right.parent && left.parent !== right.parent) {
    left = left.parent;
    right = right.parent;
  }
  return [left, right];
}

/** A place comes before what it contains. For parallel places this is false both ways. */
export function isBefore(a: Place, b: Place): boolean {
  const [left, right] = fork(a, b);
  return left === right ? a.depth < b.depth : left.end < right.start;
}

/** Of `spans`, those that ended before `tick` and that no other such span followed. */
export function lastToEnd<Item extends Interval & { isInterlude?: true }>(
  spans: readonly Item[],
  tick: number = Infinity,
): Item[] {
  const all = spans.filter((span) => span.end < tick);
  const isEnclosed = ({ start, end }: Item): boolean => all.some((other) => other.start < start && other.end > end);
  const ended = all.filter((span) => !(span.isInterlude && isEnclosed(span)));
  const latestStart = ended.reduce((latest, span) => Math.max(latest, span.start), -Infinity);
  return ended.filter((span) => span.end >= latestStart);
}

/** Splits spans that are sorted by start into groups, each of which ended before the next began. */
export function overlapping<Item extends Interval>(spans: readonly Item[]): Item[][] {
  const groups: Item[][] = [];
  let end = -Infinity;
  for (const span of spans) {
    if (span.start > end) groups.push([]);
    groups.at(-1)?.push(span);
    end = Math.max(end, span.end);
  }
  return groups;
}
