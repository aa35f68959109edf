import { bans } from './ban.ts';
import { guardEscapes } from './escape-guard.ts';
import { interceptFetch } from './intercept-fetch.ts';

/**
 * Refuses every model request in the process that no script or cassette answers, in a run or outside one, unless it is
 * being recorded. Returns a function that lifts the ban.
 *
 * @example
 * // vitest.setup.ts
 * forbidRealModels();
 */
export function forbidRealModels(): () => void {
  const ban = {};
  bans.add(ban);
  interceptFetch();
  guardEscapes();
  return () => void bans.delete(ban);
}
