import { promptText, roleFrom } from '../../trace/message-text.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import type { Fields } from '../../trace/values.ts';
import { at, type Format, listAt, type ReplyContent, textAt, type WireReply } from './format.ts';

/** OpenAI Chat Completions, which Groq and many other servers speak too. */
export const chat: Format = {
  matches: (path) => path.endsWith('/chat/completions'),

  readRequest: (body) => ({
    messages: listAt(body, 'messages').map((message) => ({
      role: roleFrom(message.role),
      content: promptText(message.content),
    })),
    tools: listAt(body, 'tools')
      .map((tool) => textAt(tool, 'function.name'))
      .filter(Boolean),
    forcedTool: textAt(body, 'tool_choice.function.name') || undefined,
    isStream: body.stream === true,
  }),

  body(reply) {
    const hasCalls = reply.calls.length > 0;
    const message = {
      role: 'assistant',
      content: reply.text || (hasCalls ? null : ''),
      ...(hasCalls && { tool_calls: callsOf(reply) }),
    };
    const choices = [{ index: 0, message, finish_reason: finishOf(reply), logprobs: null }];
    return { ...headOf(reply), object: 'chat.completion', choices, usage: usageOf(reply) };
  },

  events(reply) {
    const chunk = (delta: Fields, finish: string | null = null, rest: Fields = {}) => ({
      data: {
        ...headOf(reply),
        object: 'chat.completion.chunk',
        choices: [{ index: 0, delta, finish_reason: finish }],
        ...rest,
      },
    });
    const calls = callsOf(reply).map((call, index) => chunk({ tool_calls: [{ index, ...call }] }));
    const usage = usageOf(reply);
    // Groq's client reads a stream's usage only from its own field.
    const last = chunk({}, finishOf(reply), usage && { usage, x_groq: { usage } });
    return [
      [chunk({ role: 'assistant', content: reply.text }), ...calls],
      [last, { text: '[DONE]' }],
    ];
  },

  error: openAiError,

  readReply(payloads) {
    const reply: ReplyContent = { text: '', calls: [] };
    for (const payload of payloads) {
      const message = at(payload, 'choices.0.message') ?? at(payload, 'choices.0.delta');
      reply.text += textAt(message, 'content');
      for (const part of listAt(message, 'tool_calls')) {
        const index = typeof part.index === 'number' ? part.index : reply.calls.length;
        const call = reply.calls[index] ?? { id: textAt(part, 'id'), name: textAt(part, 'function.name'), json: '' };
        reply.calls[index] = { ...call, json: call.json + textAt(part, 'function.arguments') };
      }
      const usage = payload.usage ?? at(payload, 'x_groq.usage');
      reply.tokens = tokensFrom(at(usage, 'prompt_tokens'), at(usage, 'completion_tokens')) ?? reply.tokens;
    }
    return reply;
  },
};

export function openAiError(status: number, message: string): Fields {
  const type = status === 429 ? 'rate_limit_error' : status >= 500 ? 'server_error' : 'invalid_request_error';
  return { error: { message, type, param: null, code: null } };
}

function headOf({ id, model }: WireReply): Fields {
  return { id: `chatcmpl-${id}`, created: 0, model };
}

function callsOf({ calls }: WireReply): Fields[] {
  return calls.map(({ id, name, json }) => ({ id, type: 'function', function: { name, arguments: json } }));
}

function finishOf({ calls }: WireReply): string {
  return calls.length > 0 ? 'tool_calls' : 'stop';
}

function usageOf({ tokens }: WireReply): Fields | undefined {
  return tokens && { prompt_tokens: tokens.prompt, completion_tokens: tokens.completion, total_tokens: tokens.total };
}
