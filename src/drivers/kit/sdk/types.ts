// The AI SDK's models, messages and tools, by shape. Other frameworks build on these too.

export interface Part {
  type: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  output?: unknown;
  /** A file's content. */
  data?: unknown;
  error?: unknown;
  invalid?: boolean;
  preliminary?: boolean;
  providerExecuted?: boolean;
  providerOptions?: unknown;
  approvalId?: string;
  approved?: boolean;
  /** Why an approval was denied. */
  reason?: string;
  /** The call that an approval is about. */
  toolCall?: { toolCallId: string };
}

export interface ModelMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string | Part[];
  providerOptions?: unknown;
}

export type Instructions = string | ModelMessage | ModelMessage[] | undefined;

export interface Tool {
  type?: string;
  description?: string;
  contextSchema?: unknown;
  /** A provider's tool's kind and settings. Only ai 7 says who runs it. */
  id?: string;
  args?: Record<string, unknown>;
  isProviderExecuted?: boolean;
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
  responseFormat?: PromiseLike<unknown>;
  parseCompleteOutput?(result: { text: string }, context: object): Promise<unknown>;
}

export type StopCondition = (state: { steps: StepResult[] }) => boolean | PromiseLike<boolean>;

export interface StartEvent {
  /** Only in ai 7, which also calls `system` `instructions`, and leaves `stopWhen` out. */
  operationId?: string;
  instructions?: Instructions;
  stopWhen?: StopCondition | StopCondition[];
  system?: Instructions;
  prompt?: string | ModelMessage[];
  messages?: ModelMessage[];
  tools?: ToolSet;
  activeTools?: string[];
  toolChoice?: string | { type: string };
  providerOptions?: object;
  /** In ai 7, the messages as the model gets them. */
  promptMessages?: ModelMessage[];
  output?: OutputSpec;
  functionId?: string;
  /** ai 7 has the two fields of `model` on the event itself. */
  model?: { provider: string; modelId: string };
  modelId?: string;
  provider?: string;
}

export interface Usage {
  inputTokens?: number | { total?: number };
  outputTokens?: number | { total?: number };
  totalTokens?: number;
}

export interface StepResult {
  content: Part[];
  text: string;
  finishReason: string;
  usage: Usage;
}

export interface ModelOptions {
  tools?: { name: string }[];
  prompt?: ModelMessage[];
  toolChoice?: { type: string };
  providerOptions?: object;
  abortSignal?: AbortSignal;
}

export interface StreamPart {
  type: string;
  error?: unknown;
  usage?: Usage;
  [field: string]: unknown;
}

/** What `doGenerate` or `doStream` gives. */
export interface ModelResult {
  usage?: Usage;
  stream?: ReadableStream<StreamPart>;
  [field: string]: unknown;
}

export interface Model {
  specificationVersion?: string;
  provider: string;
  modelId: string;
  supportedUrls: unknown;
  doGenerate(options: ModelOptions): unknown;
  doStream(options: ModelOptions): unknown;
}
