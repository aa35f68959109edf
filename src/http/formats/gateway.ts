import { promptText, roleFrom, spokenText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import type { CutOff } from '../../trace/types.ts';
import type { Fields } from '../../trace/values.ts';
import { at } from '../../trace/values.ts';
import type { ToolResult } from './format.ts';
import { afterLast, errorText, type Format, listAt, type ReadReply, textAt, type WireReply } from './format.ts';

const CUT_OFFS: Record<string, CutOff> = { length: 'length', 'content-filter': 'content_filter' };

/** Vercel's AI Gateway, which takes and gives the AI SDK's own values as JSON. Headers name the model, and ask for a stream. */
export const gateway: Format = {
  matches: (path) => path.endsWith('/language-model'),

  readRequest(body, _path, headers) {
    const prompt = listAt(body, 'prompt');
    const namesOf = (isOwn: boolean): string[] =>
      listAt(body, 'tools').flatMap((tool) => ((tool.type === 'function') === isOwn ? textAt(tool, 'name') : []));
    return {
      messages: prompt.map(({ role, content }) => ({ role: roleFrom(role), content: promptText(content) })),
      tools: namesOf(true),
      builtInTools: namesOf(false),
      toolChoice: body.toolChoice,
      results: afterLast(prompt, ({ role }) => role === 'assistant').flatMap(resultsIn),
      isStream: headers?.get('ai-language-model-streaming') === 'true',
    };
  },

  readHistory: (body) =>
    listAt(body, 'prompt')
      .filter(({ role }) => role !== 'system')
      .map((message) => ({
        isModels: message.role === 'assistant',
        text: spokenText(message.content),
        calls: listAt(message, 'content')
          .filter(({ type }) => type === 'tool-call')
          .map((part) => ({
            id: textAt(part, 'toolCallId'),
            name: textAt(part, 'toolName'),
            json: asText(part.input),
          })),
        results: resultsIn(message),
      })),

  body: (reply) => ({
    content: [...(reply.text ? [{ type: 'text', text: reply.text }] : []), ...callsOf(reply)],
    ...endingOf(reply),
  }),

  events(reply) {
    const text = ['start', 'delta', 'end'].map((stage) => ({
      type: `text-${stage}`,
      id: reply.id,
      ...(stage === 'delta' && { delta: reply.text }),
    }));
    const content = [{ type: 'stream-start', warnings: [] }, ...(reply.text ? text : []), ...callsOf(reply)];
    return [content.map((data) => ({ data })), [{ data: { type: 'finish', ...endingOf(reply) } }]];
  },

  error(status, message) {
    const type =
      status === 429 ? 'rate_limit_exceeded' : status >= 500 ? 'internal_server_error' : 'invalid_request_error';
    return { error: { message, type } };
  },

  readReply(payloads) {
    const reply: ReadReply = { text: '', calls: [] };
    for (const part of payloads.flatMap((payload) => [...listAt(payload, 'content'), payload])) {
      const id = textAt(part, 'toolCallId');
      if (part.type === 'text' || part.type === 'text-delta')
        reply.text += textAt(part, 'text') + textAt(part, 'delta');
      if (part.type === 'tool-call')
        reply.calls.push({
          id,
          name: textAt(part, 'toolName'),
          json: asText(part.input),
          isHosted: part.providerExecuted === true,
        });
      const hosted = part.type === 'tool-result' ? reply.calls.find((call) => call.id === id) : undefined;
      if (hosted) hosted.result = { output: part.result, error: part.isError ? errorText(part.result) : undefined };
      const reason = textAt(part, 'finishReason.unified') || textAt(part, 'finishReason');
      reply.cutOff ??= CUT_OFFS[reason];
      if (part.type === 'error' || reason === 'error')
        reply.failure ??= errorText(part.error ?? 'The model ended its reply with an error');
      const [prompt, completion] = ['input', 'output'].map(
        (side) => at(part, `usage.${side}Tokens.total`) ?? at(part, `usage.${side}Tokens`),
      );
      reply.tokens = tokensFrom(prompt, completion, undefined, part.usage) ?? reply.tokens;
    }
    return reply;
  },
};

function resultsIn(message: Fields): ToolResult[] {
  return listAt(message, 'content')
    .filter(({ type }) => type === 'tool-result')
    .map((part) => {
      const output = at(part, 'output.value');
      const error = textAt(part, 'output.type').startsWith('error') ? asText(output) : undefined;
      return { id: textAt(part, 'toolCallId'), name: textAt(part, 'toolName'), output, error };
    });
}

function callsOf({ calls }: WireReply): Fields[] {
  return calls.map(({ id, name, json }) => ({ type: 'tool-call', toolCallId: id, toolName: name, input: json }));
}

function endingOf({ calls, tokens }: WireReply): Fields {
  const reason = calls.length > 0 ? 'tool-calls' : 'stop';
  return {
    finishReason: { unified: reason, raw: reason },
    usage: { inputTokens: { total: tokens?.prompt }, outputTokens: { total: tokens?.completion } },
  };
}
