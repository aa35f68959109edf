import type { Activation, Branch, CallSpan } from '../trace/types.ts';

/** Adds work to an activation at one tick, which makes all of it parallel. */
export function insertAt({ work }: Activation, tick: number, items: (CallSpan | Branch)[]): void {
  work.push(...items.map((item) => Object.assign(item, { start: tick, end: tick })));
  work.sort((a, b) => a.start - b.start);
}
