import { promptText, roleFrom, withInstructions } from '../../trace/message-text.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import type { Fields } from '../../trace/values.ts';
import { argumentsIn, at, type Format, listAt, named, type ReplyContent, textAt, type WireReply } from './format.ts';

const ERRORS: Record<number, string> = {
  401: 'authentication_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

/** Anthropic Messages. */
export const anthropic: Format = {
  matches: (path) => /\/messages$|awPredict$/.test(path),

  readRequest(body) {
    const tools = listAt(body, 'tools').map((tool) => textAt(tool, 'name'));
    const messages = listAt(body, 'messages').map((message) => ({
      role: at(message, 'content.0.type') === 'tool_result' ? 'tool' : roleFrom(message.role),
      content: promptText(message.content),
    }));
    // The AI SDK adds a tool of this name where the model has no structured output of its own.
    const forcedTool =
      textAt(body, 'tool_choice.name') || (body.tool_choice && tools.includes('json') ? 'json' : undefined);
    return { messages: withInstructions(body.system, messages), tools, forcedTool, isStream: body.stream === true };
  },

  body: (reply) => ({ ...headOf(reply), content: blocksOf(reply), stop_reason: stopOf(reply) }),

  events(reply) {
    const start = { type: 'message_start', message: { ...headOf(reply), content: [], stop_reason: null } };
    const texts = blocksOf(reply).length - reply.calls.length;
    const blocks = blocksOf(reply).flatMap((block, index) => {
      const call = reply.calls[index - texts];
      return [
        { type: 'content_block_start', index, content_block: { ...block, ...(call ? { input: {} } : { text: '' }) } },
        {
          type: 'content_block_delta',
          index,
          delta: call
            ? { type: 'input_json_delta', partial_json: call.json }
            : { type: 'text_delta', text: reply.text },
        },
        { type: 'content_block_stop', index },
      ];
    });
    const delta = {
      type: 'message_delta',
      delta: { stop_reason: stopOf(reply), stop_sequence: null },
      usage: { output_tokens: reply.tokens?.completion ?? 0 },
    };
    return [[start, ...blocks].map(named), [delta, { type: 'message_stop' }].map(named)];
  },

  error: (status, message) => ({
    type: 'error',
    error: { type: ERRORS[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error'), message },
  }),

  readReply(payloads) {
    const reply: ReplyContent = { text: '', calls: [] };
    const usage: Fields = {};
    for (const payload of payloads) {
      for (const block of [...listAt(payload, 'content'), payload.content_block]) {
        reply.text += textAt(block, 'text');
        const json = payload.content_block ? '' : JSON.stringify(at(block, 'input'));
        if (at(block, 'type') === 'tool_use')
          reply.calls.push({ id: textAt(block, 'id'), name: textAt(block, 'name'), json });
      }
      reply.text += textAt(payload, 'delta.text');
      const call = reply.calls.at(-1);
      if (call) call.json += textAt(payload, 'delta.partial_json');
      Object.assign(usage, payload.usage ?? at(payload, 'message.usage'));
    }
    const cached = Number(usage.cache_read_input_tokens ?? 0) + Number(usage.cache_creation_input_tokens ?? 0);
    const prompt = typeof usage.input_tokens === 'number' ? usage.input_tokens + cached : undefined;
    return { ...reply, tokens: tokensFrom(prompt, usage.output_tokens) };
  },
};

function headOf({ id, model, tokens }: WireReply): Fields {
  const usage = { input_tokens: tokens?.prompt ?? 0, output_tokens: tokens?.completion ?? 0 };
  return { id: `msg_${id}`, type: 'message', role: 'assistant', model, stop_sequence: null, usage };
}

function blocksOf({ text, calls }: WireReply): Fields[] {
  const uses = calls.map(({ id, name, json }) => ({ type: 'tool_use', id, name, input: argumentsIn(json) }));
  return text || calls.length === 0 ? [{ type: 'text', text }, ...uses] : uses;
}

function stopOf({ calls }: WireReply): string {
  return calls.length > 0 ? 'tool_use' : 'end_turn';
}
