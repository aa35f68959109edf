import { createParser } from 'eventsource-parser';
import type { Session } from '../../session/session.ts';
import { isPlainObject, jsonIn } from '../../trace/values.ts';
import type { Outcome } from './driver.ts';
import { drainChunks } from './streams.ts';

const TEXT_TYPE = /^$|^text\/|json|xml|javascript|urlencoded/;

/** Reads a route handler's response to its end. An error part of its stream is thrown. */
export async function readResponse(response: Response, session: Session): Promise<Outcome> {
  const { status } = response;
  const headers = Object.fromEntries(
    [...response.headers.keys()].map((name) => [name, response.headers.get(name) ?? '']),
  );
  const type = (headers['content-type'] ?? '').toLowerCase();
  session.recorder.noteHttpStatus(status);
  const bytes = new Uint8Array(await response.arrayBuffer());
  const text = new TextDecoder().decode(bytes);
  const json = type.includes('json') ? jsonOf(text, type) : undefined;
  const parts = type.includes('event-stream') ? eventsIn(text) : undefined;
  const body = parts ?? (json === undefined ? (TEXT_TYPE.test(type) ? text : bytes) : json);
  session.results.response = { status, headers, body };
  const outcome = await drainChunks(parts?.filter(isPlainObject) ?? [text], session);
  // A stream of the app's own events has no text that we know of, so a string is looked for in all of them.
  const own = parts && parts.length > 0 && !parts.some(isPlainObject) ? parts : outcome.output;
  return { text: outcome.text, output: json === undefined ? own : json, response };
}

/** The value of a JSON body, or the list of its lines' values where its type says that it has one to a line. */
function jsonOf(text: string, type: string): unknown {
  if (!/ndjson|jsonl/.test(type)) return jsonIn(text);
  return text.split('\n').flatMap((line) => (line.trim() === '' ? [] : [jsonIn(line) ?? line]));
}

/** The data of each event: its value where it is JSON, and otherwise its text. */
function eventsIn(stream: string): unknown[] {
  const events: string[] = [];
  createParser({ onEvent: ({ data }) => events.push(data) }).feed(`${stream}\n\n`);
  // Some routes put no blank line between events, which then arrive as the lines of one.
  const chunks = events.flatMap((data) => (jsonIn(data) === undefined ? data.split('\n') : data));
  return chunks.filter((data) => data !== '[DONE]').map((data) => jsonIn(data) ?? data);
}
