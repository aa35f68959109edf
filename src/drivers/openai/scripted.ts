import type { HostedResult } from '../../http/formats/format.ts';
import { newId } from '../../script/ids.ts';
import { spokenText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { type Answer, type AnswerPart, hostedResult } from '../kit/scripted-answer.ts';
import { idOf, inputOf } from './items.ts';
import type { Turn } from './turn.ts';
import type { Item, ModelResponse, StreamEvent } from './types.ts';

export async function* scriptedEvents(answer: Answer, turn: Turn): AsyncGenerator<StreamEvent> {
  const response = await scriptedResponse(answer, turn);
  yield { type: 'response_started' };
  for (const { role, content } of response.output)
    if (role) yield { type: 'output_text_delta', delta: spokenText(content) };
  yield { type: 'response_done', response };
}

export async function scriptedResponse({ parts, tokens }: Answer, turn: Turn): Promise<ModelResponse> {
  const usage = {
    requests: 1,
    inputTokens: tokens?.prompt ?? 0,
    outputTokens: tokens?.completion ?? 0,
    totalTokens: tokens?.total ?? 0,
    inputTokensDetails: tokens?.cached ? [{ cached_tokens: tokens.cached }] : [],
    outputTokensDetails: [],
  };
  const output: Item[] = [];
  for (const request of turn.approved) output.push(await approvedItem(request, turn));
  // Without any item, the framework would ask again.
  output.push(...(parts.length === 0 ? [''] : parts).map((part) => scriptedItem(part, turn)));
  const id = `resp_${newId()}`;
  return { id, responseId: id, output, usage };
}

/** A provider runs an MCP call at the start of the reply to its approval. */
async function approvedItem(request: Item, { step }: Turn): Promise<Item> {
  const { name = '', arguments: json, server_label } = request.providerData ?? {};
  const result = await hostedResult(step, { id: idOf(request), name, input: inputOf(request) });
  const fields = { name, arguments: json, server_label, approval_request_id: idOf(request) };
  return mcpItem(`mcp_${newId()}`, fields, result);
}

function scriptedItem(part: AnswerPart, { setup, available }: Turn): Item {
  if (typeof part === 'string')
    return { type: 'message', role: 'assistant', status: 'completed', content: [{ type: 'output_text', text: part }] };
  const { id, name, input, result } = part;
  const call = { name, arguments: JSON.stringify(input) };
  const server = available.servers.get(name);
  if (server) return mcpItem(id, { ...call, server_label: server.server_label }, result);
  if (result) {
    const status = result.error === undefined ? 'completed' : 'failed';
    return { type: 'hosted_tool_call', id, status, output: result.error ?? asText(result.output), ...call };
  }
  const { type = 'function' } = setup.tools.find((tool) => tool.name === name) ?? {};
  const fields = type === 'function' ? call : { [type === 'apply_patch' ? 'operation' : 'action']: input };
  return { type: `${type}_call`, callId: id, status: 'completed', ...fields } as Item;
}

/** A call to an MCP server's tool. Without a result it is a request for approval. */
function mcpItem(id: string, fields: Item['providerData'], result?: HostedResult): Item {
  const type = result ? 'mcp_call' : 'mcp_approval_request';
  const output = result && result.error === undefined ? asText(result.output) : undefined;
  const providerData = { ...fields, type, id, error: result?.error };
  return { type: 'hosted_tool_call', id, name: type, status: 'completed', output, providerData };
}
