import { promptText, roleFrom, spokenText } from '../../trace/message-text.ts';
import { asText } from '../../trace/print.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import type { Fields } from '../../trace/values.ts';
import type { Format, HistoryEntry, ReadReply, WireCall, WireReply } from './format.ts';
import { addFinishReason, argumentsIn, errorText, listAt, textAt } from './format.ts';

/** From another client to another host, these show that a request is not for the app's own chat route. */
const OWN_FIELDS = ['tools', 'format', 'options', 'keep_alive', 'think'];
const CREATED_AT = '1970-01-01T00:00:00Z';

/** Ollama's own chat API. */
export const ollama: Format = {
  provider: 'ollama',
  streamType: 'application/x-ndjson',

  // Many apps have a chat route of their own at this path, which may take a model and messages too.
  matches: (path, body, clientAndHost = '') =>
    path.endsWith('/api/chat') &&
    typeof body.model === 'string' &&
    (/ollama|:11434$/.test(clientAndHost) || OWN_FIELDS.some((field) => field in body)),

  readRequest(body) {
    const history = ollama.readHistory(body);
    const latest = history.slice(history.findLastIndex(({ isFromModel }) => isFromModel) + 1);
    return {
      messages: listAt(body, 'messages').map(({ role, content }) => ({
        role: roleFrom(role),
        content: promptText(content),
      })),
      tools: listAt(body, 'tools').map((tool) => textAt(tool, 'function.name')),
      results: latest.flatMap(({ results }) => results),
      isStream: body.stream !== false,
    };
  },

  readHistory(body) {
    let unanswered: WireCall[] = [];
    return listAt(body, 'messages')
      .filter(({ role }) => role !== 'system')
      .map((message): HistoryEntry => {
        const calls = callsIn(message);
        const entry = { isFromModel: message.role === 'assistant', text: spokenText(message.content), calls };
        if (calls.length > 0) unanswered = [...calls];
        if (message.role !== 'tool') return { ...entry, results: [] };
        // A result need not have an id or a name. The model then pairs results with calls by their order.
        const [id, name] = [textAt(message, 'tool_call_id'), textAt(message, 'tool_name') || textAt(message, 'name')];
        const index = unanswered.findIndex((call) => (id && call.id ? call.id === id : !name || call.name === name));
        const [call] = index < 0 ? [] : unanswered.splice(index, 1);
        return { ...entry, results: [{ id: call?.id ?? id, name: call?.name ?? name, output: message.content }] };
      });
  },

  body: (reply) => ({ ...contentOf(reply), ...endingOf(reply) }),

  events: (reply) => [
    [{ data: { ...contentOf(reply), done: false } }],
    [{ data: { ...contentOf({ ...reply, text: '', calls: [] }), ...endingOf(reply) } }],
  ],

  error: (_status, message) => ({ error: message }),

  readReply(payloads) {
    const reply: ReadReply = { text: '', calls: [] };
    for (const payload of payloads) {
      reply.text += textAt(payload, 'message.content');
      reply.calls.push(...callsIn(payload.message));
      // A request without messages only loads or unloads its model.
      if (!/load$/.test(textAt(payload, 'done_reason'))) addFinishReason(reply, payload.done_reason);
      if (payload.error) reply.failure = errorText(payload.error);
      reply.tokens = tokensFrom(payload.prompt_eval_count, payload.eval_count) ?? reply.tokens;
    }
    return reply;
  },
};

function callsIn(message: unknown): WireCall[] {
  return listAt(message, 'tool_calls').map(({ id = '', function: called }) => ({
    id: String(id),
    name: textAt(called, 'name'),
    json: asText(Object(called).arguments ?? {}),
  }));
}

function contentOf({ model, text, calls }: WireReply): Fields {
  const uses = calls.map(({ id, name, json }, index) => ({
    id,
    function: { index, name, arguments: argumentsIn(json) },
  }));
  const message = { role: 'assistant', content: text, ...(uses.length > 0 && { tool_calls: uses }) };
  return { model, created_at: CREATED_AT, message };
}

function endingOf({ tokens }: WireReply): Fields {
  const durations = { total_duration: 0, load_duration: 0, prompt_eval_duration: 0, eval_duration: 0 };
  const counts = { prompt_eval_count: tokens?.prompt ?? 0, eval_count: tokens?.completion ?? 0 };
  return { done: true, done_reason: 'stop', ...durations, ...counts };
}
