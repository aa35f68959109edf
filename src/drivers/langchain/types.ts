// The types of LangChain and LangGraph, with the private members that we rely on.
import type * as models from '@langchain/core/language_models/chat_models';
import type * as messages from '@langchain/core/messages';
import type * as outputs from '@langchain/core/outputs';
import type { DynamicStructuredTool } from '@langchain/core/tools';
import type * as functions from '@langchain/core/utils/function_calling';
import type {
  Interrupt as AnyInterrupt,
  CompiledStateGraph,
  LangGraphRunnableConfig,
  StateGraph,
} from '@langchain/langgraph';
import type { Fields } from '../../trace/values.ts';
import type { AnyOf } from '../kit/types.ts';

export type { BaseCheckpointSaver as Checkpointer, CheckpointTuple } from '@langchain/langgraph';

export type Interrupt = Required<Pick<AnyInterrupt<unknown>, 'id'>> & AnyInterrupt<unknown> & { ns?: string[] };
export type ToolCall = Omit<messages.ToolCall, 'args'> & { args: unknown };

/** A message class's instance, or the plain object that a state without the message reducer keeps. */
export type ChatMessage = AnyOf<
  messages.AIMessage | messages.ToolMessage | messages.ChatMessage | messages.BaseMessage
> &
  Pick<messages.BaseMessage, 'content'>;

export type Tool = Partial<Omit<DynamicStructuredTool, 'schema'>> & { name: string; schema?: unknown };

/** The nodes ahead of which, and after which, a graph stops. */
type Breakpoints = { [Option in 'interruptBefore' | 'interruptAfter']?: string[] | '*' };

export type Config = LangGraphRunnableConfig &
  Breakpoints & { toolCall?: ToolCall; metadata?: { langgraph_step?: number } };

export interface GraphNode {
  bound?: { tools?: Tool[]; runTool?: unknown; graph?: Graph; middleware?: { tools?: Tool[] } };
  triggers: string[];
  subgraphs?: Graph[];
  /** Where its `Command`s may go. */
  ends?: string[];
}

export interface Graph
  extends Breakpoints,
    Pick<AnyGraph, 'name' | 'channels' | 'checkpointer' | 'getState' | 'updateState'> {
  nodes: Record<string, GraphNode>;
  builder?: Pick<StateGraph<Fields>, 'edges' | 'waitingEdges' | 'branches' | 'channels'>;
  outputChannels: string | string[];
}
type AnyGraph = CompiledStateGraph<Fields, Fields, string>;

/** A graph, or what `createAgent` and `createDeepAgent` wrap around one. */
export interface GraphTeam {
  graph?: Graph;
  options?: { tools?: Tool[] };
  invoke(input: unknown, config: object): Promise<unknown>;
  stream(input: unknown, config: object): Promise<AsyncIterable<[mode: string, chunk: unknown]>>;
}

/** LangChain's agent from before LangGraph. */
export interface Executor {
  tools: Tool[];
  memory?: unknown;
  invoke(input: Fields, config: object): Promise<Fields>;
}

export type CallOptions = models.BaseChatModelCallOptions & { tools?: unknown[]; functions?: unknown[] };
export type ChatModel = models.BaseChatModel & { model?: unknown; modelName?: unknown };
export type Generation = outputs.Generation & { message: ChatMessage };
export type Chunk = outputs.ChatGenerationChunk;

/** The exports of one build of @langchain/core. */
export type Classes = typeof models & typeof messages & typeof outputs & typeof functions;
