import { promptText, roleFrom, spokenText, withInstructions } from '../../trace/message-text.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import type { Message } from '../../trace/types.ts';
import type { Fields } from '../../trace/values.ts';
import { openAiError } from './chat.ts';
import { at, type Format, listAt, named, textAt, type WireReply } from './format.ts';

/** OpenAI Responses. */
export const responses: Format = {
  matches: (path) => path.endsWith('/responses'),

  readRequest: (body) => ({
    messages: withInstructions(
      body.instructions,
      typeof body.input === 'string'
        ? [{ role: 'user', content: body.input }]
        : listAt(body, 'input').flatMap(messageIn),
    ),
    tools: listAt(body, 'tools')
      .map((tool) => textAt(tool, 'name'))
      .filter(Boolean),
    forcedTool: textAt(body, 'tool_choice.name') || undefined,
    isStream: body.stream === true,
  }),

  body: responseOf,

  events(reply) {
    const whole = responseOf(reply);
    const begun = { ...whole, status: 'in_progress', output: [], usage: null };
    const content = [{ type: 'response.created', response: begun }, ...itemsOf(reply).flatMap(itemEvents)];
    const numbered = [...content, { type: 'response.completed', response: whole }].map((data, index) =>
      named({ ...data, sequence_number: index }),
    );
    return [numbered.slice(0, -1), numbered.slice(-1)];
  },

  error: openAiError,

  readReply(payloads) {
    const last = payloads.at(-1);
    const response = last?.response ?? last;
    const items = listAt(response, 'output');
    return {
      text: items.map((item) => (item.type === 'message' ? spokenText(item.content) : '')).join(''),
      calls: items
        .filter(({ type }) => type === 'function_call')
        .map((item) => ({ id: textAt(item, 'call_id'), name: textAt(item, 'name'), json: textAt(item, 'arguments') })),
      tokens: tokensFrom(at(response, 'usage.input_tokens'), at(response, 'usage.output_tokens')),
    };
  },
};

function messageIn(item: Fields): Message | [] {
  if (item.type === 'function_call_output') return { role: 'tool', content: promptText(item.output) };
  return item.role ? { role: roleFrom(item.role), content: promptText(item.content) } : [];
}

function responseOf(reply: WireReply): Fields {
  const { id, model, tokens = { prompt: 0, completion: 0, total: 0 } } = reply;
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
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: tokens.completion,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: tokens.total,
    },
  };
}

function itemsOf({ id, text, calls }: WireReply): Fields[] {
  const message = {
    type: 'message',
    id: `msg_${id}`,
    role: 'assistant',
    status: 'completed',
    content: [{ type: 'output_text', text, annotations: [] }],
  };
  return [
    ...(text || calls.length === 0 ? [message] : []),
    ...calls.map((call) => ({
      type: 'function_call',
      id: `fc_${call.id}`,
      call_id: call.id,
      name: call.name,
      arguments: call.json,
      status: 'completed',
    })),
  ];
}

function itemEvents(item: Fields, index: number): Fields[] {
  const about = { item_id: item.id, output_index: index };
  const [part] = listAt(item, 'content');
  const inner = part
    ? [
        { type: 'response.content_part.added', content_index: 0, part: { ...part, text: '' } },
        { type: 'response.output_text.delta', content_index: 0, delta: part.text, logprobs: [] },
        { type: 'response.output_text.done', content_index: 0, text: part.text, logprobs: [] },
        { type: 'response.content_part.done', content_index: 0, part },
      ]
    : [
        { type: 'response.function_call_arguments.delta', delta: item.arguments },
        { type: 'response.function_call_arguments.done', name: item.name, arguments: item.arguments },
      ];
  const empty = { ...item, status: 'in_progress', ...(part ? { content: [] } : { arguments: '' }) };
  return [
    { type: 'response.output_item.added', output_index: index, item: empty },
    ...inner.map((event) => ({ ...event, ...about })),
    { type: 'response.output_item.done', output_index: index, item },
  ];
}
