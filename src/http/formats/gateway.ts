import type { ReplyUsage } from '../../session/step-tokens.ts';
import { sdkFinishReason } from '../../trace/endings.ts';
import { promptText, roleFrom, spokenText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { tierIn, tokensFrom, totalOf } from '../../trace/tokens.ts';
import type { Tokens } from '../../trace/types.ts';
import { at, defined, type Fields, isObject } from '../../trace/values.ts';
import { chargesIn } from './anthropic-usage.ts';
import {
  addFinishReason,
  afterLast,
  errorText,
  type Format,
  listAt,
  partsIn,
  type ReadReply,
  type ToolResult,
  textAt,
  type WireCall,
  type WireReply,
} from './format.ts';

/** Vercel's AI Gateway, which takes and gives the AI SDK's own values as JSON. Headers name the model, and ask for a stream. */
export const gateway: Format = {
  matches: (path) => path.endsWith('/language-model'),

  readRequest(body, _path, headers) {
    const prompt = listAt(body, 'prompt');
    const namesOf = (isFunction: boolean): string[] =>
      listAt(body, 'tools').flatMap((tool) => ((tool.type === 'function') === isFunction ? textAt(tool, 'name') : []));
    return {
      messages: prompt.map(({ role, content }) => ({ role: roleFrom(role), content: promptText(content) })),
      tools: namesOf(true),
      builtInTools: namesOf(false),
      toolChoice: body.toolChoice,
      results: afterLast(prompt, ({ role }) => role === 'assistant').flatMap(resultsIn),
      specification: `v${headers?.get('ai-language-model-specification-version')}`,
      isStream: headers?.get('ai-language-model-streaming') === 'true',
    };
  },

  readHistory: (body) =>
    listAt(body, 'prompt')
      .filter(({ role }) => role !== 'system')
      .map((message) => ({
        isFromModel: message.role === 'assistant',
        text: spokenText(message.content),
        calls: partsIn(message, 'tool-call').map(callIn),
        results: resultsIn(message),
      })),

  body: (reply, request) => ({
    content: [...(reply.text ? [{ type: 'text', text: reply.text }] : []), ...callsOf(reply)],
    ...endingOf(reply.calls.length > 0, reply.tokens, request?.specification),
  }),

  events(reply, request) {
    const text = ['start', 'delta', 'end'].map((stage) => ({
      type: `text-${stage}`,
      id: reply.id,
      ...(stage === 'delta' && { delta: reply.text }),
    }));
    const content = [{ type: 'stream-start', warnings: [] }, ...(reply.text ? text : []), ...callsOf(reply)];
    const finish = { type: 'finish', ...endingOf(reply.calls.length > 0, reply.tokens, request?.specification) };
    return [content.map((data) => ({ data })), [{ data: finish }]];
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
      if (part.type === 'tool-call') reply.calls.push({ ...callIn(part), isHosted: part.providerExecuted === true });
      const hosted = part.type === 'tool-result' ? reply.calls.find((call) => call.id === id) : undefined;
      if (hosted) hosted.result = hostedResultIn(part);
      else if (part.type === 'tool-result') reply.results = [...(reply.results ?? []), hostedResultIn(part)];
      const reason = sdkFinishReason(part.finishReason);
      addFinishReason(reply, reason);
      reply.hasEnding ||= part.type === 'finish';
      if (part.type === 'error' || reason === 'error')
        reply.failure ??= errorText(part.error ?? 'The model ended its reply with an error');
      Object.assign(reply, usageIn(part));
    }
    return reply;
  },
};

/** Reads the AI SDK's usage, in which a model of specification v3 or later gives each count as an object. */
export function tokensIn(usage: unknown): Tokens | undefined {
  const count = (key: string): unknown => at(usage, `${key}.total`) ?? at(usage, key);
  return tokensFrom(count('inputTokens'), count('outputTokens'), count('totalTokens'), usage);
}

/** What a model's result, or a part of its stream, says of the reply's cost. Fields that it lacks are absent. */
export function usageIn(part: Fields): ReplyUsage {
  const tokens = tokensIn(part.usage);
  const metadata = Object.values(part.providerMetadata ?? {});
  const raw = at(part, 'usage.raw') ?? at(part, 'providerMetadata.anthropic.usage');
  // Only Anthropic's own counts show its one-hour cache and the other models that it has used.
  const charges = isObject(raw) && ('cache_creation_input_tokens' in raw || raw.iterations) ? chargesIn(raw) : [];
  const counted = totalOf(charges);
  const isComplete = counted && counted.total >= (tokens?.total ?? 0);
  return defined({
    ...(isComplete ? { tokens: counted, charges } : { tokens }),
    model: textAt(part, 'modelId') || textAt(part, 'response.modelId') || undefined,
    tier: [raw, ...metadata].map(tierIn).find(Boolean),
  });
}

/** The result of a tool that the provider ran, from the AI SDK's part for it: a model's own, or the one in a step. */
export function hostedResultIn(part: object): ToolResult {
  const output = at(part, 'result') ?? at(part, 'output');
  const hasFailed = at(part, 'isError') || at(part, 'type') === 'tool-error';
  const failure = hasFailed ? (at(part, 'error') ?? output ?? 'The tool failed') : failureIn(output);
  const error = failure ? errorText(failure) : undefined;
  return { id: textAt(part, 'toolCallId'), name: textAt(part, 'toolName'), output, error };
}

/** OpenAI's hosted MCP tools and Gemini's code execution report a failure within an ordinary result. */
function failureIn(output: unknown): unknown {
  if (!isObject(output)) return undefined;
  if (output.type === 'call') return output.error;
  return /^OUTCOME_(FAILED|DEADLINE_EXCEEDED)$/.test(String(output.outcome)) && (output.output || output.outcome);
}

function callIn(part: Fields): WireCall {
  return { id: textAt(part, 'toolCallId'), name: textAt(part, 'toolName'), json: asText(part.input) };
}

function resultsIn(message: Fields): ToolResult[] {
  return partsIn(message, 'tool-result').map((part) => {
    const output = at(part, 'output.value');
    const error = textAt(part, 'output.type').startsWith('error') ? asText(output) : undefined;
    return { id: textAt(part, 'toolCallId'), name: textAt(part, 'toolName'), output, error };
  });
}

function callsOf({ calls }: WireReply): Fields[] {
  return calls.map(({ id, name, json }) => ({ type: 'tool-call', toolCallId: id, toolName: name, input: json }));
}

/** The finish reason and the usage of a reply. Specification v2, which ai 5 has, gives them as plain values. */
export function endingOf(hasCalls: boolean, tokens: Tokens | undefined, specification: string | undefined): Fields {
  const reason = hasCalls ? 'tool-calls' : 'stop';
  if (specification === 'v2') {
    const { prompt, completion, total, cached } = tokens ?? {};
    const usage = { inputTokens: prompt, outputTokens: completion, totalTokens: total, cachedInputTokens: cached };
    return { finishReason: reason, usage };
  }
  const cache = tokens?.cached && { noCache: tokens.prompt - tokens.cached, cacheRead: tokens.cached };
  return {
    finishReason: { unified: reason, raw: reason },
    usage: { inputTokens: { total: tokens?.prompt, ...cache }, outputTokens: { total: tokens?.completion } },
  };
}
