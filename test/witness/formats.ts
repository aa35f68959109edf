// The four providers' replies, written apart from src/http/formats so that a mistake there cannot hide here.
// A reply is { id, text, calls, finish, items }. `items` are parts in the format's own terms, such as a hosted call.

/** Every reply costs this much. Each format splits it its own way, with cached and reasoning tokens. */
export const TOKENS = 130;

const named = (data) => ({ event: data.type, data });

const chat = {
  path: /\/chat\/completions$/,
  body({ id, text, calls, finish }) {
    const tool_calls = calls.map(({ id, name, json }) => ({
      id,
      type: 'function',
      function: { name, arguments: json },
    }));
    const message = { role: 'assistant', content: text || null, ...(calls.length > 0 && { tool_calls }) };
    const usage = {
      prompt_tokens: 100,
      completion_tokens: 30,
      total_tokens: TOKENS,
      prompt_tokens_details: { cached_tokens: 40 },
      completion_tokens_details: { reasoning_tokens: 20 },
    };
    const finish_reason = finish ?? (calls.length > 0 ? 'tool_calls' : 'stop');
    return {
      id,
      object: 'chat.completion',
      created: 1,
      model: 'gpt-4.1',
      choices: [{ index: 0, message, finish_reason }],
      usage,
    };
  },
  events(reply) {
    const { choices, usage, ...head } = chat.body(reply);
    const [{ message, finish_reason }] = choices;
    const chunk = (rest) => ({ data: { ...head, object: 'chat.completion.chunk', ...rest } });
    const delta = { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) };
    return [
      chunk({ choices: [{ index: 0, delta, finish_reason: null }] }),
      chunk({ choices: [{ index: 0, delta: {}, finish_reason }] }),
      chunk({ choices: [], usage }),
      { data: '[DONE]' },
    ];
  },
};

const responses = {
  path: /\/responses$/,
  body({ id, text, calls, finish, items }) {
    const content = [{ type: 'output_text', text, annotations: [] }];
    const output = [
      ...items,
      ...(text ? [{ type: 'message', id: `msg_${id}`, role: 'assistant', status: 'completed', content }] : []),
      ...calls.map(({ id, name, json }) => ({
        type: 'function_call',
        id: `fc_${id}`,
        call_id: id,
        name,
        arguments: json,
        status: 'completed',
      })),
    ];
    const usage = {
      input_tokens: 100,
      output_tokens: 30,
      total_tokens: TOKENS,
      input_tokens_details: { cached_tokens: 40 },
      output_tokens_details: { reasoning_tokens: 20 },
    };
    const incomplete_details = finish ? { reason: finish === 'length' ? 'max_output_tokens' : finish } : null;
    const status = finish ? 'incomplete' : 'completed';
    return {
      id: `resp_${id}`,
      object: 'response',
      created_at: 1,
      model: 'gpt-4.1',
      status,
      incomplete_details,
      output,
      usage,
    };
  },
  events(reply) {
    const response = responses.body(reply);
    const itemEvents = (item, output_index) => {
      const about = { item_id: item.id, output_index, content_index: 0 };
      const part = item.type === 'message' && item.content[0];
      const empty = part ? { content: [] } : item.type === 'function_call' && { arguments: '' };
      return [
        { type: 'response.output_item.added', output_index, item: { ...item, ...empty } },
        part && { type: 'response.content_part.added', ...about, part: { ...part, text: '' } },
        part && { type: 'response.output_text.delta', ...about, delta: part.text },
        item.type === 'function_call' && {
          type: 'response.function_call_arguments.delta',
          ...about,
          delta: item.arguments,
        },
        { type: 'response.output_item.done', output_index, item },
      ].filter(Boolean);
    };
    return [
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
      ...response.output.flatMap(itemEvents),
      { type: `response.${response.status}`, response },
    ].map(named);
  },
};

const anthropic = {
  path: /\/messages$/,
  body({ id, text, calls, finish, items }) {
    const content = [
      ...items,
      ...(text ? [{ type: 'text', text }] : []),
      ...calls.map(({ id, name, json }) => ({ type: 'tool_use', id, name, input: JSON.parse(json) })),
    ];
    const stop_reason =
      { length: 'max_tokens', content_filter: 'refusal' }[finish] ?? (calls.length > 0 ? 'tool_use' : 'end_turn');
    const usage = { input_tokens: 50, cache_read_input_tokens: 40, cache_creation_input_tokens: 10, output_tokens: 30 };
    return {
      id: `msg_${id}`,
      type: 'message',
      role: 'assistant',
      model: 'claude-sonnet-4-5',
      content,
      stop_reason,
      usage,
    };
  },
  events(reply) {
    const { content, stop_reason, usage, ...head } = anthropic.body(reply);
    const blockEvents = (block, index) => {
      const [empty, delta] =
        (block.type === 'text' && [{ text: '' }, { type: 'text_delta', text: block.text }]) ||
        ('input' in block && [
          { input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(block.input) },
        ]) ||
        [];
      return [
        { type: 'content_block_start', index, content_block: { ...block, ...empty } },
        delta && { type: 'content_block_delta', index, delta },
        { type: 'content_block_stop', index },
      ].filter(Boolean);
    };
    return [
      {
        type: 'message_start',
        message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } },
      },
      ...content.flatMap(blockEvents),
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: usage.output_tokens } },
      { type: 'message_stop' },
    ].map(named);
  },
};

const gemini = {
  path: /:(streamG|g)enerateContent$/,
  body({ id, text, calls, finish, items }) {
    const parts = [
      ...items,
      ...(text ? [{ text }] : []),
      ...calls.map(({ name, json }) => ({ functionCall: { name, args: JSON.parse(json) } })),
    ];
    const finishReason = { length: 'MAX_TOKENS', content_filter: 'SAFETY' }[finish] ?? 'STOP';
    const usageMetadata = {
      promptTokenCount: 100,
      candidatesTokenCount: 10,
      thoughtsTokenCount: 20,
      totalTokenCount: TOKENS,
    };
    return {
      responseId: id,
      candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
      usageMetadata,
    };
  },
  events: (reply) => [{ data: gemini.body(reply) }],
};

export const FORMATS = { chat, responses, anthropic, gemini };
