import { promptText, roleFrom, spokenText } from '../../trace/message-text.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import { at, type Fields } from '../../trace/values.ts';
import type { Format, ReadReply, RequestContent, ToolResult, WireCall, WireReply } from './format.ts';
import { afterLast, cutOffBy, errorText, listAt, perChoice, textAt } from './format.ts';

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
        const calls = new Map<string, WireCall>();
        addCalls(calls, 0, message);
        const text = spokenText(message.content);
        const isFromModel = message.role === 'assistant';
        return { isFromModel, text, calls: [...calls.values()], results: resultsIn(message) };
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
    const calls = new Map<string, WireCall>();
    for (const payload of payloads) {
      for (const [position, choice] of listAt(payload, 'choices').entries()) {
        const index = Number(choice.index ?? position);
        const message = choice.message ?? choice.delta;
        if (index === 0) reply.text += textAt(message, 'content');
        addCalls(calls, index, message);
        reply.cutOff ??= cutOffBy(textAt(choice, 'finish_reason'));
        if (choice.error || choice.finish_reason === 'error')
          reply.failure = errorText(choice.error ?? 'The model ended its reply with an error');
      }
      const error = payload.error ?? at(payload, 'x_groq.error');
      if (error) reply.failure = errorText(error);
      const usage = payload.usage ?? at(payload, 'x_groq.usage');
      reply.tokens =
        tokensFrom(at(usage, 'prompt_tokens'), at(usage, 'completion_tokens'), at(usage, 'total_tokens'), usage) ??
        reply.tokens;
    }
    // A script gives every choice the same calls.
    const byId = new Map(
      [...calls].map(([key, call]) => [call.id ? `${call.id} ${call.name} ${call.json}` : key, call]),
    );
    return { ...reply, calls: [...byId.values()] };
  },
};

function resultsIn(message: Fields): ToolResult[] {
  if (message.role !== 'tool' && message.role !== 'function') return [];
  return [{ id: textAt(message, 'tool_call_id'), name: textAt(message, 'name'), output: message.content }];
}

/** The name in a tool's definition or in a call to it. */
function nameOf(tool: Fields): string {
  return textAt(tool, 'function.name') || textAt(tool, 'custom.name') || textAt(tool, 'name');
}

/** Adds the calls of one choice's message, or the pieces of them that one of its deltas holds. */
function addCalls(calls: Map<string, WireCall>, choice: number, message: unknown): void {
  const legacy = at(message, 'function_call');
  const parts = listAt(message, 'tool_calls');
  if (legacy) parts.push({ index: -1, function: legacy });
  for (const part of parts) {
    const id = textAt(part, 'id');
    const key = `${choice} ${part.index ?? `at ${calls.size}`}`;
    const begun = calls.get(key);
    // Some servers give every call of a stream the same index.
    const isNext = begun?.id && id && begun.id !== id && nameOf(part);
    if (begun && isNext) {
      calls.delete(key);
      calls.set(`${key} ${begun.id}`, begun);
    }
    const call = calls.get(key) ?? { id, name: '', json: '' };
    call.name ||= nameOf(part);
    call.json += textAt(part, 'function.arguments') + textAt(part, 'custom.input');
    if (part.custom) call.isCustom = true;
    calls.set(key, call);
  }
  // Groq lists the tools that it ran, and OpenAI shows a search only by its citations.
  for (const tool of listAt(message, 'executed_tools')) {
    const name = textAt(tool, 'name') || textAt(tool, 'type');
    const call = { id: '', name, json: textAt(tool, 'arguments'), isHosted: true, result: { output: tool.output } };
    calls.set(`${choice} hosted ${tool.index ?? calls.size}`, call);
  }
  const citations = listAt(message, 'annotations').filter(({ type }) => type === 'url_citation');
  if (citations.length > 0)
    calls.set('search', { id: '', name: 'web_search', json: '', isHosted: true, result: { output: citations } });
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
  return tokens && { prompt_tokens: tokens.prompt, completion_tokens: tokens.completion, total_tokens: tokens.total };
}
