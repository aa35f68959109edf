// The parts of Mastra that we rely on, by shape, so that no version of it is needed to build or load this package.

import type { Fields } from '../../trace/values.ts';
import type { StopCondition } from '../kit/sdk/types.ts';

export interface RequestContext {
  entries(): Iterable<[string, unknown]>;
}

export interface Schema {
  '~standard': { jsonSchema: { input(options: { target: string }): { type?: unknown; properties?: Fields } } };
}

export interface SnapshotKey {
  workflowName: string;
  runId: string;
}

export interface WorkflowStore {
  loadWorkflowSnapshot(key: SnapshotKey): Promise<object | null>;
  persistWorkflowSnapshot(entry: SnapshotKey & { snapshot: unknown }): Promise<unknown>;
}

/** The app's `Mastra` instance. */
export interface Registry {
  observability?: object;
  listTools?(): Record<string, Tool> | undefined;
  getStorage(): { getStore(domain: 'workflows'): Promise<WorkflowStore | undefined> } | undefined;
}

export interface ToolContext {
  toolCallId?: string;
  suspend?(...args: unknown[]): unknown;
  suspendPayload?: unknown;
  /** An app's tool gets the fields above under one of these. */
  agent?: ToolContext;
  workflow?: ToolContext;
}

export interface Validation {
  data?: unknown;
  error?: { message: string };
}

/** An app's tool, or the copy that Mastra builds of it for one call of an agent. Only the copy has `validateInput`. */
export interface Tool {
  id?: string;
  type?: string;
  inputSchema?: unknown;
  backgroundConfig?: unknown;
  mcpMetadata?: { serverName?: string };
  validateInput?(input: unknown): Validation;
  execute?(input: unknown, context?: ToolContext): unknown;
}

export type Tools = Record<string, Tool | undefined>;

export interface Tripwire {
  reason: string;
}

/** What `generate()` gives, and what `onFinish` gets. */
export interface AgentResult {
  runId: string;
  steps?: { text: string; tripwire?: Tripwire }[];
  object?: unknown;
  error?: unknown;
  finishReason?: string;
  tripwire?: Tripwire;
  messages?: unknown[];
}

export interface AgentStream {
  fullStream: AsyncIterable<unknown>;
  getFullOutput(): Promise<AgentResult>;
}

export interface AgentOptions {
  runId?: string;
  toolCallId?: string;
  scorers?: unknown;
  memory?: { thread?: unknown; resource?: string };
}

export interface Agent {
  id: string;
  generate(messages: unknown, options: object): Promise<AgentResult>;
  stream(messages: unknown, options: object): Promise<AgentStream>;
  resumeGenerate(data: unknown, options: object): Promise<AgentResult>;
  resumeStream(data: unknown, options: object): Promise<AgentStream>;
  hasOwnMemory(): boolean;
  getMastraInstance(): Registry | undefined;
  getDefaultOptions(options: object): AgentOptions | Promise<AgentOptions>;
  __getOverridableFields(): { tools: Tools | (() => unknown) };
  /** Gives nothing where a function chooses them. */
  __getStaticAgents(): Record<string, { id: string }> | undefined;
}

/** What starts an agent's loop. */
export interface LoopOptions {
  runId?: string;
  tools?: Tools;
  stopWhen?: StopCondition | StopCondition[];
  onIterationComplete?(iteration: { isFinal: boolean }): unknown;
  _internal?: { backgroundTaskManager?: unknown; agentBackgroundConfig?: unknown };
  options?: {
    onError?(event: { error: unknown }): unknown;
    onFinish?(result: AgentResult, context?: { outputResultTripwire?: Tripwire }): unknown;
  };
}

export interface Step {
  id: string;
  component?: string;
  __agentRef?: Agent;
  __toolRef?: Tool;
}

/** One link of a workflow's chain: a step, or a block of them. */
export interface Entry {
  type: string;
  id?: string;
  /** A plain step, or the entry that a loop repeats. */
  step?: Step | Entry;
  steps?: Entry[];
  agent?: Agent;
  agentId?: string;
  tool?: Tool;
  toolId?: string;
}

export interface Workflow {
  id: string;
  type?: string;
  stepGraph: Entry[];
  executionGraph: object;
  inputSchema?: Schema;
  stateSchema?: Schema;
  mastra?: Registry;
  createRun(options?: { runId: string }): Promise<WorkflowHandle>;
}

export interface WorkflowResult {
  status: string;
  result?: unknown;
  state?: Fields;
  error?: unknown;
  tripwire?: Tripwire;
}

export interface WorkflowStream {
  fullStream: AsyncIterable<unknown>;
  result: Promise<WorkflowResult>;
}

/** Mastra's `Run`. */
export interface WorkflowHandle {
  runId: string;
  abortController: AbortController;
  start(options: object): Promise<WorkflowResult>;
  resume(options: object): Promise<WorkflowResult>;
  stream(options: object): WorkflowStream;
  resumeStream(options: object): WorkflowStream;
}

export interface Engine {
  mastra?: Registry;
  options?: { tracingPolicy?: { internal?: number }; storageVersion?: number };
}

/** What the engine gets to start or resume a workflow. */
export interface Execution {
  workflowId: string;
  runId: string;
  graph: { steps: Entry[] };
  outputOptions?: { includeState?: boolean };
}

/** What the engine gets to run one step. */
export interface StepExecution {
  step: Step;
  prevOutput: unknown;
  iterationCount?: number;
  stepResults: Record<string, { suspendPayload?: unknown } | undefined>;
  executionContext: { executionPath: number[]; foreachIndex?: number };
  resume?: { steps: string[]; resumePayload: unknown };
}

export interface StepOutcome {
  status: string;
  output?: unknown;
  error?: unknown;
  suspendPayload?: Fields;
}

/** One build of the framework, ESM or CommonJS. */
export interface Framework {
  Agent: { new (...args: never[]): Agent; prototype: object };
  Workflow: { new (...args: never[]): Workflow; prototype: object };
  RequestContext: new (entries: Iterable<[string, unknown]>) => RequestContext;
  validateToolInput(schema: unknown, input: unknown, id: string): Validation;
}
