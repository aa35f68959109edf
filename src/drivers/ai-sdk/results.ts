import type { Session } from '../../session/session.ts';
import { isObject } from '../../trace/values.ts';
import type { Outcome } from '../kit/driver.ts';
import type { StreamPart } from './types.ts';

interface SdkResult {
  text: string | PromiseLike<string>;
  finishReason: string | PromiseLike<string>;
  output: unknown;
  fullStream?: AsyncIterable<StreamPart>;
}

/** Asks with `in`, because reading a stream result's properties starts to consume it. */
export function isSdkResult(value: unknown): value is SdkResult {
  return isObject(value) && 'steps' in value && 'totalUsage' in value && 'text' in value && 'toolResults' in value;
}

/** The outcome of `generateText` or `streamText`. A stream's error is thrown, as `generateText` would. */
export async function readSdkResult(result: SdkResult, session: Session): Promise<Outcome> {
  const stream = 'fullStream' in result ? result.fullStream : undefined;
  if (stream) await drainChunks(stream, session);
  const text = await result.text;
  const finishReason = await result.finishReason;
  // The SDK's own rule for whether there is an output to read. Without a schema it is the text.
  const hasOutput = finishReason === 'stop' || (finishReason !== 'tool-calls' && text !== '');
  const output: unknown = hasOutput ? await result.output : undefined;
  return { text, output: output === text ? undefined : output, response: result };
}

/** Drains a stream of text, of SDK parts or of UI message chunks. Its text is that of the last step. */
export async function drainChunks(stream: AsyncIterable<unknown>, session: Session): Promise<Outcome> {
  const others: unknown[] = [];
  const decoder = new TextDecoder();
  let text = '';
  let isNewStep = false;
  let isRecognised = false;
  let failure: { error: unknown } | undefined;
  for await (const chunk of stream) {
    session.checkpoint();
    const part: StreamPart = isObject(chunk) && typeof chunk.type === 'string' ? (chunk as StreamPart) : { type: '' };
    const delta = ArrayBuffer.isView(chunk)
      ? decoder.decode(chunk as Uint8Array, { stream: true })
      : deltaOf(chunk, part);
    if (part.type === 'start-step' || (isNewStep && delta !== undefined)) text = '';
    if (part.type === 'start-step' || part.type === 'finish-step' || delta !== undefined) {
      isNewStep = part.type === 'finish-step';
      isRecognised = true;
    }
    if (part.type === 'error') failure ??= { error: errorIn(part, session) };
    if (!isRecognised) others.push(chunk);
    if (!delta) continue;
    text += delta;
    session.options.onText?.(delta);
  }
  if (failure) throw failure.error;
  return isRecognised || others.length === 0
    ? { text, response: stream }
    : { text: '', output: others, response: stream };
}

function deltaOf(chunk: unknown, part: StreamPart): string | undefined {
  if (typeof chunk === 'string') return chunk;
  return part.type === 'text-delta' ? String(part.text ?? part.delta ?? '') : undefined;
}

/** A UI chunk has only a text, and often a masked one. */
function errorIn(part: StreamPart, session: Session): unknown {
  if ('error' in part) return part.error;
  if (session.lastFailure !== undefined) return session.lastFailure;
  const hint = 'fromAsync' in Array ? '' : `\nIf the team uses swarm() or last(): ${FROM_ASYNC_HINT}`;
  return new Error(`${String(part.errorText).trim()}${hint}`);
}

export const FROM_ASYNC_HINT: string =
  "@deepagents/agent's swarm() calls Array.fromAsync, which Node.js has from version 22. Upgrade, or load a polyfill.";

/** The body of a route handler's response: the chunks of an event stream, a JSON value, or text. */
export async function* chunksOf(response: Response): AsyncGenerator<unknown> {
  const type = response.headers.get('content-type') ?? '';
  const body = await response.text();
  if (!type.includes('event-stream')) yield type.includes('json') ? JSON.parse(body) : body;
  else for (const [, data] of body.matchAll(/^data: ?(\{.*)$/gm)) yield JSON.parse(data as string);
}
