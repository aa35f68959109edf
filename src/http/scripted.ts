import { errorFor } from '../script/failure.ts';
import { newId } from '../script/ids.ts';
import type { AvailableCalls, Reply } from '../script/types.ts';
import type { WireResponse } from '../session/replayer.ts';
import type { Session } from '../session/session.ts';
import { isError, isObject } from '../trace/values.ts';
import { EVENTS_TYPE, JSON_TYPE } from './body.ts';
import type { Format, ReplyContent, RequestContent, WireCall } from './formats/format.ts';

/** A scripted failure without a status is one that no client retries, as it is in process. */
const NOT_RETRIED = 400;

function contentOf(
  { text, calls, tokens, isOutput }: Reply,
  outputTool: string | undefined,
  { customTools }: RequestContent,
  id: string,
): ReplyContent {
  if (isOutput && outputTool)
    return { text: '', calls: [{ id: `output_${id}`, name: outputTool, json: text }], tokens };
  return { text, tokens, calls: calls.map((call) => wireCall(call, customTools?.includes(call.name) === true)) };
}

function wireCall({ id, name, input, rawInput }: Reply['calls'][number], isCustom: boolean): WireCall {
  // LangChain gives a custom tool's text as `{ input }`, and one script must serve both transports.
  const text = isObject(input) && Object.keys(input).join() === 'input' ? input.input : input;
  return {
    id,
    name,
    isCustom,
    json: rawInput ?? (isCustom && typeof text === 'string' ? text : JSON.stringify(input)),
  };
}

/** A script's reply, in the form that the request asks for. */
export function scriptedResponse(
  reply: Reply,
  available: AvailableCalls,
  content: RequestContent,
  format: Format,
  model: string | undefined,
  session: Session,
): WireResponse {
  // A framework may call every provider-defined tool hosted, although the app runs some. The request lists those.
  const hosted = reply.calls.find(({ name }) => available.hosted?.includes(name) && !content.tools.includes(name));
  if (hosted)
    session.refuse(
      `${hosted.name} runs at the provider, which a script over HTTP cannot stand in for. ` +
        (session.options.transport === 'http' ? 'Remove `transport`.' : 'Use a cassette.'),
    );
  if (reply.error !== undefined) {
    const status = typeof reply.error === 'string' || isError(reply.error) ? NOT_RETRIED : reply.error.status;
    return { status, contentType: JSON_TYPE, body: format.error(status, errorFor(reply.error).message) };
  }
  const id = newId();
  const replyContent = {
    ...contentOf(reply, available.outputTool ?? content.forcedTool, content, id),
    id,
    model: model ?? 'scripted',
  };
  if (!content.isStream) {
    const text = JSON.stringify(format.body(replyContent, content));
    return {
      status: 200,
      contentType: JSON_TYPE,
      ...(reply.disconnects ? { text: text.slice(0, text.length / 2), dropped: true } : { text }),
    };
  }
  const [opening, ending] = format.events(replyContent, content);
  return {
    status: 200,
    contentType: EVENTS_TYPE,
    ...(reply.disconnects ? { events: opening, dropped: true } : { events: [...opening, ...ending] }),
  };
}
