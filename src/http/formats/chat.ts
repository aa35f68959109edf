import { promptText, roleFrom, spokenText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { tierIn, tokensFrom } from '../../trace/tokens.ts';
import { at, type Fields, getOrAdd, isObject } from '../../trace/values.ts';
import { ChatCalls, nameOf } from './chat-calls.ts';
import type { Format, ReadReply, RequestContent, ToolResult, WireReply } from './format.ts';
import { addFinishReason, afterLast, errorText, listAt, perChoice, textAt } from './format.ts';

/** OpenAI Chat Completions, which Groq and many other servers speak too. */
export const chat: Format = {
  matches: (path) => path.endsWith('/chat/completions'),

  readRequest(body) {
    const messages = listAt(body, 'messages');
    const tools = [...listAt(body, 'tools'), ...listAt(body, 'functions')];
    return {
      messages: messages.map((message) => ({ role: roleFrom(message.role), content: promptText(message.content) })),
      tools: tools.map(nameOf).filter(Boolean),
      customTools: tools.filter(({ custom }) => custom).map(nameOf),
      builtInTools: [
        ...tools.filter((tool) => !nameOf(tool)).map((tool) => textAt(tool, 'type')),
        ...(body.web_search_options ? ['web_search'] : []),
      ],
      forcedTool: textAt(body, 'tool_choice.function.name') || textAt(body, 'function_call.name') || undefined,
      toolChoice: body.tool_choice ?? body.function_call,
      results: afterLast(messages, ({ role }) => role === 'assistant').flatMap(resultsIn),
      isStream: body.stream === true,
      choices: Number(body.n),
      usesFunctions: 'functions' in body,
      omitsUsage: at(body, 'stream_options.include_usage') !== true,
    };
  },

  readHistory: (body) =>
    listAt(body, 'messages')
      .filter(({ role }) => roleFrom(role) !== 'system')
      .map((message) => {
        const calls = new ChatCalls();
        calls.add(message, false);
        const text = spokenText(message.content);
        const isFromModel = message.role === 'assistant';
        return { isFromModel, text, calls: calls.all(), results: resultsIn(message) };
      }),

  body(reply, request) {
    const calls = reply.calls.length > 0 && callsField(callsOf(reply), request);
    const message = { role: 'assistant', content: reply.text || (calls ? null : ''), ...calls };
    const finish = finishOf(reply, request);
    const choices = perChoice(request, (index) => ({ index, message, finish_reason: finish, logprobs: null }));
    return { ...headOf(reply), object: 'chat.completion', choices, usage: usageOf(reply) };
  },

  events(reply, request) {
    const chunk = (rest: Fields) => ({ data: { ...headOf(reply), object: 'chat.completion.chunk', ...rest } });
    const deltas = (delta: Fields, finish: string | null = null, rest: Fields = {}) =>
      perChoice(request, (index) => chunk({ choices: [{ index, delta, finish_reason: finish }], ...rest }));
    const calls = callsOf(reply).flatMap((call, index) => deltas(callsField([{ index, ...call }], request)));
    const usage = usageOf(reply);
    return [
      [...deltas({ role: 'assistant', content: reply.text }), ...calls],
      [
        // Groq reports a stream's usage unasked, in a field of its own.
        ...deltas({}, finishOf(reply, request), usage && { x_groq: { usage } }),
        ...(usage && !request?.omitsUsage ? [chunk({ choices: [], usage })] : []),
        { text: '[DONE]' },
      ],
    ];
  },

  error: openAiError,

  readReply(payloads) {
    const reply: ReadReply = { text: '', calls: [] };
    const callsByChoice = new Map<number, ChatCalls>();
    for (const payload of payloads) {
      for (const [position, choice] of listAt(payload, 'choices').entries()) {
        const index = Number(choice.index ?? position);
        // Some servers send both fields, and then a stream's `message` repeats all that came before.
        const isDelta = isObject(choice.delta) && (payloads.length > 1 || !choice.message);
        const message = isDelta ? choice.delta : choice.message;
        if (index === 0) reply.text += spokenText(at(message, 'content'));
        getOrAdd(callsByChoice, index, () => new ChatCalls()).add(message, isDelta);
        if (at(message, 'refusal')) reply.cutOff = 'refusal';
        addFinishReason(reply, choice.finish_reason);
        if (choice.error || choice.finish_reason === 'error')
          reply.failure = errorText(choice.error ?? 'The model ended its reply with an error');
      }
      const error = payload.error ?? at(payload, 'x_groq.error');
      if (error) reply.failure = errorText(error);
      const usage = payload.usage ?? at(payload, 'x_groq.usage') ?? at(payload, 'choices.0.usage');
      reply.tokens =
        tokensFrom(at(usage, 'prompt_tokens'), at(usage, 'completion_tokens'), at(usage, 'total_tokens'), usage) ??
        reply.tokens;
      reply.tier = tierIn(payload) ?? reply.tier;
    }
    for (const calls of callsByChoice.values()) {
      // A script gives every choice the same calls.
      const known = new Set(reply.calls.map((call) => asText(call)));
      reply.calls.push(...calls.all().filter((call) => !(call.id && known.has(asText(call)))));
    }
    return reply;
  },
};

function resultsIn(message: Fields): ToolResult[] {
  if (message.role !== 'tool' && message.role !== 'function') return [];
  return [{ id: textAt(message, 'tool_call_id'), name: textAt(message, 'name'), output: message.content }];
}

export function openAiError(status: number, message: string): Fields {
  const type = status === 429 ? 'rate_limit_error' : status >= 500 ? 'server_error' : 'invalid_request_error';
  return { error: { message, type, param: null, code: null } };
}

function headOf({ id, model }: WireReply): Fields {
  return { id: `chatcmpl-${id}`, created: 0, model };
}

function callsOf({ calls }: WireReply): Fields[] {
  return calls.map(({ id, name, json, isCustom }) =>
    isCustom
      ? { id, type: 'custom', custom: { name, input: json } }
      : { id, type: 'function', function: { name, arguments: json } },
  );
}

function callsField(calls: Fields[], request: RequestContent | undefined): Fields {
  return request?.usesFunctions ? { function_call: calls[0]?.function } : { tool_calls: calls };
}

function finishOf({ calls }: WireReply, request: RequestContent | undefined): string {
  if (calls.length === 0) return 'stop';
  return request?.usesFunctions ? 'function_call' : 'tool_calls';
}

function usageOf({ tokens }: WireReply): Fields | undefined {
  if (!tokens) return undefined;
  const details = tokens.cached && { prompt_tokens_details: { cached_tokens: tokens.cached } };
  return { prompt_tokens: tokens.prompt, completion_tokens: tokens.completion, total_tokens: tokens.total, ...details };
}
