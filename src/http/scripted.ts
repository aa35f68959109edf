import { errorFor } from '../script/failure.ts';
import { newId } from '../script/ids.ts';
import type { Reply } from '../script/types.ts';
import { refusalOfInput } from '../script/validator.ts';
import type { WireResponse } from '../session/replayer.ts';
import type { Session } from '../session/session.ts';
import { isError, isObject } from '../trace/values.ts';
import { EVENTS_TYPE, JSON_TYPE } from './body.ts';
import type { Caller, ParsedRequest } from './caller.ts';
import type { Format, RequestContent, WireCall } from './formats/format.ts';

type Scriptable = ParsedRequest & { format: Format };

/** A scripted failure without a status is one that no client retries, as it is in process. */
const NOT_RETRIED = 400;

/** The caller's next scripted turn, in the form that its request asks for. */
export async function scriptedResponse(session: Session, caller: Caller, request: Scriptable): Promise<WireResponse> {
  const { format, content, model = 'scripted' } = request;
  const { text, calls, tokens, isOutput, error, disconnects } = await caller.play();
  const { hosted, outputTool = content.forcedTool } = caller.available;
  // A framework may call every provider-defined tool hosted, although the app runs some. The request lists those.
  const appTools = [...content.tools, ...(content.namespaces?.values() ?? [])];
  const hostedCall = calls.find(({ name }) => hosted?.includes(name) && !appTools.includes(name));
  if (hostedCall)
    session.refuse(
      `${hostedCall.name} runs at the provider, which a script over HTTP cannot stand in for. ` +
        (session.options.transport === 'http' ? 'Remove `transport`.' : 'Use a cassette.'),
    );
  if (error !== undefined) {
    const status = typeof error === 'string' || isError(error) ? NOT_RETRIED : error.status;
    return { status, contentType: JSON_TYPE, body: format.error(status, errorFor(error).message) };
  }
  if (caller.step?.span.raw ?? !caller.step) checkInputs(session, caller, calls);
  const id = newId();
  const reply =
    isOutput && outputTool
      ? { id, model, tokens, text: '', calls: [{ id: `output_${id}`, name: outputTool, json: text }] }
      : { id, model, tokens, text, calls: calls.map((call) => wireCall(call, content)) };
  const head = { status: 200, dropped: disconnects || undefined };
  if (content.isStream) {
    const [opening, ending] = format.events(reply, content);
    const contentType = format.streamType ?? EVENTS_TYPE;
    return { ...head, contentType, events: disconnects ? opening : [...opening, ...ending] };
  }
  const json = JSON.stringify(format.body(reply, content));
  return { ...head, contentType: JSON_TYPE, text: disconnects ? json.slice(0, json.length / 2) : json };
}

/** No framework checks the input of a hand-written loop's tools, so the script is held to the request's schemas here. */
function checkInputs({ replies }: Session, { available }: Caller, calls: Reply['calls']): void {
  for (const { id, name, input, rawInput } of calls) {
    const why = rawInput === undefined && refusalOfInput(available, name, input);
    if (why) replies?.refused(id, why, "the tool's schema");
  }
}

function wireCall({ id, name: scripted, input, rawInput }: Reply['calls'][number], request: RequestContent): WireCall {
  const { name, namespace } = toolIn(request, scripted);
  const isCustom = request.customTools?.includes(name) === true;
  // LangChain gives a custom tool's text as `{ input }`, and one script must serve both transports.
  const text = isObject(input) && Object.keys(input).join() === 'input' ? input.input : input;
  const json = rawInput ?? (isCustom && typeof text === 'string' ? text : JSON.stringify(input));
  return { id, name, namespace, isCustom, json };
}

/** OpenAI Agents calls a tool in a namespace `namespace.name`. On the wire those are two fields. */
function toolIn({ tools, namespaces }: RequestContent, scripted: string): Pick<WireCall, 'name' | 'namespace'> {
  const [, namespace, name = ''] = /^(.+)\.([^.]+)$/.exec(scripted) ?? [];
  if (!tools.includes(scripted) && tools.includes(name)) return { name, namespace };
  return { name: scripted, namespace: namespaces?.get(scripted) };
}
