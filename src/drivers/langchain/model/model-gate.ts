import type { CallbackManagerForLLMRun } from '@langchain/core/callbacks/manager';
import { activeScope } from '../../../session/scope.ts';
import { perSession } from '../../../session/session.ts';
import { intercept, ownerOf } from '../../../support/intercept.ts';
import { at } from '../../../trace/values.ts';
import { interceptAgentStart } from '../../kit/agent-start.ts';
import { callModel, type ModelAdapter, streamModel } from '../../kit/model-call.ts';
import type { Answer } from '../../kit/scripted-answer.ts';
import { CORE } from '../private-api.ts';
import type { CallOptions, ChatMessage, ChatModel, Chunk, Classes, Generation } from '../types.ts';
import { tokensOf } from './messages.ts';
import { ModelCall } from './model-call.ts';
import { keepAnthropicEvents, recordMetadata } from './reply.ts';

type Manager = CallbackManagerForLLMRun | undefined;
type Arguments = [ChatMessage[], CallOptions, Manager];
type Real = ModelAdapter<never, never>['real'];
type Generated = { generations: Generation[] };

/** Every way into a model goes through this method of the base class, before it gets to the provider's own. */
const MODEL_HOOK = '_separateRunnableConfigFromCallOptionsCompat';

/** Says whether the team itself is streamed, so that the text of its top-level agents goes to `onText`. */
export const streamedIn = perSession('langchain-streamed', () => ({ isStreamed: false }));

/** Models sit in closures, so each class is gated when one of its models is first used. LangChain's callbacks still fire. */
export function hookModels(classes: Classes): void {
  const base = classes.BaseChatModel.prototype;
  const gated = new WeakSet<object>();
  intercept<ChatModel>(base, MODEL_HOOK, (proceed, args, model) => {
    if (activeScope() && !gated.has(model)) gateMethods(model, classes);
    if (activeScope()) gated.add(model);
    return proceed(...args);
  });
  // A cache would answer for a script or a cassette, and keep their replies.
  interceptAgentStart<ChatModel>(
    base,
    'generate',
    (_, [input]) => ({ input }),
    (proceed, args, model) => {
      const { cache } = model;
      const session = activeScope()?.session;
      if (!cache || !session?.isOffline) return proceed(...args);
      model.cache = undefined;
      try {
        return proceed(...args);
      } finally {
        model.cache = cache;
      }
    },
  );
}

function gateMethods(model: ChatModel, classes: Classes): void {
  CORE.require(model, '_generate', 'lc_serializable');
  const base = classes.BaseChatModel.prototype;
  keepAnthropicEvents(model);
  for (const method of ['_generate', '_streamResponseChunks', '_streamChatModelEvents']) {
    const owner = ownerOf(model, method);
    // The base class tells by identity whether a model has a method of its own.
    if (!owner || owner === base) continue;
    intercept<ChatModel>(owner, method, (proceed, args, self) => {
      const scope = activeScope();
      if (!scope) return proceed(...args);
      // The base class makes its events from `_streamResponseChunks`.
      if (method === '_streamChatModelEvents') return Reflect.apply(base[method], self, args);
      const [messages, options, manager] = args as Arguments;
      const real: Real = (withRun) =>
        proceed(messages, { ...options, signal: withRun(options.signal) }, manager) as never;

      // `ChatOpenAI` keeps what `bindTools` gave it here, and adds it only later where a chain streams.
      const all = { ...(at(self, 'defaultOptions') as CallOptions | undefined), ...options };
      const start = (): ModelCall => new ModelCall(scope, self, messages, all, classes);
      return method === '_generate' ? generate(classes, start, real) : stream(classes, start, real, manager);
    });
  }
}

async function generate(classes: Classes, start: () => ModelCall, real: Real): Promise<Generated> {
  const call = start();
  const scripted = (answer: Answer): Generated => {
    const fields = call.fieldsOf(answer);
    const message = new (call.needsChunk ? classes.AIMessageChunk : classes.AIMessage)(fields);
    return { generations: [{ text: fields.content, message }] };
  };
  const record = ({ generations }: Generated): void => {
    for (const generation of generations) recordMetadata(call.step, generation);
    call.respond(generations[0]);
  };
  return callModel(call, { scripted, real, record });
}

async function* stream(classes: Classes, start: () => ModelCall, real: Real, manager: Manager): AsyncGenerator<Chunk> {
  const call = start();
  const { session, parent } = call.step.branch;
  const onText = streamedIn(session).isStreamed && !parent ? session.options.onText : undefined;
  let joined: Chunk | undefined;
  yield* streamModel<Chunk>(call, {
    async *scripted(answer) {
      const { tool_calls: calls, ...fields } = call.fieldsOf(answer);
      const pieces = calls.map(({ id, name, args }, index) => ({
        type: 'tool_call_chunk' as const,
        id,
        name,
        index,
        args: JSON.stringify(args),
      }));
      const message = new classes.AIMessageChunk({ ...fields, tool_call_chunks: pieces });
      const chunk = new classes.ChatGenerationChunk({ text: fields.content, message });
      await manager?.handleLLMNewToken(fields.content, undefined, undefined, undefined, undefined, { chunk });
      yield chunk;
    },
    real,
    record(chunk) {
      joined = joined?.concat(chunk) ?? chunk;
      recordMetadata(call.step, chunk);
      if (chunk.text) onText?.(chunk.text);
    },
    failedTokens: () => tokensOf(joined?.message),
  });
  call.respond(joined);
}
