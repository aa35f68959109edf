import { errorFor } from '../script/failure.ts';
import { newId } from '../script/ids.ts';
import type { AvailableCalls, Reply } from '../script/types.ts';
import type { WireResponse } from '../session/replayer.ts';
import type { Session } from '../session/session.ts';
import { isError } from '../trace/values.ts';
import { EVENTS_TYPE, JSON_TYPE } from './body.ts';
import type { Format, ReplyContent, RequestContent } from './formats/format.ts';

/** A scripted failure without a status is one that no client retries, as it is in process. */
const NOT_RETRIED = 400;

function contentOf({ text, calls, tokens, isOutput }: Reply, outputTool: string | undefined, id: string): ReplyContent {
  if (isOutput && outputTool)
    return { text: '', calls: [{ id: `output_${id}`, name: outputTool, json: text }], tokens };
  return { text, tokens, calls: calls.map((call) => ({ ...call, json: call.rawInput ?? JSON.stringify(call.input) })) };
}

/** A script's reply, in the form that the request asks for. */
export function scriptedResponse(
  reply: Reply,
  available: AvailableCalls,
  content: RequestContent,
  format: Format,
  model: unknown,
  session: Session,
): WireResponse {
  const hosted = reply.calls.find(({ name }) => available.hosted?.includes(name));
  if (hosted)
    session.refuse(
      `${hosted.name} runs at the provider, which a script over HTTP cannot stand in for. Remove \`transport\`.`,
    );
  if (reply.error !== undefined) {
    const status = typeof reply.error === 'string' || isError(reply.error) ? NOT_RETRIED : reply.error.status;
    return { status, contentType: JSON_TYPE, body: format.error(status, errorFor(reply.error).message) };
  }
  const id = newId();
  const whole = {
    ...contentOf(reply, available.outputTool ?? content.forcedTool, id),
    id,
    model: String(model ?? 'scripted'),
  };
  if (!content.isStream) {
    const text = JSON.stringify(format.body(whole));
    return {
      status: 200,
      contentType: JSON_TYPE,
      ...(reply.disconnects ? { text: text.slice(0, text.length / 2), dropped: true } : { text }),
    };
  }
  const [opening, ending] = format.events(whole);
  return {
    status: 200,
    contentType: EVENTS_TYPE,
    ...(reply.disconnects ? { events: opening, dropped: true } : { events: [...opening, ...ending] }),
  };
}
