// The types of the AI SDK's calls and agents, in ai 6 and ai 7 at once.
import type * as ai6 from 'ai';
import type * as ai7 from 'ai7';
import type { Scope } from '../../session/scope.ts';
import type { Model, ModelMessage, ModelOptions, Part, StartEvent, ToolSet } from '../kit/sdk/types.ts';

export type * from '../kit/sdk/types.ts';

export type CallPart = Part & Pick<ai6.ToolCallPart, 'toolCallId' | 'toolName'>;
export type ToolStartEvent = Pick<ai6.OnToolCallStartEvent, 'messages'> & { toolCall: CallPart };

/** ai 6 has the messages of all steps in `response`, and ai 7 in `responseMessages`. */
export type EndEvent = ai6.OnFinishEvent & { responseMessages?: ModelMessage[] };

export type ModelCallEvent = ModelOptions & { execute(): unknown };
export type Telemetry = Omit<ai7.TelemetryOptions, 'integrations'> & { integrations?: object | object[] };

export type Prepared = { model?: Model | string };
export type PrepareStep = (step: { model: Model }) => Promise<Prepared | undefined> | Prepared | undefined;

/** What `generateText` or `streamText` is given. */
export interface CallOptions extends Pick<StartEvent, 'tools' | 'stopWhen' | 'providerOptions'> {
  /** An agent passes its own along. */
  id?: string;
  model?: Model | string;
  telemetry?: Telemetry;
  experimental_telemetry?: Telemetry;
  prepareStep?: PrepareStep;
  experimental_prepareStep?: PrepareStep;
  /** `generateObject`'s kind of output, such as `'array'`. */
  output?: unknown;
}

/** The app's callbacks run in `scope`. `adopted` is where a call belongs that started without a run of its own. */
export type CallScopes = { scope?: Scope; adopted?: Scope };

/** What ai 7's events leave out of a call's options. `model` is the current step's. */
export type KnownOptions = Pick<CallOptions, 'id' | 'model' | 'tools' | 'stopWhen'> & CallScopes;

/** A `ToolLoopAgent`, whose `settings` are private. */
export interface SdkAgent extends Record<'generate' | 'stream', (options: object) => Promise<unknown>> {
  id?: string;
  tools?: ToolSet;
  settings?: CallOptions & { callOptionsSchema?: unknown; toolsContext?: object };
}
