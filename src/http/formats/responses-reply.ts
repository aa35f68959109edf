import { PendingCalls } from '../../session/pending-calls.ts';
import { cutOffBy } from '../../trace/endings.ts';
import { spokenText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { tierIn, tokensFrom } from '../../trace/tokens.ts';
import type { Tokens } from '../../trace/types.ts';
import { at, type Fields, isObject } from '../../trace/values.ts';
import {
  errorText,
  type HostedResult,
  listAt,
  partsIn,
  type ReadReply,
  type ReplyCalls,
  type ToolResult,
  textAt,
  type WireCall,
} from './format.ts';

/** Items that are known to be no call. Any other kind is one, so that a new built-in tool is not missed. */
const NO_CALL =
  /^(message|reasoning\w*|compaction\w*|mcp_list_tools|mcp_approval_response|additional_tools|\w+_reminder)$/;
/** Calls that the app carries out. A shell may be the provider's, and then its output is in the reply. */
const APP_CALL = /^(function|custom_tool|computer|local_shell|shell|apply_patch)_call$/;
/** No `*_output` item follows these, even where a server gives them a `call_id`. */
const SELF_CONTAINED = /^(web_search|file_search|code_interpreter|image_generation|mcp)_call$/;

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
  const isRunning = status === 'queued' || status === 'in_progress';
  const reason = status === 'incomplete' ? (at(response, 'incomplete_details.reason') ?? 'length') : status;
  const isRefusal = items.some((item) => partsIn(item, 'refusal').length > 0);
  const deltas = payloads.filter(({ type }) => type === 'response.output_text.delta').map(({ delta }) => delta);
  const hasFailed = error || status === 'failed' || status === 'cancelled';
  return {
    text: items.map((item) => (item.type === 'message' ? spokenText(item.content) : '')).join('') || deltas.join(''),
    ...callsInItems(items),
    tokens: tokensIn(at(response, 'usage')),
    tier: tierIn(response),
    cutOff: isRefusal ? 'refusal' : isRunning ? undefined : cutOffBy(reason),
    hasEnding: payloads.some(({ type }) => /^response\.(completed|done|incomplete|failed)$/.test(String(type))),
    failure: hasFailed ? errorText(error ?? `The response has the status ${status}`) : undefined,
    // The app fetches the output of a background response later.
    isUnread: isRunning && (payloads.length === 1 || at(response, 'background') === true),
    kept: { id: textAt(response, 'id'), items },
  };
}

export function tokensIn(usage: unknown): Tokens | undefined {
  return tokensFrom(at(usage, 'input_tokens'), at(usage, 'output_tokens'), at(usage, 'total_tokens'), usage);
}

/** The calls among a reply's items, each with its result if the provider ran it, and the results of earlier replies' calls. */
export function callsInItems(items: Fields[]): Required<ReplyCalls> {
  const calls: WireCall[] = [];
  const results: ToolResult[] = [];
  const unanswered = new PendingCalls<WireCall>((call) => call);
  for (const item of items.filter(({ type }) => !NO_CALL.test(String(type)))) {
    if (!String(item.type).endsWith('_output')) {
      const call = callIn(item);
      calls.push(call);
      if (!call.result) unanswered.add(call);
      continue;
    }
    // A tool search that runs at the provider has no id in common with its result.
    const name = item.type === 'tool_search_output' ? 'tool_search' : '';
    const result = { id: textAt(item, 'call_id'), name, ...outcomeOf(item) };
    const call = unanswered.take(result);
    if (call) Object.assign(call, { isHosted: true, result });
    else results.push(result);
  }
  return { calls, results };
}

/** The input of a call, which each kind of item keeps in fields of its own. */
export function inputIn(item: Fields): unknown {
  const { actions, code, queries, revised_prompt: prompt } = item;
  const batch = Array.isArray(actions) && actions.length > 1 ? actions : undefined;
  return item.arguments ?? item.input ?? batch ?? item.action ?? item.operation ?? { code, queries, prompt };
}

function callIn(item: Fields): WireCall {
  const type = String(item.type);
  const call = {
    // An MCP call and the request for its approval are one call.
    id: textAt(item, 'call_id') || textAt(item, 'approval_request_id') || textAt(item, 'id'),
    name: textAt(item, 'name') || type.replace(/_call$/, ''),
    json: asText(inputIn(item)),
    isCustom: type === 'custom_tool_call',
    ...(typeof item.namespace === 'string' && { namespace: item.namespace }),
  };
  if (type === 'mcp_approval_request') return { ...call, needsApproval: true };
  if (APP_CALL.test(type) || item.execution === 'client') return call;
  const result = outcomeOf(item);
  const isAnsweredApart = type === 'tool_search_call' || (item.call_id && !SELF_CONTAINED.test(type));
  const hasOwnResult = !isAnsweredApart && (item.status ?? 'completed') === 'completed';
  const hasEnded = hasOwnResult || result.error !== undefined || result.output !== undefined;
  // A search tool's visits to pages have no fee.
  const isFree = type === 'mcp_call' || /^(open_page|find)/.test(textAt(item, 'action.type'));
  return { ...call, ...(isFree && { billedUses: 0 }), isHosted: true, result: hasEnded ? result : undefined };
}

function outcomeOf({ type, status, error, ...item }: Fields): HostedResult {
  const found = type === 'tool_search_output' ? item.tools : undefined;
  const output = item.output ?? item.outputs ?? item.results ?? item.result ?? found;
  const hasFailed = error || status === 'failed' || status === 'incomplete';
  return { output, error: hasFailed ? errorText(error || (output ?? 'The tool failed')) : undefined };
}
