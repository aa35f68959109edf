import { promptText, roleFrom, spokenText, withInstructions } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import type { Message } from '../../trace/types.ts';
import { type Fields, isObject } from '../../trace/values.ts';
import { openAiError } from './chat.ts';
import {
  afterLast,
  type Format,
  type HistoryEntry,
  listAt,
  named,
  type ToolResult,
  textAt,
  type WireReply,
} from './format.ts';
import { readResponsesReply } from './responses-reply.ts';

/** OpenAI Responses. */
export const responses: Format = {
  matches: (path) => path.endsWith('/responses'),

  readRequest(body) {
    const items = inputItemsOf(body);
    const listed = listAt(body, 'tools');
    const tools = listed.flatMap((tool) => (tool.type === 'namespace' ? listAt(tool, 'tools') : [tool]));
    const namespaces = listed
      .flatMap((group) => listAt(group, 'tools').map((tool) => [textAt(tool, 'name'), textAt(group, 'name')] as const))
      .filter(([name]) => !listed.some((tool) => tool.type !== 'namespace' && tool.name === name));
    const namesOf = (some: Fields[]): string[] => some.map((tool) => textAt(tool, 'name')).filter(Boolean);
    return {
      messages: withInstructions(body.instructions, items.flatMap(messageIn)),
      tools: namesOf(tools),
      namespaces: new Map(namespaces),
      customTools: namesOf(tools.filter(({ type }) => type === 'custom')),
      builtInTools: tools
        .filter(({ name }) => !name)
        .map((tool) => textAt(tool, 'type').replace(/(_use)?_preview.*|_\d.*/, '')),
      hasStoredTools: 'prompt' in body || items.some((item) => 'tools' in item),
      forcedTool: (textAt(body, 'tool_choice.type') === 'function' && textAt(body, 'tool_choice.name')) || undefined,
      toolChoice: body.tool_choice,
      results: afterLast(items, ({ role }) => role === 'assistant').flatMap(resultsIn),
      approvals: items
        .filter(({ type }) => type === 'mcp_approval_response')
        .map((item) => ({ id: textAt(item, 'approval_request_id'), isApproved: item.approve === true })),
      isStream: body.stream === true,
    };
  },

  readHistory(body) {
    const kept = textAt(body, 'previous_response_id') || conversationOf(body);
    const items = inputItemsOf(body).filter(({ role }) => roleFrom(role) !== 'system');
    return (kept ? [{ id: kept }, ...items] : items).map(entryOf);
  },

  body: responseOf,

  events(reply) {
    const completed = responseOf(reply);
    const begun = { ...completed, status: 'in_progress', output: [], usage: null };
    const content = [{ type: 'response.created', response: begun }, ...itemsOf(reply).flatMap(itemEvents)];
    const numbered = [...content, { type: 'response.completed', response: completed }].map((data, index) =>
      named({ ...data, sequence_number: index }),
    );
    return [numbered.slice(0, -1), numbered.slice(-1)];
  },

  error: openAiError,

  readReply: readResponsesReply,
};

/** A request's `input`, where a string stands for one message of the user. */
export function inputItemsOf(body: Fields): Fields[] {
  return typeof body.input === 'string' ? [{ role: 'user', content: body.input }] : listAt(body, 'input');
}

/** The id of the conversation that a request adds to, or `''`. */
export function conversationOf({ conversation }: Fields): string {
  return String((isObject(conversation) ? conversation.id : conversation) ?? '');
}

function resultsIn(item: Fields): ToolResult[] {
  if (!String(item.type).endsWith('_output')) return [];
  const error = item.status === 'failed' ? promptText(item.output) || 'The tool reported an error' : undefined;
  return [{ id: textAt(item, 'call_id') || textAt(item, 'id'), name: '', output: item.output, error }];
}

function entryOf(item: Fields): HistoryEntry {
  const results = resultsIn(item);
  const isFromModel = item.role
    ? item.role === 'assistant'
    : results.length === 0 && item.type !== 'mcp_approval_response';
  const call = { id: textAt(item, 'call_id'), name: textAt(item, 'name'), json: asText(item.arguments ?? item.input) };
  const calls = isFromModel && call.id ? [call] : [];
  return { isFromModel, text: spokenText(item.content), calls, results, id: textAt(item, 'id') };
}

function messageIn(item: Fields): Message | [] {
  if (item.type === 'function_call_output' || item.type === 'custom_tool_call_output')
    return { role: 'tool', content: promptText(item.output) };
  return item.role ? { role: roleFrom(item.role), content: promptText(item.content) } : [];
}

function responseOf(reply: WireReply): Fields {
  const { id, model, tokens = { prompt: 0, completion: 0, total: 0, cached: 0 } } = reply;
  return {
    id: `resp_${id}`,
    object: 'response',
    created_at: 0,
    status: 'completed',
    error: null,
    incomplete_details: null,
    model,
    output: itemsOf(reply),
    usage: {
      input_tokens: tokens.prompt,
      input_tokens_details: { cached_tokens: tokens.cached ?? 0 },
      output_tokens: tokens.completion,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: tokens.total,
    },
  };
}

function itemsOf({ id, text, calls }: WireReply): Fields[] {
  const content = [{ type: 'output_text', text, annotations: [] }];
  const message = { type: 'message', id: `msg_${id}`, role: 'assistant', status: 'completed', content };
  const uses = calls.map(({ id, name, namespace, json, isCustom }) =>
    isCustom
      ? { type: 'custom_tool_call', id: `ctc_${id}`, input: json, call_id: id, name, namespace, status: 'completed' }
      : { type: 'function_call', id: `fc_${id}`, arguments: json, call_id: id, name, namespace, status: 'completed' },
  );
  return text || calls.length === 0 ? [message, ...uses] : uses;
}

function itemEvents(item: Fields, index: number): Fields[] {
  const about = { item_id: item.id, output_index: index };
  const [part] = listAt(item, 'content');
  const key = 'input' in item ? 'input' : 'arguments';
  const inner = part
    ? [
        { type: 'response.content_part.added', content_index: 0, part: { ...part, text: '' } },
        { type: 'response.output_text.delta', content_index: 0, delta: part.text, logprobs: [] },
        { type: 'response.output_text.done', content_index: 0, text: part.text, logprobs: [] },
        { type: 'response.content_part.done', content_index: 0, part },
      ]
    : [
        { type: `response.${item.type}_${key}.delta`, delta: item[key] },
        { type: `response.${item.type}_${key}.done`, name: item.name, [key]: item[key] },
      ];
  const empty = { ...item, status: 'in_progress', ...(part ? { content: [] } : { [key]: '' }) };
  return [
    { type: 'response.output_item.added', output_index: index, item: empty },
    ...inner.map((event) => ({ ...event, ...about })),
    { type: 'response.output_item.done', output_index: index, item },
  ];
}
