import { activeScope, type Scope } from '../../../session/scope.ts';
import { intercept, ownerOf } from '../../../support/intercept.ts';
import { callModel, streamModel } from '../../kit/model-call.ts';
import type { Answer } from '../../kit/scripted-answer.ts';
import { CORE } from '../needs.ts';
import type { CallOptions, ChatMessage, ChatModel, Chunk, Classes } from '../types.ts';
import type { MessageFields } from './model-call.ts';
import { ModelCall } from './model-call.ts';

type Arguments = [ChatMessage[], CallOptions, { handleLLMNewToken(...args: unknown[]): Promise<void> } | undefined];
type Real<Result> = (...args: Arguments) => Result;
type Generated = { generations: { text: string; message: ChatMessage }[] };

/** Every way into a model goes through this method of the base class, before it gets to the provider's own. */
const MODEL_HOOK = '_separateRunnableConfigFromCallOptionsCompat';

/** Set in a run whose team is streamed, so that the text of top-level agents goes to `onText`. */
export const STREAMS_TEXT = 'langchain-streams-text';

/** Models sit in closures, so each class is gated when one of its models is first used. LangChain's callbacks still fire. */
export function hookModels(classes: Classes): void {
  const base = classes.BaseChatModel.prototype;
  const gated = new WeakSet<object>();
  intercept<ChatModel>(base, MODEL_HOOK, (proceed, args, model) => {
    if (activeScope() && !gated.has(model)) gateMethods(model, classes);
    if (activeScope()) gated.add(model);
    return proceed(...args);
  });
  // A cache would answer for the script, and keep its replies.
  intercept<ChatModel>(base, 'generate', (proceed, args, model) => {
    const { cache } = model;
    if (!cache || !activeScope()?.session.replies) return proceed(...args);
    model.cache = undefined;
    try {
      return proceed(...args);
    } finally {
      model.cache = cache;
    }
  });
}

function gateMethods(model: ChatModel, classes: Classes): void {
  CORE.require(model, '_generate', 'lc_serializable');
  const base = classes.BaseChatModel.prototype;
  const gate = (
    method: string,
    act: (scope: Scope, self: ChatModel, args: Arguments, real: Real<never>) => unknown,
  ): void => {
    const owner = ownerOf(model, method);
    // The base class tells by identity whether a model has a method of its own.
    if (!owner || owner === base) return;
    intercept<ChatModel>(owner, method, (proceed, args, self) => {
      const scope = activeScope();
      return scope ? act(scope, self, args as Arguments, proceed as Real<never>) : proceed(...args);
    });
  };
  gate('_generate', (...call) => generate(classes, ...call));
  gate('_streamResponseChunks', (...call) => stream(classes, ...call));
  gate('_streamChatModelEvents', (_scope, self, args) => base._streamChatModelEvents?.apply(self, args));
}

async function generate(
  { AIMessage, AIMessageChunk }: Classes,
  scope: Scope,
  model: ChatModel,
  [messages, options, manager]: Arguments,
  real: Real<Promise<Generated>>,
): Promise<Generated> {
  const call = new ModelCall(scope, model, messages, options);
  const scripted = (answer: Answer): Generated => {
    const fields = call.fieldsOf(answer);
    return {
      generations: [{ text: fields.content, message: new (call.needsChunk ? AIMessageChunk : AIMessage)(fields) }],
    };
  };
  return callModel(
    {
      step: call.step,
      available: call.available,
      signal: options.signal,
      scripted,
      real: (signal) => real(messages, { ...options, signal }, manager),
    },
    ({ generations }) => call.respond(generations[0]?.message),
  );
}

async function* stream(
  classes: Classes,
  scope: Scope,
  model: ChatModel,
  [messages, options, manager]: Arguments,
  real: Real<AsyncIterable<Chunk>>,
): AsyncGenerator<Chunk> {
  const { session } = scope;
  const call = new ModelCall(scope, model, messages, options);
  const onText =
    session.slot(STREAMS_TEXT, () => false) && !call.step.branch.parent ? session.options.onText : undefined;
  let whole: Chunk | undefined;
  const scripted = (answer: Answer): AsyncIterable<Chunk> => scriptedChunks(classes, call.fieldsOf(answer), manager);
  yield* streamModel(
    {
      step: call.step,
      available: call.available,
      signal: options.signal,
      scripted,
      real: (signal) => real(messages, { ...options, signal }, manager),
    },
    (chunk) => {
      whole = whole?.concat(chunk) ?? chunk;
      if (chunk.text) onText?.(chunk.text);
    },
  );
  call.respond(whole?.message);
}

async function* scriptedChunks(
  { AIMessageChunk, ChatGenerationChunk }: Classes,
  { tool_calls: calls, ...fields }: MessageFields,
  manager: Arguments[2],
): AsyncGenerator<Chunk> {
  const pieces = calls.map(({ id, name, args }, index) => ({
    type: 'tool_call_chunk',
    id,
    name,
    index,
    args: JSON.stringify(args),
  }));
  const message = new AIMessageChunk({ ...fields, tool_call_chunks: pieces });
  const chunk = new ChatGenerationChunk({ text: fields.content, message });
  await manager?.handleLLMNewToken(fields.content, undefined, undefined, undefined, undefined, { chunk });
  yield chunk;
}
