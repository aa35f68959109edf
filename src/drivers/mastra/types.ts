// The types of Mastra, with the private members that we rely on.
import type * as agents from '@mastra/core/agent';
import type { loop } from '@mastra/core/loop';
import type { RequestContext } from '@mastra/core/request-context';
import type { FullOutput, MastraModelOutput } from '@mastra/core/stream';
import type * as tools from '@mastra/core/tools';
import type * as workflows from '@mastra/core/workflows';
import type { Fields } from '../../trace/values.ts';
import type { StopCondition } from '../kit/sdk/types.ts';
import type { AnyOf } from '../kit/types.ts';

export type { Agent } from '@mastra/core/agent';
export type { Mastra as Registry } from '@mastra/core/mastra';
export type { RequestContext } from '@mastra/core/request-context';
export type { AnyWorkflow as Workflow, DefaultExecutionEngine as Engine } from '@mastra/core/workflows';

/** One build of the framework, ESM or CommonJS. */
export interface Framework extends Pick<typeof workflows, 'Workflow'>, Pick<typeof tools, 'createTool'> {
  validateToolInput?: typeof tools.validateToolInput;
  RequestContext: typeof RequestContext;
}

export type Validation = ReturnType<typeof tools.validateToolInput>;

export interface ToolContext {
  toolCallId?: string;
  suspend?(...args: unknown[]): unknown;
  /** An app's tool gets the fields above under one of these. */
  agent?: ToolContext;
  workflow?: ToolContext;
}

/** An app's tool, or the copy that Mastra builds of it for one call of an agent. Only the copy has `validateInput`. */
export interface Tool extends Partial<Pick<tools.Tool, 'id' | 'inputSchema' | 'mcpMetadata'>> {
  type?: string;
  backgroundConfig?: unknown;
  validateInput?(input: unknown): Validation | Promise<Validation>;
  execute?(input: unknown, context?: ToolContext): unknown;
}

export type Tools = Record<string, Tool | undefined>;

/** What `generate()` gives, and what `onFinish` gets. */
export type AgentResult = Partial<
  Pick<FullOutput<unknown>, 'steps' | 'object' | 'finishReason' | 'tripwire' | 'usedFallbackValue'>
> & {
  error?: unknown;
  messages?: unknown[];
};
export type AgentStream = MastraModelOutput<unknown>;
export type AgentOptions = agents.AgentExecutionOptions & { toolCallId?: string };

/** What starts an agent's loop. */
export interface LoopOptions
  extends Pick<Parameters<typeof loop>[0], 'runId' | 'onIterationComplete' | '_internal' | 'options'> {
  tools?: Tools;
  stopWhen?: StopCondition | StopCondition[];
}

export type Step = workflows.Step & { __agentRef?: agents.Agent; __toolRef?: Tool };

/** One entry of a workflow's step graph: a step, or a block of them. */
export type Entry = AnyOf<workflows.StepFlowEntry> & { type: string };

/** What the engine gets to start or resume a workflow, and to run one step. */
export type Execution = Parameters<workflows.DefaultExecutionEngine['execute']>[0];
export type Execute = (execution: Execution) => Promise<WorkflowResult>;
export type StepExecution = Parameters<workflows.DefaultExecutionEngine['executeStep']>[0];

/** Mastra's types lack the status `bailed`. */
type WithAnyStatus<Result> = Omit<AnyOf<Result>, 'status'> & { status: string };
export type WorkflowResult = WithAnyStatus<Awaited<WorkflowStream['result']>>;
export type WorkflowStream = ReturnType<workflows.Run['stream']>;
export type StepOutcome = WithAnyStatus<workflows.StepResult<unknown, unknown, Fields, unknown>>;
export type StepReturn = { result: StepOutcome };
