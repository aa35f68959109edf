import type { SimulatedUser } from '../conversation/options.ts';
import type { RunOptions } from '../run/options.ts';
import type { Run } from '../run/result.ts';
import type { Prompt } from '../trace/types.ts';
import type { Scenario, ScenarioCase, ScenarioOptions } from './types.ts';

export type Helpers = Pick<ScenarioOptions, 'judge' | 'evaluators'>;

/** One thing that a case asks of its run. */
export interface Check {
  /** `file:line`. */
  place: string;
  /** It is about the answer, which a run that did not complete lacks. */
  needsAnswer?: boolean;
  /** It is about this turn of a conversation, counted from 0. */
  turn?: number;
  /** Throws if the options lack something that the check needs. Asked before any model is. */
  needs?(helpers: Helpers): void;
  /** Why it failed, or `undefined`. */
  failure(run: Run, helpers: Helpers): Promise<string | undefined> | string | undefined;
}

/** It has either `prompts` or a simulated `user`. */
export interface CaseConversation {
  prompts?: Prompt[];
  user?: Pick<SimulatedUser, 'goal' | 'persona'> | undefined;
  maxTurns: number | undefined;
  checks: Check[];
}

export interface LoadedCase extends ScenarioCase {
  place: string;
  options: Pick<RunOptions, 'script' | 'cassette' | 'context' | 'timeout' | 'prices'>;
  conversation: CaseConversation | undefined;
  checks: Check[];
  retries: number;
  trials?: { count: number; concurrency?: number; rate: number; confidence?: number };
}

export interface LoadedScenario extends Scenario {
  cases: LoadedCase[];
}
