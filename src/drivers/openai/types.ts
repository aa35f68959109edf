// The types of @openai/agents, with the private members that we rely on.
import type * as sdk from '@openai/agents';
import type { AnyOf } from '../kit/types.ts';

export type { Handoff, ModelRequest, ModelSettings, RunToolApprovalItem as Approval } from '@openai/agents';

export type Framework = typeof sdk;
export type Agent = sdk.Agent<unknown, sdk.AgentOutputType>;

/** An entry of a model's input or output. */
export type Item = AnyOf<sdk.AgentInputItem | sdk.AgentOutputItem>;

/** An agent's tool, or what a request shows of it. Only `asTool()` adds `on`. */
export type Tool = Omit<AnyOf<sdk.Tool | sdk.ModelRequest['tools'][number]>, 'invoke'> & {
  type: string;
  name: string;
  invoke?: Invoke;
  on?: unknown;
};

export type Invoke = (context: sdk.RunContext, input: string, details: ToolDetails) => Promise<unknown>;
export type ToolDetails = NonNullable<Parameters<sdk.FunctionTool['invoke']>[2]> &
  Record<symbol, ((input: unknown) => void) | undefined>;

/** A streamed reply has an `id`, and a whole one a `responseId`. */
export type ModelResponse = Omit<sdk.ModelResponse, 'output' | 'usage'> & {
  id?: string;
  output: Item[];
  usage?: Partial<sdk.Usage>;
};
export type StreamEvent = Omit<AnyOf<sdk.StreamEvent>, 'response'> & { response?: ModelResponse };

export type RunState = sdk.RunState<unknown, Agent>;
export type RunResult = sdk.RunResult<unknown, Agent> &
  Partial<Pick<sdk.StreamedRunResult<unknown, Agent>, 'cancelled' | 'completed' | 'toTextStream'>>;

export type Runner = Pick<sdk.Runner, 'config'> & { inputGuardrailDefs?: object[]; outputGuardrailDefs?: object[] };
