import { promptText, roleFrom, withInstructions } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import type { Message } from '../../trace/types.ts';
import type { Fields } from '../../trace/values.ts';
import { argumentsIn, at, type Format, listAt, textAt, type WireReply } from './format.ts';

const ERRORS: Record<number, string> = { 401: 'UNAUTHENTICATED', 429: 'RESOURCE_EXHAUSTED', 503: 'UNAVAILABLE' };

/** Google Gemini. */
export const gemini: Format = {
  matches: (path) => /:(streamG|g)enerateContent$/.test(path),

  readRequest: (body, path) => ({
    messages: withInstructions(at(body, 'systemInstruction.parts'), listAt(body, 'contents').map(messageIn)),
    tools: listAt(body, 'tools').flatMap((tool) =>
      listAt(tool, 'functionDeclarations').map((declared) => textAt(declared, 'name')),
    ),
    forcedTool: textAt(body, 'toolConfig.functionCallingConfig.allowedFunctionNames.0') || undefined,
    isStream: path.endsWith(':streamGenerateContent'),
  }),

  body: (reply) => responseOf(reply, partsOf(reply), true),

  events: (reply) => [
    [{ data: responseOf(reply, partsOf(reply), false) }],
    [{ data: responseOf(reply, [{ text: '' }], true) }],
  ],

  error: (status, message) => ({
    error: { code: status, message, status: ERRORS[status] ?? (status >= 500 ? 'INTERNAL' : 'INVALID_ARGUMENT') },
  }),

  readReply(payloads) {
    const parts = payloads
      .flatMap((payload) => listAt(payload, 'candidates.0.content.parts'))
      .filter(({ thought }) => !thought);
    const usage = payloads.findLast(({ usageMetadata }) => usageMetadata)?.usageMetadata;
    const completion = Number(at(usage, 'candidatesTokenCount') ?? 0) + Number(at(usage, 'thoughtsTokenCount') ?? 0);
    return {
      text: parts.map((part) => textAt(part, 'text')).join(''),
      calls: parts.flatMap(({ functionCall: call }) =>
        call ? { id: textAt(call, 'id'), name: textAt(call, 'name'), json: asText(at(call, 'args') ?? {}) } : [],
      ),
      tokens: tokensFrom(at(usage, 'promptTokenCount'), completion),
    };
  },
};

function messageIn(content: Fields): Message {
  const results = listAt(content, 'parts').flatMap(({ functionResponse }) =>
    functionResponse ? asText(at(functionResponse, 'response')) : [],
  );
  return results.length > 0
    ? { role: 'tool', content: results.join('\n') }
    : { role: roleFrom(content.role), content: promptText(content.parts) };
}

function partsOf({ text, calls }: WireReply): Fields[] {
  const uses = calls.map(({ id, name, json }) => ({ functionCall: { id, name, args: argumentsIn(json) } }));
  return text || calls.length === 0 ? [{ text }, ...uses] : uses;
}

function responseOf({ id, model, tokens }: WireReply, parts: Fields[], isLast: boolean): Fields {
  const usageMetadata = tokens && {
    promptTokenCount: tokens.prompt,
    candidatesTokenCount: tokens.completion,
    totalTokenCount: tokens.total,
  };
  return {
    candidates: [{ index: 0, content: { role: 'model', parts }, ...(isLast && { finishReason: 'STOP' }) }],
    ...(isLast && { usageMetadata }),
    modelVersion: model,
    responseId: id,
  };
}
