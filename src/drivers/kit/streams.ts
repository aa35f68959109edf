import { createParser } from 'eventsource-parser';
import type { Session } from '../../session/session.ts';
import type { Fields } from '../../trace/values.ts';
import { isObject, isPlainObject, jsonIn } from '../../trace/values.ts';
import type { Outcome } from './driver.ts';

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
    const part = isObject(chunk) ? chunk : {};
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

function deltaOf(chunk: unknown, part: Fields): string | undefined {
  if (typeof chunk === 'string') return chunk;
  return part.type === 'text-delta' ? String(part.text ?? part.delta ?? '') : undefined;
}

/** The error of a stream's chunk. A UI chunk has only a text, often masked, so the agent's own error is better. */
function errorIn(part: Fields, session: Session): unknown {
  if ('error' in part) return part.error;
  if (session.lastFailure !== undefined) return session.lastFailure;
  return new Error([String(part.errorText).trim(), ...session.hints.streamError].join('\n'));
}

/** The body of a route handler's response: the chunks of an event stream, a JSON value, or text. */
export async function* chunksOf(response: Response): AsyncGenerator<unknown> {
  const type = response.headers.get('content-type') ?? '';
  const body = await response.text();
  if (!type.includes('event-stream')) return yield type.includes('json') ? JSON.parse(body) : body;
  const events: string[] = [];
  createParser({ onEvent: ({ data }) => events.push(data) }).feed(`${body}\n\n`);
  // Some routes put no blank line between events, which then arrive as the lines of one.
  const chunks = events.flatMap((data) => (jsonIn(data) === undefined ? data.split('\n') : data));
  yield* chunks.map(jsonIn).filter(isPlainObject);
}
