// The parts of the AI SDK that we rely on, by shape, so that no version of it is needed to build or load this package.

import type { Model, ModelMessage, ModelOptions, Part, StopCondition, ToolSet } from '../kit/sdk/types.ts';

export type * from '../kit/sdk/types.ts';

export interface CallPart extends Part {
  toolCallId: string;
  toolName: string;
}

export interface ToolStartEvent {
  toolCall: CallPart;
  messages: object;
}

export interface EndEvent {
  steps: unknown[];
  /** ai 6 has the messages of all steps in `response`, and ai 7 only those of the last. */
  responseMessages?: ModelMessage[];
  response: { messages: ModelMessage[] };
}

export interface ModelCallEvent extends ModelOptions {
  execute(): unknown;
}

export interface Telemetry {
  isEnabled?: boolean;
  recordInputs?: boolean;
  recordOutputs?: boolean;
  functionId?: string;
  integrations?: object | object[];
}

export type Prepared = { model?: Model | string };
export type PrepareStep = (step: { model: Model }) => Promise<Prepared | undefined> | Prepared | undefined;

/** What `generateText` or `streamText` is given. */
export interface CallOptions {
  /** An agent passes its own along. */
  id?: string;
  model?: Model | string;
  tools?: ToolSet;
  stopWhen?: StopCondition | StopCondition[];
  telemetry?: Telemetry;
  experimental_telemetry?: Telemetry;
  prepareStep?: PrepareStep;
  experimental_prepareStep?: PrepareStep;
  providerOptions?: object;
  /** `generateObject`'s kind of output, such as `'array'`. */
  output?: unknown;
}

/** The parts of `ToolLoopAgent` that we rely on. */
export interface SdkAgent {
  id?: string;
  tools?: ToolSet;
  settings?: {
    callOptionsSchema?: unknown;
    toolsContext?: object;
    telemetry?: Telemetry;
    experimental_telemetry?: Telemetry;
  };
  generate(options: object): Promise<unknown>;
  stream(options: object): Promise<unknown>;
}
