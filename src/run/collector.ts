import type { Session } from '../session/session.ts';
import { shared } from '../support/shared.ts';
import type { Trace } from '../trace/types.ts';

/** A run, or a turn of a conversation, that has not ended. */
export interface OpenRun {
  team: unknown;
  session: Session;
  /** Adds to a sealed trace what its session does not know, such as the prompt and its secrets. */
  annotate(trace: Trace): void;
}

/** A conversation that waits for its user. */
export interface OpenConversation extends Pick<OpenRun, 'team'> {
  turns: Trace[];
  context: object;
}

interface Collector {
  /** Called as a run starts. What it gives receives the finished run. */
  begin?(team: unknown): (trace: Trace, context: object) => void;
  /** Called for each session, in case its test ends first. What it gives receives the session's trace. */
  watch?(run: OpenRun): (trace: Trace) => void;
  /** The same between two turns. What it gives is called once the user has spoken. */
  watchUser?(conversation: OpenConversation): () => void;
  /** Called with the last run of a trial that failed. */
  failTrial?(trace: Trace): void;
}

/** Receives runs for the reporters. A runner's entry fills it, and only if a reporter wants the runs. */
export const collector: Collector = shared('collector', () => ({}));

export type Collect = ReturnType<NonNullable<Collector['begin']>>;
