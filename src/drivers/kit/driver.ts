import type { AgentPatterns, TeamOptions } from '../../session/options.ts';
import type { Session } from '../../session/session.ts';
import type { TeamReading } from '../../trace/graph.ts';
import type { Conversation, RunInput } from './prompt.ts';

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

/**
 * One kind of team. This part is in the root entry, so it only looks at objects and imports no framework.
 * `load` gives the part that runs a team.
 */
export interface Driver<Team = unknown> {
  /** Such as "a graph", for messages. Only a team of the same kind can continue a run. */
  kind: string;
  /** The team is the app's own code, which shows no agents and may import any framework once it runs. */
  isOpaque?: boolean;
  matches(value: unknown): value is Team;
  /** Says what is wrong with a value that is nearly such a team. */
  explainMistake?(value: unknown): string | undefined;
  describe(team: Team): TeamReading;
  /** Whether the framework threw this because its step cap was reached. */
  isCapError?(error: Error): boolean;
  load(): Promise<{ runtime: Runtime<Team, RunInput> }>;
}

/** Runs teams of one kind, and translates what their framework does for the session's recorders. */
export interface Runtime<Team = unknown, Input = Conversation> {
  /** Such a runtime also takes `null` as its input, to resume the run in `history`. */
  canApprove?: boolean;
  /** Whether it takes `{ state }` as its input. */
  hasState?: boolean;
  canSwarm?: boolean;
  /** Whether the team takes `systemInput` in place of a prompt. */
  takesAnyInput?: boolean;
  canStream(team: Team): boolean;
  /** Every run installs the hooks of all drivers, since any team may call an agent of any framework. */
  hooks?: Hooks;
  /** Gives a way to run the team by its public API, where the installed release is too old for this driver. */
  withoutDriver?(
    team: Team,
    mode: TeamOptions['mode'],
    input: RunInput,
  ): Promise<RequestsOnly | undefined> | RequestsOnly | undefined;
  /** Checks the team, before the run's clock starts. */
  prepare?(team: Team): Promise<void> | void;
  start(team: Team, prompt: Input, session: Session, readResult: ResultReader): Promise<Outcome>;
  /** Reads this framework's own result, where the app's code returns one. */
  readResult?(value: unknown, session: Session): Promise<Outcome> | Outcome | undefined;
  /** The same for the chunks of a stream that holds no plain text. */
  readChunks?(chunks: unknown[], session: Session): Outcome | undefined;
  /** Whether the framework throws this in place of the error that ended an agent. */
  hidesCause?(error: Error): boolean;
}

/** A team that is run as a function, and traced from its requests. */
export interface RequestsOnly {
  team(prompt: Conversation, options: { context: object; signal: AbortSignal }): unknown;
  /** The names that the team's own agents have, unless the test gives `agents`. */
  agents?: AgentPatterns;
  /** Stands for an input that a function cannot take, and that `team` holds already. */
  prompt?: string;
  /** From `PrivateApi.requestsOnly`. */
  reason: string;
}

export interface Hooks {
  /** `isOpaque` is that of the team's driver. Gives no promise where there is nothing to wait for, which keeps runs cheap. */
  install(isOpaque: boolean): Promise<void> | undefined;
  /** Hooks what the app has loaded since `install`, just before the team starts. */
  catchUp?(): void;
  /** Throws if the framework was loaded too late for its hooks, since its agents would be missing from the trace. */
  checkInstalled?(): void;
}

/** Drains a result or stream of any framework. Gives `undefined` for any other value. */
type ResultReader = (value: unknown) => Promise<Outcome | undefined>;
