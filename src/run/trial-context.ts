import { AsyncLocalStorage } from 'node:async_hooks';
import { shared } from '../support/shared.ts';
import type { Trace } from '../trace/types.ts';

/** One trial of a `trials()` batch, a scenario case or a judge's run. Each has its own recording in a cassette. */
export interface TrialContext {
  trial: number;
  /** Tells apart those that share a cassette without being trials of one test: scenario cases, and judges. */
  part?: string;
  /** A run of a judge or of a simulated user, which is no run of the team. */
  isJudge?: true;
  lastTrace?: Trace;
  /** What `run()` rejected with, since `.resolves` puts an error of its own in its place. */
  misuse?: Error;
  /** How many judges are at work. */
  judging?: number;
}

export const trialContexts = shared('trial-contexts', () => new AsyncLocalStorage<TrialContext>());

/** Runs a judge or a simulated user. Under `name` it has its own part of a cassette, and so can share the team's file. */
export function asJudge<Result>(name: string, work: () => Result): Result {
  const { trial = 0, part } = trialContexts.getStore() ?? {};
  return trialContexts.run({ trial, part: part ? `${part}, ${name}` : name, isJudge: true }, work);
}
