import { agentCallOf, nameFor } from '../../session/agent-names.ts';
import { branchFor } from '../../session/parent.ts';
import { type Scope, scopes } from '../../session/scope.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { shared } from '../../support/shared.ts';
import { lastUserText } from '../../trace/prompts.ts';
import { OBJECT_CALL } from '../kit/raw-requests.ts';
import { stepOrRetry } from '../kit/retries.ts';
import { messagesOf } from '../kit/sdk/messages.ts';
import { usesHttp } from '../kit/sdk/models.ts';
import { ModelCall } from './model-call.ts';
import type { CallOptions, Model, ModelOptions, ModelResult, Part, StreamPart } from './types.ts';

// `generateObject` and `streamObject` tell no listener. Each call gets `providerOptions` of its own, which the SDK
// passes on to the model, and whose identity marks the call there.
const marked = shared(
  'ai-sdk-object-calls',
  () => new WeakMap<object, Pick<CallOptions, 'providerOptions' | 'output'>>(),
);

/** The `providerOptions` that mark a call with these options. */
export function markObjectCall({ providerOptions, output }: CallOptions): object {
  const mark = { ...providerOptions };
  marked.set(mark, { providerOptions, output });
  return mark;
}

/** Makes a marked call of a model, as the one step of an unnamed agent. Gives `undefined` for any other call. */
export function objectCall(
  scope: Scope,
  isStream: boolean,
  given: ModelOptions | undefined,
  real: (options: ModelOptions) => unknown,
  model: Model,
): unknown {
  const own = given?.providerOptions && marked.get(given.providerOptions);
  if (!own) return undefined;
  const options = { ...given, providerOptions: own.providerOptions };
  // A provider's request shows all that there is to record, and stored outlines hold what the wire gave.
  if (usesHttp(model)) return scopes.run({ ...scope, frame: OBJECT_CALL, nextModelCall: undefined }, real, options);
  const step = stepFor(scope, options, model);
  step.noteSettings(model.modelId, [], undefined);
  const call = new ModelCall(step, undefined, {
    output: { name: own.output === 'enum' ? 'choice' : String(own.output) },
  });
  return call.attempt(isStream, options, real, model).then((result) => answering(result as ModelResult, step));
}

function stepFor(scope: Scope, { prompt }: ModelOptions, { modelId }: Model): StepRecorder {
  const messages = messagesOf({ messages: prompt });
  return stepOrRetry(scope.session, scope.parent, messages, () => {
    const [branch, name] = branchFor(
      scope,
      nameFor(scope.session, () => agentCallOf(messages, [], modelId)),
    );
    branch.input = lastUserText(messages);
    return branch.step(name, undefined, messages);
  });
}

/** Ends the step's agent with the text of `result`, once that is whole. */
function answering(result: ModelResult, step: StepRecorder): ModelResult {
  let text = ((result.content ?? []) as Part[]).map((part) => (part.type === 'text' ? part.text : '')).join('');
  const answer = (): void => {
    if (step.span.status === 'error') return;
    step.respond({ text });
    step.branch.answerJson(text);
  };
  if (!result.stream) {
    answer();
    return result;
  }
  const reader = new TransformStream<StreamPart, StreamPart>({
    transform(part, controller) {
      if (part.type === 'text-delta') text += part.delta;
      if (part.type === 'finish') answer();
      controller.enqueue(part);
    },
  });
  return { ...result, stream: result.stream.pipeThrough(reader) };
}
