// The parts of LangChain and LangGraph that we rely on, by shape.
import type { Fields } from '../../trace/values.ts';

export interface ToolCall {
  type?: string;
  id?: string;
  name: string;
  args: unknown;
}

/** A message class's instance, or the plain object that a state without the message reducer keeps. */
export interface ChatMessage {
  id?: string;
  type?: string;
  role?: string;
  name?: string;
  content: string | Fields[];
  tool_calls?: ToolCall[];
  invalid_tool_calls?: ToolCall[];
  tool_call_id?: string;
  status?: string;
  usage_metadata?: { input_tokens: number; output_tokens: number; total_tokens?: number };
  additional_kwargs?: Fields;
  response_metadata?: Fields;
}

export interface Tool {
  name: string;
  description?: string;
  schema?: unknown;
  func?: unknown;
  returnDirect?: boolean;
  responseFormat?: string;
  metadata?: Fields;
}

export interface Config {
  context?: unknown;
  signal?: AbortSignal;
  toolCall?: ToolCall;
  metadata?: { langgraph_step?: number };
  configurable?: {
    thread_id?: string;
    checkpoint_ns?: string;
    checkpoint_id?: string;
    __pregel_task_id?: string;
    __pregel_checkpointer?: unknown;
    __pregel_read?(channels: string | string[]): unknown;
    __pregel_send?(writes: [channel: string, value: unknown][]): void;
  };
}

export interface GraphNode {
  bound?: { tools?: Tool[]; runTool?: unknown; graph?: Graph; middleware?: { tools?: Tool[] } };
  triggers: string[];
  subgraphs?: Graph[];
  /** Where its `Command`s may go. */
  ends?: string[];
}

export interface Graph {
  name?: string;
  nodes: Record<string, GraphNode>;
  channels: Fields;
  builder?: {
    edges?: Set<[string, string]>;
    waitingEdges?: Set<[string[], string]>;
    branches?: Record<
      string,
      Record<string, { ends?: Record<string, string>; path?: { func?: (state: object) => unknown } }>
    >;
  };
  checkpointer?: unknown;
  outputChannels: string | string[];
  getState(config: Config): Promise<{ config: Config; next: string[] }>;
  updateState(config: Config, values: object, asNode: string): Promise<unknown>;
}

/** A graph, or what `createAgent` and `createDeepAgent` wrap around one. */
export interface GraphTeam {
  graph?: Graph;
  options?: { tools?: Tool[] };
  invoke(input: unknown, config: object): Promise<unknown>;
  stream(input: unknown, config: object): Promise<AsyncIterable<[mode: string, chunk: unknown]>>;
}

export interface Interrupt {
  id: string;
  value: unknown;
}

/** One saved moment of a thread. */
export interface CheckpointTuple {
  config: Config;
  parentConfig?: Config;
  checkpoint: { id: string; channel_values: unknown; channel_versions: object };
  metadata?: object;
  pendingWrites?: [task: string, channel: string, value: unknown][];
}

export interface Checkpointer {
  getTuple(config: Config): Promise<CheckpointTuple | undefined>;
  list(config: Config): AsyncIterable<CheckpointTuple>;
  put(config: Config, checkpoint: CheckpointTuple['checkpoint'], ...rest: unknown[]): Promise<unknown>;
  putWrites(config: Config, ...rest: unknown[]): Promise<unknown>;
  getDeltaChannelHistory?(options: { config: Config; channels: string[] }): Promise<unknown>;
}

export interface CallOptions {
  tools?: unknown[];
  tool_choice?: unknown;
  ls_structured_output_format?: unknown;
  signal?: AbortSignal;
}

export interface ChatModel {
  model?: unknown;
  modelName?: unknown;
  lc_serializable?: boolean;
  cache?: unknown;
  withStructuredOutput?: unknown;
  _llmType?(): string;
  invocationParams?(options: CallOptions): unknown;
}

export interface Generation {
  text: string;
  message: ChatMessage;
  generationInfo?: Fields;
}

export interface Chunk extends Generation {
  concat(other: Chunk): Chunk;
}

/** The classes of one build of @langchain/core. */
export interface Classes {
  BaseChatModel: { prototype: Record<string, (...args: unknown[]) => unknown> };
  AIMessage: new (fields: object) => ChatMessage;
  ToolMessage: new (fields: object) => ChatMessage;
  AIMessageChunk: new (fields: object) => ChatMessage;
  ChatGenerationChunk: new (fields: object) => Chunk;
  /** Absent in early releases. */
  toJsonSchema?(schema: object): unknown;
}
