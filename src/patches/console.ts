// Patches `log`, `error`, `warn` and `dir` of `console`, while a run of @deepagents/agent is at work. That framework
// prints debug lines that no setting turns off, and shows a sub-agent's error only by logging it.
import { setImmediate } from 'node:timers';
import type { Session } from '../session/session.ts';
import { type Interceptor, intercept, release } from '../support/intercept.ts';
import { shared } from '../support/shared.ts';

const METHODS = ['log', 'error', 'warn', 'dir'];

const sessions = shared('console-sessions', () => new Set<Session>());

/** Sends the console's calls through `filter`, until no session that asked for that is at work. */
export function patchConsole(session: Session, filter: (method: string) => Interceptor): void {
  if (sessions.has(session)) return;
  sessions.add(session);
  for (const method of METHODS) intercept(console, method, filter(method));
  const restore = (): void => {
    sessions.delete(session);
    if (sessions.size === 0) for (const method of METHODS) release(console, method);
  };
  // The work of a run that was cut off may never end. The framework logs the abort itself at once.
  const restoreSoon = (): void => void setImmediate(restore);
  session.afterWork.push(restore);
  if (session.hasEnded && session.signal.aborted) restoreSoon();
  else session.afterCutOff.push(restoreSoon);
}
