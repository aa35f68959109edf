import { types } from 'node:util';
import { memoized } from '../../src/support/memoized.ts';
import { isData } from './compare.ts';
import type { ExpectedEvent } from './expected-events.ts';

/** Replaces each entry of a trajectory by the first that was written the same, so that a search treats them as one. */
export function mergeAlike(groups: ExpectedEvent[][]): ExpectedEvent[][] {
  let ids = 0;
  const idOf = memoized((_value: unknown) => ids++);
  /** Plain data counts by its content. Anything else may have hidden state, and counts by its identity. */
  const signatureOf = (value: unknown, seen: Set<unknown>): unknown => {
    if (types.isRegExp(value) || Object.is(value, -0)) return String(value);
    if (!isData(value) || seen.has(value)) return idOf(value);
    seen.add(value);
    return [
      Array.isArray(value) && value.length,
      Object.entries(value).map(([key, item]) => [key, signatureOf(item, seen)]),
    ];
  };
  const firsts = new Map<string, ExpectedEvent>();
  const firstLike = (entry: ExpectedEvent): ExpectedEvent => {
    if (entry.candidates.length < 2) return entry;
    const key = JSON.stringify(signatureOf(entry.given, new Set()));
    if (!firsts.has(key)) firsts.set(key, entry);
    return firsts.get(key) as ExpectedEvent;
  };
  return groups.map((group) => group.map(firstLike));
}
