// The AI SDK's models, messages and tools, in ai 6 and ai 7 at once. Other frameworks build on these too.
import type * as ai6 from 'ai';
import type * as ai7 from 'ai7';
import type { Fields } from '../../../trace/values.ts';
import type { AnyOf } from '../types.ts';

type MessagePart = Exclude<ai6.ModelMessage['content'], string>[number];

/** A part of a message, or of a step's content. */
export type Part = AnyOf<MessagePart | ai6.ContentPart<ai6.ToolSet>> & { type: string };

export type ModelMessage = Omit<ai6.ModelMessage, 'content'> & { content: string | Part[] };

export type Tool = AnyOf<ai6.Tool> & Pick<AnyOf<ai7.Tool>, 'contextSchema' | 'isProviderExecuted'>;
export type ToolSet = Record<string, Tool | undefined>;

export type StepResult = ai6.StepResult<ai6.ToolSet>;
export type StopCondition = ai6.StopCondition<ai6.ToolSet>;

type Event6 = ai6.OnStartEvent & ai6.OnStepStartEvent;

/** The start of a call or of a step. */
export interface StartEvent
  extends Partial<Pick<Event6, 'model' | 'functionId' | 'activeTools' | 'toolChoice' | 'stopWhen'>>,
    Partial<Pick<ai7.GenerateTextStartEvent, 'operationId' | 'modelId' | 'provider'>> {
  /** ai 7 calls `system` `instructions`. */
  instructions?: StartEvent['system'];
  system?: string | ModelMessage | ModelMessage[];
  prompt?: string | ModelMessage[];
  messages?: ModelMessage[];
  /** In ai 7, the messages as the model gets them. */
  promptMessages?: ModelMessage[];
  tools?: ToolSet;
  providerOptions?: object;
  output?: Partial<ai6.Output.Output>;
}

/** The other versions of the specification also have the members that we use. */
type ModelV3 = Extract<ai6.LanguageModel, { specificationVersion: 'v3' }>;
export type Model = Omit<ModelV3, ModelMethod> & Record<ModelMethod, (options: ModelOptions) => unknown>;
type ModelMethod = 'doGenerate' | 'doStream';

export type ModelOptions = Partial<Omit<Parameters<ModelV3['doStream']>[0], 'providerOptions'>> & {
  providerOptions?: object;
};

/** A part of a model's reply, in any version of the specification. */
export type StreamPart = Fields & { type: string };

/** What `doGenerate` or `doStream` gives. */
export type ModelResult = Fields & { stream?: ReadableStream<StreamPart> };
