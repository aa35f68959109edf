// The parts of the AI SDK that we rely on, by shape, so that no version of it is needed to build or load this package.

export interface Part {
  type: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  output?: unknown;
  error?: unknown;
  invalid?: boolean;
  providerExecuted?: boolean;
}

export interface CallPart extends Part {
  toolCallId: string;
  toolName: string;
}

export interface ModelMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string | Part[];
}

export type Instructions = string | ModelMessage | ModelMessage[] | undefined;

export interface Tool {
  type?: string;
  description?: string;
  execute?: (input: unknown, options: ToolOptions) => unknown;
}

export interface ToolOptions {
  toolCallId: string;
  messages: object;
  experimental_context?: unknown;
}

export type ToolSet = Record<string, Tool | undefined>;

export interface OutputSpec {
  name?: string;
  responseFormat: PromiseLike<unknown>;
  parseCompleteOutput(result: { text: string }, context: object): Promise<unknown>;
}

export interface StartEvent {
  system?: Instructions;
  prompt?: string | ModelMessage[];
  messages?: ModelMessage[];
  tools?: ToolSet;
  activeTools?: string[];
  output?: OutputSpec;
  functionId?: string;
}

export interface ToolStartEvent {
  toolCall: CallPart;
  messages: object;
}

export interface Usage {
  inputTokens?: number | { total?: number };
  outputTokens?: number | { total?: number };
}

export interface StepResult {
  content: Part[];
  text: string;
  finishReason: string;
  usage: Usage;
}

export interface ModelOptions {
  tools?: { name: string }[];
  abortSignal?: AbortSignal;
}

export interface StreamPart {
  type: string;
  error?: unknown;
  usage?: Usage;
  [field: string]: unknown;
}

export interface Model {
  specificationVersion?: string;
}
