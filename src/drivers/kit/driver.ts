import type { Session } from '../../session/session.ts';
import type { Prompt } from '../../trace/types.ts';

/** What a team gave back. */
export interface Outcome {
  text: string;
  output?: unknown;
  /** The framework's or system's own result. */
  response?: unknown;
  /** For an ending that the agents' spans do not show. */
  status?: 'step-limit' | 'interrupted';
  /** What the same driver needs to continue the conversation. */
  history?: unknown;
}

export type Start = (prompt: Prompt, session: Session) => Promise<Outcome>;

/** Runs one team, and reports what happens to the session's recorder. */
export interface Driver {
  /** Such as "a graph", for messages. Only a team of the same kind can continue a run. */
  kind: string;
  canStream: boolean;
  canApprove?: boolean;
  canSwarm?: boolean;
  /** Whether the team takes `systemInput` in place of a prompt. */
  takesAnyInput?: boolean;
  /** Loads and hooks the framework. */
  prepare(): Promise<Start>;
}
