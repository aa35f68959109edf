import { spokenText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import { at, type Fields, isObject } from '../../trace/values.ts';
import { errorText, listAt, type ReadReply, textAt, type WireCall } from './format.ts';

/** Items that are known to be no call. Any other kind is one, so that a new built-in tool is not missed. */
const NO_CALL =
  /^(message|reasoning\w*|compaction\w*|mcp_list_tools|mcp_approval_response|additional_tools|\w+_reminder|\w+_output)$/;
/** Calls that the app carries out or answers. A shell may be the provider's, and then its output is in the reply. */
const APP_CALL = /^((function|custom_tool|computer|local_shell|shell|apply_patch)_call|mcp_approval_request)$/;

/** Reads a reply of OpenAI Responses: its body, or the data of each of its events. */
export function readResponsesReply(payloads: Fields[]): ReadReply {
  const response = payloads.findLast((payload) => isObject(payload.response))?.response ?? payloads.at(-1);
  const output = listAt(response, 'output');
  // A stream that stops early never repeats its items.
  const streamed = new Map(
    payloads.flatMap(({ item, output_index: index }) => (isObject(item) ? [[index, item]] : [])),
  );
  const items = output.length > 0 ? output : [...streamed.values()];
  const status = textAt(response, 'status');
  const event = payloads.find(({ type }) => type === 'error');
  const error = at(response, 'error') ?? event?.error ?? event;
  const usage = at(response, 'usage');
  const isFiltered = at(response, 'incomplete_details.reason') === 'content_filter';
  const hasFailed = error || status === 'failed' || status === 'cancelled';
  return {
    text: items.map((item) => (item.type === 'message' ? spokenText(item.content) : '')).join(''),
    calls: items.filter(({ type }) => !NO_CALL.test(String(type))).map((item) => callIn(item, items)),
    tokens: tokensFrom(at(usage, 'input_tokens'), at(usage, 'output_tokens'), at(usage, 'total_tokens'), usage),
    cutOff: status === 'incomplete' ? (isFiltered ? 'content_filter' : 'length') : undefined,
    failure: hasFailed ? errorText(error ?? `The response has the status ${status}`) : undefined,
    // The app fetches the output of a background response later.
    isUnread:
      (status === 'queued' || status === 'in_progress') &&
      (payloads.length === 1 || at(response, 'background') === true),
    kept: { id: textAt(response, 'id'), items },
  };
}

function callIn(item: Fields, items: Fields[]): WireCall {
  const type = String(item.type);
  const input = item.arguments ?? item.input ?? item.action ?? item.operation;
  const { code, queries } = item;
  const call = {
    id: textAt(item, 'call_id') || textAt(item, 'id'),
    name: textAt(item, 'name') || type.replace(/_call$/, ''),
    json: asText(input ?? { code, queries }),
    isCustom: type === 'custom_tool_call',
  };
  const answer = items.find(
    (other) => other !== item && other.call_id === call.id && /_output$/.test(String(other.type)),
  );
  if (!answer && (APP_CALL.test(type) || item.execution === 'client')) return call;
  const error = item.error || item.status === 'failed' ? errorText(item.error ?? 'The tool failed') : undefined;
  const output = answer?.output ?? item.output ?? item.outputs ?? item.results ?? undefined;
  const hasEnded = error || (item.status ?? 'completed') === 'completed';
  return { ...call, isHosted: true, result: hasEnded ? { output, error } : undefined };
}
