import type { ModelRequest, WireResponse } from '../session/replayer.ts';
import { isObject, jsonIn } from '../trace/values.ts';
import { AWS_EVENTS_TYPE, awsFailureIn } from './bedrock/event-stream.ts';
import { hasEndMark, storedEvents } from './body.ts';
import { failureIn, type ParsedRequest } from './caller.ts';
import { anthropic } from './formats/anthropic.ts';
import { anthropicOnBedrock } from './formats/bedrock.ts';
import { chat } from './formats/chat.ts';
import { converse } from './formats/converse.ts';
import { type Format, listAt, type ReadReply, textAt } from './formats/format.ts';
import { gateway } from './formats/gateway.ts';
import { gemini } from './formats/gemini.ts';
import { ollama } from './formats/ollama.ts';
import { responses } from './formats/responses.ts';
import { BEDROCK_EMBEDDINGS, modelOf } from './request.ts';

const FORMATS = [chat, responses, anthropic, gemini, gateway, converse, anthropicOnBedrock, ollama];
/** Other APIs in which a model writes a reply, unlike those for embeddings, moderation or files. */
const OTHER_FORMATS = /\/(interactions|model\/.+\/invoke[\w-]*|completions|chat|generate)$/;
const MODEL_PATHS = ['model', 'message.model', 'response.model', 'modelVersion'];
const PROMPT_KEYS = ['messages', 'input', 'inputText', 'prompt', 'message'];

/** What a request asks of a model, or `undefined` if it asks for no reply. */
export function parseRequest(request: ModelRequest): ParsedRequest | undefined {
  const { body } = request;
  const path = request.url.pathname;
  const headers = new Headers(request.headers);
  const head = { body, model: modelOf(request), userAgent: headers.get('user-agent') };
  if (/count.tokens/.test(path) || BEDROCK_EMBEDDINGS.test(path)) return undefined;
  const format = FORMATS.find((other) => other.matches(path, body, `${head.userAgent} ${request.url.host}`));
  if (format) return { ...head, format, content: format.readRequest(body, path, headers) };
  const asks = OTHER_FORMATS.test(path) && PROMPT_KEYS.some((key) => key in body);
  if (!asks && !(/\/invoke[\w-]*$/.test(path) && 'messages' in body)) return undefined;
  const tools = [...listAt(body, 'tools'), ...listAt(body, 'toolConfig.tools')].map(
    (tool) => ['name', 'function.name', 'toolSpec.name', 'type'].map((key) => textAt(tool, key)).find(Boolean) ?? '',
  );
  const isStream = body.stream === true || path.endsWith('-stream');
  return { ...head, content: { messages: [], tools, results: [], isStream } };
}

/** What a response says, as far as it has arrived. */
export function parseReply(format: Format | undefined, response: WireResponse): ReadReply {
  const { events = storedEvents(response), abandoned, contentType } = response;
  const streamFailure = contentType.startsWith(AWS_EVENTS_TYPE) ? awsFailureIn(events) : undefined;
  const failure = streamFailure ?? failureIn(response);
  if (response.status >= 400 || response.status === 0) return { text: '', calls: [], failure };
  const data = events?.map((event) => event.data) ?? [response.body ?? jsonIn(response.text ?? '')].flat();
  const payloads = data.filter(isObject);
  if (!format || payloads.length === 0) {
    const isEmptyStream = format && events?.length === 0 && !abandoned && !failure;
    return { text: '', calls: [], failure, isUnread: !failure, ...(isEmptyStream && { cutOff: 'no_ending' }) };
  }
  const reply = format.readReply(payloads);
  const hasEnded = !events || reply.hasEnding || hasEndMark(events);
  // OpenAI's client aborts a request when the app stops reading, as an app's timeout does.
  if (!abandoned || streamFailure) reply.failure ??= failure;
  else if (failure && !hasEnded) reply.failure ??= 'The app aborted the request before the reply had ended';
  reply.model ??= payloads.flatMap((payload) => MODEL_PATHS.map((path) => textAt(payload, path))).findLast(Boolean);
  const billed = reply.calls.flatMap(({ name, isHosted, billedUses = 1 }) =>
    isHosted ? Array(billedUses).fill(name) : [],
  );
  reply.toolUses = [...(reply.toolUses ?? []), ...billed];
  if (!hasEnded && !abandoned && !reply.failure && !reply.isUnread) reply.cutOff ??= 'no_ending';
  // The count at the start of a stream would pass a budget that the whole reply breaks.
  if (reply.isPartial && !reply.failure) reply.tokens = undefined;
  return reply;
}
