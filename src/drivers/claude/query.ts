// What the driver's parts all need to know of a query and its process.
import type { Session } from '../../session/session.ts';
import { shared } from '../../support/shared.ts';
import { at } from '../../trace/values.ts';

/** The runs that have talked to a Claude Code in a process of our own. */
export const localRuns: WeakSet<Session> = shared('claude-local-runs', () => new WeakSet<Session>());

/** How many processes the driver has started. */
export const launches: { count: number } = shared('claude-launches', () => ({ count: 0 }));

/** Whether this is what `query()` returns. */
export function isQuery(value: unknown): value is AsyncIterable<unknown> {
  return ['next', 'interrupt', 'setPermissionMode'].every((method) => typeof at(value, method) === 'function');
}

/** The value of a flag, which follows it after a space or an equals sign. */
export function optionIn(args: string[], flag: string): string | undefined {
  const words = args.flatMap((arg) => (arg.startsWith('--') ? arg.split(/=(.*)/s, 2) : arg));
  return words.includes(flag) ? words[words.indexOf(flag) + 1] : undefined;
}
