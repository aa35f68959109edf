// The parts of @openai/agents that we rely on, by shape.

export interface Agent {
  name: string;
  model?: unknown;
  tools: Tool[];
  handoffs: (Agent | Handoff)[];
  modelSettings?: ModelSettings;
  mcpServers?: object[];
  inputGuardrails: object[];
  outputGuardrails: object[];
  processFinalOutput(output: string): unknown;
}

export interface Handoff {
  toolName: string;
  agentName: string;
  agent: Agent;
}

export type Invoke = (context: { context: unknown }, input: string, details: ToolDetails) => Promise<unknown>;

export interface Tool {
  type: string;
  name: string;
  parameters?: object;
  invoke?: Invoke;
  /** Only `asTool()` adds this. */
  on?: unknown;
  needsApproval?: object;
  inputGuardrails?: object[];
  outputGuardrails?: object[];
  /** The implementation of a shell, patch or computer tool. */
  shell?: object;
  editor?: object;
  computer?: object;
  environment?: { type?: string };
  providerData?: {
    type?: string;
    server_label?: string;
    allowed_tools?: ToolFilter;
    require_approval?: string | { never?: ToolFilter };
  };
}

export type ToolFilter = string[] | { tool_names?: string[] };

export interface ToolDetails {
  toolCall?: Item;
  signal?: AbortSignal;
  [callback: symbol]: ((input: unknown) => void) | undefined;
}

/** An entry of a model's input or output. */
export interface Item {
  type?: string;
  id?: string;
  callId?: string;
  role?: 'system' | 'user' | 'assistant';
  name?: string;
  namespace?: string;
  status?: string;
  content?: string | { type: string; text?: string; refusal?: string }[];
  arguments?: unknown;
  action?: unknown;
  actions?: unknown[];
  operation?: unknown;
  code?: string;
  output?: unknown;
  tools?: unknown[];
  /** The fields of the provider's own item that the framework has no place for. */
  providerData?: {
    [field: string]: unknown;
    type?: string;
    id?: string;
    call_id?: string;
    approval_request_id?: string;
    name?: string;
    status?: string;
    tools?: { name: string }[];
  };
}

/** A provider's own reply, or a chunk of one. */
export interface RawReply {
  choices?: { finish_reason?: string }[];
  incomplete_details?: { reason?: string };
  finishReason?: string | { unified?: string };
  usage?: { input_tokens?: number; output_tokens?: number; total_tokens?: number };
}

export interface SpanData extends Pick<RawReply, 'usage'> {
  type: string;
  name?: string;
}

export interface ModelSettings {
  toolChoice?: string;
  timeoutMs?: number;
  providerData?: { extraBody?: object; extra_body?: object };
  retry?: object;
}

export interface ModelRequest {
  systemInstructions?: string;
  input: string | Item[];
  tools: Tool[];
  handoffs: { toolName: string }[];
  modelSettings?: ModelSettings;
  prompt?: object;
  conversationId?: string;
  previousResponseId?: string;
  signal?: AbortSignal;
}

export interface ModelResponse {
  /** A streamed reply has the first, and a whole one the second. */
  id?: string;
  responseId?: string;
  output: Item[];
  usage?: { inputTokens?: number; outputTokens?: number; totalTokens?: number };
  providerData?: RawReply;
}

export interface StreamEvent {
  type: string;
  delta?: string;
  response?: ModelResponse;
  event?: RawReply;
}

export interface Approval {
  name?: string;
  agent: Agent;
  rawItem: Item;
}

export interface RunState {
  _currentAgent?: Agent;
  getInterruptions(): Approval[];
  approve(request: Approval): void;
  reject(request: Approval, options?: { message: string }): void;
}

export interface RunResult {
  state: RunState;
  runContext: { context: unknown };
  interruptions: Approval[];
  history: Item[];
  lastAgent: Agent;
  finalOutput: unknown;
  rawResponses: unknown[];
  cancelled?: boolean;
  /** These two only in a streamed result. */
  completed?: Promise<void>;
  toTextStream?(): AsyncIterable<string>;
}

export interface RunOptions {
  errorHandlers?: Record<string, ((failure: { error: unknown }) => unknown) | undefined>;
}

export interface Runner {
  config: { model?: unknown; modelSettings?: ModelSettings; modelProvider: object };
  inputGuardrailDefs?: object[];
  outputGuardrailDefs?: object[];
}

export interface Framework {
  Agent: new (config: object) => Agent;
  tool(options: object): Tool;
  Runner: new (config: object) => { run(agent: Agent, input: string): Promise<RunResult> };
  OpenAIResponsesModel: { prototype: object };
  MCPServerStdio?: { prototype: object };
  MCPServerStreamableHttp?: { prototype: object };
  MCPServerSSE?: { prototype: object };
  RunState: { fromStringWithContext(agent: Agent, saved: string, context: object): Promise<RunState> };
  RunContext: new (context: object) => object;
  NoopTrace: new () => object;
  getDefaultModel?(): string;
  getGlobalTraceProvider(): object;
  run(agent: Agent, input: unknown, options: object): Promise<RunResult>;
}
