import { setImmediate as nextTurn } from 'node:timers/promises';
import { MIMEType } from 'node:util';
import { createParser } from 'eventsource-parser';
import type { WireEvent, WireResponse } from '../session/replayer.ts';
import { at, isObject, jsonIn } from '../trace/values.ts';

export const JSON_TYPE = 'application/json';
export const EVENTS_TYPE = 'text/event-stream';
/** `Response` throws for a body with one of these statuses, even an empty one. */
const BODILESS = [204, 205, 304];

export function toResponse(response: WireResponse): Response {
  const { status, contentType, body, events, text, base64, error, shouldRetry, retryAfter } = response;
  if (error?.name === 'TypeError') throw new TypeError(error.message, { cause: socketError() });
  if (error) throw new DOMException(error.message, error.name);
  const framed = events?.map(eventText).join('');
  const stream = response.unterminated ? framed?.slice(0, -1) : framed;
  const content = base64 === undefined ? (stream ?? text ?? JSON.stringify(body)) : Buffer.from(base64, 'base64');
  // Clients obey these when they retry. The OpenAI client ignores 0 ms, and LangChain retries no 429 without `retry-after`.
  const headers = {
    'content-type': contentType,
    ...(status >= 400 && { 'retry-after-ms': '1', ...(retryAfter !== false && { 'retry-after': '0' }) }),
    ...(shouldRetry !== undefined && { 'x-should-retry': String(shouldRetry) }),
  };
  if (BODILESS.includes(status)) return new Response(null, { status, headers });
  return new Response(response.dropped ? breakingAfter(content) : content || null, { status, headers });
}

function socketError(): Error {
  return Object.assign(new Error('other side closed'), { code: 'UND_ERR_SOCKET' });
}

function eventText({ event, data, text }: WireEvent): string {
  const lines = (text ?? JSON.stringify(data)).split('\n').map((line) => `data: ${line}\n`);
  return `${event === undefined ? '' : `event: ${event}\n`}${lines.join('')}\n`;
}

/** Fails as Node's `fetch` does when a socket closes early. */
function breakingAfter(content: string | Buffer): ReadableStream<Uint8Array> {
  const chunks = [Buffer.from(content)];
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    const chunk = chunks.pop();
    if (chunk) return controller.enqueue(chunk);
    // An error empties the queues behind it, so the client must first get to read them.
    await nextTurn();
    controller.error(new TypeError('terminated', { cause: socketError() }));
  };
  return new ReadableStream({ pull }, { highWaterMark: 0 });
}

/** A live response, with what has passed through it. */
export interface Tap {
  response: Response;
  /** All that has arrived so far. */
  seen(): WireResponse;
  /** Reads the rest ahead of the client, which still gets all of it. */
  readToEnd(): Promise<void>;
}

export function tap(live: Response, onEnd: () => void): Tap {
  const { status, statusText } = live;
  const headers = new Headers(live.headers);
  // `fetch` has decoded the body.
  for (const name of ['content-encoding', 'content-length', 'transfer-encoding']) headers.delete(name);
  const reader = live.body?.getReader();
  const chunks: Uint8Array[] = [];
  let dropped = false;
  let hasEnded = false;
  let isCancelled = false;
  let isAborted = false;
  const ahead: Promise<Uint8Array | undefined>[] = [];
  const read = async (): Promise<Uint8Array | undefined> => {
    const { value } = await (reader?.read() ?? Promise.resolve({ value: undefined })).catch((error: unknown) => {
      dropped = !isCancelled;
      isAborted = at(error, 'name') === 'AbortError';
      onEnd();
      throw error;
    });
    hasEnded = !value && !isCancelled;
    if (value) chunks.push(value);
    else onEnd();
    return value;
  };
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const value = await (ahead.shift() ?? read());
      return value ? controller.enqueue(value) : controller.close();
    },
    cancel(reason) {
      isCancelled = true;
      onEnd();
      // Not awaited: under msw 2 it never settles.
      reader?.cancel(reason).catch(() => {});
    },
  });
  const contentType = headers.get('content-type') ?? '';
  const [should, after] = [headers.get('x-should-retry'), headers.get('retry-after')];
  return {
    response: new Response(reader ? body : null, { status, statusText, headers }),
    seen: () => ({
      status,
      contentType,
      ...contentOf(Buffer.concat(chunks), contentType, hasEnded, dropped && !isAborted),
      ...(dropped && { dropped }),
      // What an error's headers tell a client about trying again. A replay must lead it to the same choice.
      ...(status >= 400 && (should === 'true' || should === 'false') && { shouldRetry: should === 'true' }),
      ...(status === 429 && (!after || Number(after) > 60) && { retryAfter: false }),
    }),
    async readToEnd() {
      do ahead.push(read());
      while (await ahead.at(-1)?.catch(() => undefined));
    },
  };
}

/** How a body is to be read. One with no valid content type is taken for text. */
export function bodyKindOf(contentType: string): 'events' | 'json' | 'json-lines' | 'text' | 'binary' {
  try {
    // A header that was set twice has both values.
    const { essence, type, subtype } = new MIMEType(contentType.replace(/,.*/, ''));
    if (essence === EVENTS_TYPE) return 'events';
    if (/ndjson|jsonl/.test(subtype)) return 'json-lines';
    if (subtype.includes('json')) return 'json';
    return type === 'text' || /(^|\+)xml$|javascript|urlencoded/.test(subtype) ? 'text' : 'binary';
  } catch {
    return 'text';
  }
}

function contentOf(bytes: Buffer, contentType: string, hasEnded: boolean, hasBroken: boolean): Partial<WireResponse> {
  const kind = bodyKindOf(contentType);
  if (kind === 'binary') return { base64: bytes.toString('base64') };
  const text = new TextDecoder().decode(bytes);
  if (kind === 'events') {
    const stream = eventsIn(text, hasEnded);
    return hasEnded || hasBroken || hasEndMark(stream.events) ? stream : { ...stream, abandoned: true };
  }
  const body = jsonIn(text);
  return body === undefined ? { text } : { body };
}

/** Whether a stream has the event with which OpenAI's Chat Completions end. Proxies add it to other formats too. */
export function hasEndMark(events: WireEvent[]): boolean {
  return events.some(({ text }) => text?.trim() === '[DONE]');
}

/** The server-sent events in a text. Once the stream has ended, its last event counts without the blank line after it. */
export function eventsIn(text: string, hasEnded: boolean): { events: WireEvent[]; unterminated?: true } {
  const events: WireEvent[] = [];
  const parser = createParser({
    onEvent({ event, data }) {
      const json = jsonIn(data);
      events.push({ ...(event !== undefined && { event }), ...(isObject(json) ? { data: json } : { text: data }) });
    },
  });
  // The parser waits to see whether an LF follows a CR. A client does not, and may have stopped reading there.
  parser.feed(text.endsWith('\r') ? `${text}\n` : text);
  const terminated = events.length;
  if (hasEnded) parser.feed('\n\n');
  return { events, ...(events.length > terminated && { unterminated: true }) };
}
