import type { CallRecorder } from '../../session/call-recorder.ts';
import type { Session } from '../../session/session.ts';
import { shared } from '../../support/shared.ts';
import type { StepAgent } from './model-call.ts';
import type { StartEvent, Tool } from './types.ts';

/** The driver of a framework that is built on the AI SDK puts its extension here. */
export const extensions = shared('ai-sdk-extension', (): { current?: Extension } => ({}));

/** What a framework that is built on the AI SDK adds to its calls. */
export interface Extension {
  /** Resolves once `agentAt` can answer for this call, or is `undefined` if it already can. */
  load(event: StartEvent): Promise<void> | undefined;
  /** The agent that the start of a call or of a step shows, if it shows one. */
  agentAt(event: StartEvent, session: Session, previous: StepAgent | undefined): StepAgent | undefined;
  /** Throws if a step that showed no agent is nevertheless this framework's. */
  checkUnclaimed(event: StartEvent, parent: CallRecorder | undefined): void;
  /** Whether this call only asks a model to repair a tool call's input. */
  isRepair(event: StartEvent): boolean;
  /** Whether the framework made this tool to run a sub-agent. */
  isWrapper(tool: Tool | undefined): boolean;
  taskOf(wrapperInput: unknown): string | undefined;
  /** The error that a tool's result stands for, where the framework turned one into a result. */
  failureIn(output: unknown, call: CallRecorder): { error: unknown } | undefined;
}
