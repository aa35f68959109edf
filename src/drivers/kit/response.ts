import { bodyKindOf, eventsIn } from '../../http/body.ts';
import type { WireEvent } from '../../session/replayer.ts';
import type { Session } from '../../session/session.ts';
import { isPlainObject, jsonIn } from '../../trace/values.ts';
import type { Outcome } from './driver.ts';
import { drainChunks } from './streams.ts';

/** Reads a route handler's response to its end. An error part of its stream is thrown. */
export async function readResponse(response: Response, session: Session): Promise<Outcome> {
  const { status } = response;
  const headers = Object.fromEntries([...response.headers].map(([name]) => [name, response.headers.get(name) ?? '']));
  const kind = bodyKindOf(headers['content-type'] ?? '');
  session.recorder.noteHttpStatus(status);
  const bytes = new Uint8Array(await response.arrayBuffer());
  const text = new TextDecoder().decode(bytes);
  const json = kind === 'json' ? jsonIn(text) : kind === 'json-lines' ? valuesOfLines(text) : undefined;
  const parts = kind === 'events' ? eventsIn(text, true).events.flatMap(valuesOfEvent) : undefined;
  const body = parts ?? (json === undefined ? (kind === 'binary' ? bytes : text) : json);
  session.results.response = { status, headers, body };
  const outcome = await drainChunks(parts?.filter(isPlainObject) ?? [text], session);
  // A stream of the app's own events has no text that we know of, so a string is looked for in all of them.
  const output = parts && parts.length > 0 && !parts.some(isPlainObject) ? parts : outcome.output;
  return { text: outcome.text, output: json === undefined ? output : json, response };
}

function valuesOfLines(text: string): unknown[] {
  return text.split('\n').flatMap((line) => (line.trim() === '' ? [] : [jsonIn(line) ?? line]));
}

/** An event's value where its data is JSON, and otherwise its text. */
function valuesOfEvent({ data, text = '' }: WireEvent): unknown[] {
  // Some routes put no blank line between events, which then arrive as the lines of one.
  return data ? [data] : text.split('\n').flatMap((line) => (line === '[DONE]' ? [] : [jsonIn(line) ?? line]));
}
