import type { RunOptions } from '../run/options.ts';
import type { Run } from '../run/result.ts';
import type { ScenarioCase, ScenarioOptions } from './types.ts';

export type Helpers = Pick<ScenarioOptions, 'judge' | 'evaluators'>;

/** One thing that a case asks of its run. */
export interface Check {
  /** `file:line`. */
  place: string;
  /** It is about the answer, which a run that did not complete lacks. */
  needsAnswer?: boolean;
  /** Throws if the options lack something that the check needs. Asked before any model is. */
  needs?(helpers: Helpers): void;
  /** Why it failed, or `undefined`. */
  failure(run: Run, helpers: Helpers): Promise<string | undefined> | string | undefined;
}

export interface LoadedCase extends ScenarioCase {
  place: string;
  options: Pick<RunOptions, 'script' | 'cassette' | 'context' | 'timeout'>;
  checks: Check[];
  retries: number;
  trials?: { count: number; concurrency?: number; rate: number; confidence?: number };
}
