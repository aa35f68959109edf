import type { RealTools, Stubs } from '../script/stubs.ts';
import type { ToolStub } from '../script/types.ts';
import type { ApprovalRequest } from '../trace/approvals.ts';
import type { Recorder } from './recorder.ts';
import type { Replayer } from './replayer.ts';
import type { ReplySource } from './reply-source.ts';

export const DEFAULT_TIMEOUT_MS = 300_000;

/** A model call that has no name of its own, as a function in `agents` gets it. */
export interface AgentCall {
  instructions: string;
  /** The latest user text. */
  input: string;
  /** The names of the tools on offer. */
  tools: string[];
  model: string | undefined;
}

/** For each agent, what its model calls are known by: a part of their instructions, a RegExp for those, or a test. */
export type AgentPatterns = Readonly<Record<string, string | RegExp | ((call: AgentCall) => boolean)>>;

/** What `approve` may answer: yes, no, yes with another input, no with a reason, or a value for `interrupt()` to return. */
export type Decision = boolean | { input: unknown } | { deny: string } | { resume: unknown };

/** What a session and its drivers need to know of a run. The first group is `run()`'s options of the same names. */
export interface SessionOptions {
  context?: unknown;
  mode?: 'generate' | 'stream' | 'swarm';
  transport?: 'memory' | 'http';
  tools?: Readonly<Record<string, ToolStub>>;
  timeout?: number;
  signal?: AbortSignal;
  verbose?: boolean;
  approve?(call: ApprovalRequest): Decision | Promise<Decision>;
  realTools?: RealTools;
  agents?: AgentPatterns;

  /** Answers for every model. */
  replies?: ReplySource;
  replayer?: Replayer;
  /** Whether any framework threw this because its step cap was reached. */
  isCapError?(error: unknown): boolean;
  /** What the driver kept of the run that this one continues. */
  history?: unknown;
  /** What that run waits for, if this one resumes it. */
  interrupts?: ApprovalRequest[];
  /** The stubs of that run, if this one resumes it. */
  earlierStubs?: Stubs;
  /** The recorder of the turn before, where the turns of a conversation are to make one trace. */
  earlierTurn?: Recorder;
  /** The team's name in the trace. */
  name?: string;
  /** Gets the text of the top-level agents as it streams. */
  onText?(chunk: string): void;
  /** Replaces what a plain system would get as its `input`. */
  systemInput?: object;
}
