import { UsageError } from '../../input/usage-error.ts';
import { errorFor } from '../../script/failure.ts';
import type { Reply } from '../../script/types.ts';
import { messageOf } from '../../trace/capture.ts';
import { printName } from '../../trace/print.ts';
import type { Tokens } from '../../trace/types.ts';
import type { ModelCall } from './model-gate.ts';
import type { Model, ModelOptions, StreamPart } from './types.ts';

interface Answer {
  content: StreamPart[];
  ending: object;
  error?: Error;
}

/** The script's reply, as `doGenerate` returns it. */
export async function scriptedGenerate(call: ModelCall, options: ModelOptions, model: Model): Promise<object> {
  const { content, ending, error } = await answer(call, options, model);
  if (error) throw error;
  return { content, ...ending, warnings: [] };
}

/** The script's reply, as `doStream` returns it. An error after some text breaks the stream off. */
export async function scriptedStream(call: ModelCall, options: ModelOptions, model: Model): Promise<object> {
  const { content, ending, error } = await answer(call, options, model);
  if (error && content.length === 0) throw error;
  const isSwarm = call.step.branch.session.options.mode === 'swarm';
  const parts = content.flatMap((part, index) =>
    part.type === 'text' ? textParts(part.text as string, `text_${index}`, isSwarm) : part,
  );
  const stream = new ReadableStream<StreamPart>({
    start(controller) {
      controller.enqueue({ type: 'stream-start', warnings: [] });
      for (const part of parts) controller.enqueue(part);
      controller.enqueue(error ? { type: 'error', error } : { type: 'finish', ...ending });
      controller.close();
    },
  });
  return { stream };
}

/**
 * `swarm` cannot be told not to smooth its stream, and sleeps after each word that it finds followed by a space. So
 * there the words come with their space in front, and with metadata, across which the smoother does not join them.
 */
function textParts(text: string, id: string, isSmoothed: boolean): StreamPart[] {
  const deltas = isSmoothed
    ? text.split(/(?<=\S)(?=\s)/).map((delta) => ({ delta, providerMetadata: {} }))
    : [{ delta: text }];
  return [
    { type: 'text-start', id },
    ...deltas.map((delta) => ({ type: 'text-delta', id, ...delta })),
    { type: 'text-end', id },
  ];
}

async function answer(call: ModelCall, options: ModelOptions, model: Model): Promise<Answer> {
  const offer = call.role.offer((options.tools ?? []).map(({ name }) => name));
  const content: StreamPart[] = [];
  let tokens: Tokens | undefined;
  for (;;) {
    const reply = await call.step.play(offer);
    if (reply.tokens) tokens = sum(tokens, reply.tokens);
    if (reply.text) content.push({ type: 'text', text: reply.text });
    let callsApp = false;
    for (const request of reply.calls) {
      const part = {
        type: 'tool-call',
        toolCallId: request.id,
        toolName: request.name,
        input: JSON.stringify(request.input),
      };
      const tool = offer.tools.includes(request.name) ? call.tools[request.name] : undefined;
      if (tool?.type === 'provider' && !tool.execute) {
        content.push({ ...part, providerExecuted: true }, await providerResult(call, request));
      } else {
        content.push(part);
        callsApp = true;
      }
    }
    // A provider runs its own tools and goes on within the same model call, so that takes the next turn too.
    if (reply.calls.length > 0 && !callsApp) continue;
    const error = reply.error === undefined ? undefined : errorFor(reply.error);
    return { content, error, ending: endingOf(callsApp ? 'tool-calls' : 'stop', tokens, model) };
  }
}

async function providerResult({ step }: ModelCall, { id, name, input }: Reply['calls'][number]): Promise<StreamPart> {
  const { session } = step.branch;
  const { agent } = step.activation;
  const stub = session.stubs.get(name);
  session.enforce(() => {
    session.script?.accepted(id);
    if (stub) return;
    throw new UsageError(
      `${printName(agent)}'s tool ${printName(name)} runs at the provider, which a script never reaches. ` +
        `Give it a result: tools: { ${printName(name)}: () => ... }.`,
    );
  });
  const part = { type: 'tool-result', toolCallId: id, toolName: name };
  try {
    return { ...part, result: await stub?.(input, { agent, context: session.context, signal: session.signal }) };
  } catch (error) {
    return { ...part, result: messageOf(error), isError: true };
  }
}

function sum(a: Tokens | undefined, b: Tokens): Tokens {
  return a ? { prompt: a.prompt + b.prompt, completion: a.completion + b.completion, total: a.total + b.total } : b;
}

function endingOf(reason: string, tokens: Tokens | undefined, model: Model): object {
  if (model.specificationVersion === 'v2') {
    return {
      finishReason: reason,
      usage: { inputTokens: tokens?.prompt, outputTokens: tokens?.completion, totalTokens: tokens?.total },
    };
  }
  return {
    finishReason: { unified: reason, raw: reason },
    usage: { inputTokens: { total: tokens?.prompt }, outputTokens: { total: tokens?.completion } },
  };
}
