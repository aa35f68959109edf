import { bodyKindOf, eventsIn } from '../../http/body.ts';
import type { WireEvent } from '../../session/replayer.ts';
import { perSession, type Session } from '../../session/session.ts';
import { UsageError } from '../../support/usage-error.ts';
import { STEPS_ELSEWHERE, streamedCalls } from '../../trace/gap-causes.ts';
import { printNames } from '../../trace/print.ts';
import { type Fields, isPlainObject, jsonIn } from '../../trace/values.ts';
import type { Outcome } from './driver.ts';
import { drainChunks } from './streams.ts';

/** Reads a route handler's response to its end. An error part of its stream is thrown. */
export async function readResponse(response: Response, session: Session): Promise<Outcome> {
  const { text, json, parts } = await recordResponse(response, session);
  const chunks = parts?.filter(isPlainObject);
  noteUnseenWork(chunks ?? [], session);
  const outcome = await drainChunks(chunks ?? [text], session);
  // A stream of the app's own events has no text that we know of, so a string is looked for in all of them.
  const output = parts?.length && !chunks?.length ? parts : outcome.output;
  return { text: outcome.text, output: json === undefined ? output : json, response };
}

/** Makes a response the run's `response`. Gives its text, and its value if it is JSON or its parts if it is an event stream. */
export async function recordResponse(
  response: Response,
  session: Session,
): Promise<{ text: string; json: unknown; parts: unknown[] | undefined }> {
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
  return { text, json, parts };
}

const streamedIn = perSession('streamed-steps', () => ({ steps: 0 }));

/** A UI message stream lists its steps and tool calls. Any that the trace lacks ran out of our sight, as behind a proxy. */
export function noteUnseenWork(chunks: Fields[], session: Session): void {
  const { recorder, stubs } = session;
  const { tools, steps } = recorder.events();
  const seen = new Set([...tools.map(({ call }) => call.name), ...steps.flatMap(({ step }) => step.tools ?? [])]);
  const calls = chunks.filter(({ type, toolName }) => type === 'tool-input-available' && !seen.has(String(toolName)));
  const unseen = [...new Set(calls.map(({ toolName }) => String(toolName)))];
  if (unseen.length > 0) recorder.noteGap(streamedCalls(unseen));
  // A route that has sent no request may only replay a stream that it has stored.
  if (!session.hasFetched) return;
  const streamed = streamedIn(session);
  streamed.steps += chunks.filter(({ type }) => type === 'start-step').length;
  if (streamed.steps > steps.length) recorder.noteGap(STEPS_ELSEWHERE);
  const stubbed = unseen.filter((tool) => stubs.get(tool) || stubs.forbids(tool));
  if (stubbed.length > 0)
    throw new UsageError(
      `The route called ${printNames(stubbed)} out of reach of \`tools\` and \`realTools\`. ${STEPS_ELSEWHERE.advice}`,
    );
}

function valuesOfLines(text: string): unknown[] {
  return text.split('\n').flatMap((line) => (line.trim() === '' ? [] : [jsonIn(line) ?? line]));
}

/** An event's value where its data is JSON, and otherwise its text. */
function valuesOfEvent({ data, text = '' }: WireEvent): unknown[] {
  // Some routes put no blank line between events, which then arrive as the lines of one.
  return data ? [data] : text.split('\n').flatMap((line) => (line === '[DONE]' ? [] : [jsonIn(line) ?? line]));
}
