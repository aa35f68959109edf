import type { Caller } from '../../http/caller.ts';
import { gateway } from '../../http/formats/gateway.ts';
import { type Scope, scopes } from '../../session/scope.ts';
import { shared } from '../../support/shared.ts';
import type { Fields } from '../../trace/values.ts';
import { OBJECT_CALL, traceRawRequest } from '../kit/raw-requests.ts';
import { isScriptableOverHttp } from '../kit/sdk/models.ts';
import { ModelCall } from './model-call.ts';
import type { CallOptions, Model, ModelOptions, ModelResult, Part, StreamPart } from './types.ts';

// `generateObject` and `streamObject` tell no listener. Each call gets `providerOptions` of its own, which the SDK
// passes on to the model, and whose identity marks the call there.
const marked = shared('ai-sdk-object-calls', () => new WeakMap<object, CallOptions & { scope: Scope }>());

/** The `providerOptions` that mark a call with these options. */
export function markObjectCall({ providerOptions, output }: CallOptions, scope: Scope): object {
  const mark = { ...providerOptions };
  marked.set(mark, { providerOptions, output, scope });
  return mark;
}

/** Makes a marked call of a model, which is recorded as a request without a driver is. Gives `undefined` for any other call. */
export function objectCall(
  isStream: boolean,
  given: ModelOptions | undefined,
  real: (options: ModelOptions) => unknown,
  model: Model,
): unknown {
  const call = given?.providerOptions && marked.get(given.providerOptions);
  if (!call) return undefined;
  const options = { ...given, providerOptions: call.providerOptions };
  const within: Scope = { ...call.scope, frame: OBJECT_CALL, nextModelCall: undefined };
  if (isScriptableOverHttp(model)) return scopes.run(within, real, options);
  // Any other model may send no request. The gateway's format is the options that such a model gets.
  const body = options as Fields;
  const content = gateway.readRequest(body, '');
  const request = { format: gateway, body, content, model: model.modelId, userAgent: null };
  const { step, onReply } = traceRawRequest(within, request) as Required<Caller>;
  const output = { name: call.output === 'enum' ? 'choice' : String(call.output) };
  const onText = (text: string): unknown => step.span.status === 'error' || onReply({ text, calls: [] });
  const attempt = scopes.run(within, () => new ModelCall(step, { output }).attempt(isStream, options, real, model));
  return attempt.then((result) => withFinalText(result as ModelResult, onText));
}

/** Gives `onText` the full text of `result`. Unlike the text that `attempt` records, it has passed any middleware. */
function withFinalText(result: ModelResult, onText: (text: string) => void): ModelResult {
  let text = ((result.content ?? []) as Part[]).map((part) => (part.type === 'text' ? part.text : '')).join('');
  if (!result.stream) {
    onText(text);
    return result;
  }
  const reader = new TransformStream<StreamPart, StreamPart>({
    transform(part, controller) {
      if (part.type === 'text-delta') text += part.delta;
      if (part.type === 'finish') onText(text);
      controller.enqueue(part);
    },
  });
  return { ...result, stream: result.stream.pipeThrough(reader) };
}
