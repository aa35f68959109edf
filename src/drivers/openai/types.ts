// The parts of @openai/agents that we rely on, by shape.

export interface Agent {
  name: string;
  model?: unknown;
  tools: Tool[];
  handoffs: (Agent | Handoff)[];
  mcpServers?: unknown[];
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
}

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
  arguments?: string;
  action?: unknown;
  operation?: unknown;
  output?: unknown;
  providerData?: { action?: unknown };
}

export interface ModelRequest {
  systemInstructions?: string;
  input: string | Item[];
  tools: Tool[];
  handoffs: { toolName: string }[];
  signal?: AbortSignal;
}

export interface ModelResponse {
  id?: string;
  output: Item[];
  usage?: { inputTokens?: number; outputTokens?: number };
}

export interface StreamEvent {
  type: string;
  delta?: string;
  response?: ModelResponse;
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
  reject(request: Approval): void;
}

export interface RunResult {
  state: RunState;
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
  config: { model?: unknown; modelProvider: object };
  inputGuardrailDefs?: object[];
  outputGuardrailDefs?: object[];
}

export interface Framework {
  Agent: new (config: object) => Agent;
  tool(options: object): Tool;
  Runner: new (config: object) => { run(agent: Agent, input: string): Promise<RunResult> };
  OpenAIResponsesModel: { prototype: object };
  NoopTrace: new () => object;
  getGlobalTraceProvider(): object;
  run(agent: Agent, input: unknown, options: object): Promise<RunResult>;
}
