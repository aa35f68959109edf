import type { ChildProcess } from 'node:child_process';
import type { Session } from '../session/session.ts';
import { shared } from '../support/shared.ts';

/** The processes that were started outside any run. Only those on Node.js have a guard. */
const running = shared('outside-processes', () => new Set<ChildProcess>());

export function onOutsideRun(child: ChildProcess): void {
  running.add(child);
  child.once('close', () => running.delete(child));
}

/** A run's request may go to a server in a process without the guard, whose models we would not see. */
export function noteRequestToChild({ recorder }: Session): void {
  if (running.size > 0) recorder.noteChild();
}
