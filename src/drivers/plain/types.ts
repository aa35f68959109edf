import type { Message } from '../../trace/types.ts';

/** What a plain system is asked. `task`, `query` and `input` are each the last user text. */
export interface SystemInput {
  task: string;
  query: string;
  input: string;
  messages?: Message[];
  context?: { systemPrompt?: string; [key: string]: unknown };
}

/** How a plain system tells a run what it does. */
export interface SystemCallbacks {
  onAgentStart(agent: string, input?: unknown): void;
  onAgentEnd(agent: string, output?: unknown): void;
  onToolUse(agent: string, tool: string, input?: unknown): void;
  onMessage(from: string, to: string, message: unknown): void;
  onError(agent: string, error: unknown): void;
}

/** A plain system's second argument. */
export interface SystemConfig {
  timeout: number;
  signal: AbortSignal;
  callbacks: SystemCallbacks;
}

/** A run calls the first of these that the system has. */
export const PLAIN_METHODS = ['invoke', 'run', 'execute', 'stream'] as const;

export type PlainSystem = Partial<
  Record<(typeof PLAIN_METHODS)[number], (input: object, config: SystemConfig) => unknown>
>;
