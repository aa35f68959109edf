import { anthropic } from '../../../http/formats/anthropic.ts';
import { errorText, listAt, type ReplyCalls, textAt } from '../../../http/formats/format.ts';
import { gemini } from '../../../http/formats/gemini.ts';
import { callsInItems } from '../../../http/formats/responses-reply.ts';
import { activeScope, scopes } from '../../../session/scope.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import { intercept, ownerOf } from '../../../support/intercept.ts';
import { cutOffBy } from '../../../trace/endings.ts';
import { agentKey } from '../../../trace/names.ts';
import { asText } from '../../../trace/print.ts';
import { tierIn } from '../../../trace/tokens.ts';
import { at, type Fields } from '../../../trace/values.ts';
import { HostedCalls } from '../../kit/hosted-calls.ts';
import { noteOutputError } from '../../kit/output-errors.ts';
import { ANTHROPIC } from '../private-api.ts';
import type { ChatMessage, ChatModel, Generation } from '../types.ts';
import { textOf } from './messages.ts';

/** The keys under which the providers' packages say why a reply ended. */
const FINISH_REASON = /^(normalized_)?(finish|stop|done)_?reason$/i;

/** The events that Anthropic has streamed in a step's latest attempt. */
const anthropicEvents = new WeakMap<StepRecorder, Fields[]>();

/** Records why a reply is not whole, and who served it, if the reply or this chunk of it says so. */
export function recordMetadata(step: StepRecorder, generation: Generation): void {
  const metadata = metadataOf(generation);
  const reasons = Object.entries(metadata).flatMap(([key, value]) => (FINISH_REASON.test(key) ? [value] : []));
  for (const reason of [...reasons, at(metadata, 'incomplete_details.reason')]) step.noteCutOff(cutOffBy(reason));
  if (metadata.refusal) step.noteCutOff('refusal');
  const model = textAt(metadata, 'model_name') || textAt(metadata, 'model') || undefined;
  step.noteUsage({ model, tier: tierIn(metadata) ?? tierIn(metadata.usage) });
}

/** Records what the providers' packages for LangChain 0.3 get wrong. Their requests may be out of our sight. */
export function recordFromProviderForm(step: StepRecorder, generation: Generation): void {
  const { id, status, usage } = metadataOf(generation);
  // `ChatOpenAI` drops the last event of a response that is incomplete.
  if (String(id).startsWith('resp_') && status === undefined) step.noteCutOff('other');
  // `ChatAnthropic` leaves cached tokens out of the prompt's.
  if (at(usage, 'cache_read_input_tokens') !== undefined)
    step.noteUsage({ tokens: anthropic.readReply(anthropicEvents.get(step) ?? [{ content: [], usage }]).tokens });
}

/** An output parser checks a reply after the model call. The app may catch its error, and `includeRaw` drops it. */
export function watchOutputParsers(parsers: object): void {
  intercept(parsers, 'invoke', (proceed, args) => {
    if (!activeScope()) return proceed(...args);
    const [reply] = args as [ChatMessage | string];
    return Promise.resolve(proceed(...args)).catch((error: unknown) => {
      const texts =
        typeof reply === 'string'
          ? [reply]
          : [...listAt(reply, 'tool_calls').map((call) => asText(call.args)), textOf(reply)];
      texts.some((text) => noteOutputError(text, error));
      throw error;
    });
  });
}

/** Records the calls that the provider ran. Each package passes them on in its provider's form, which the wire formats read. */
export function recordHosted(step: StepRecorder, generation: Generation, offered: string[]): void {
  const { message } = generation;
  const hosted = HostedCalls.in(step.branch.session);
  const clientIds = [...(message.tool_calls ?? []), ...(message.invalid_tool_calls ?? [])].map(({ id }) => id);
  const items = listAt(
    message,
    at(message, 'response_metadata.output') ? 'response_metadata.output' : 'additional_kwargs.tool_outputs',
  );
  const blocks = listAt(message, 'content');
  const onlyHosted = ({ calls, results }: ReplyCalls): ReplyCalls => ({
    calls: calls.filter(({ isHosted }) => isHosted),
    results,
  });
  const replies = [
    callsInItems(items.filter(({ call_id: id }) => typeof id !== 'string' || !clientIds.includes(id))),
    onlyHosted(anthropic.readReply(anthropicEvents.get(step) ?? [{ content: blocks.map(asAnthropicBlock) }])),
    onlyHosted(gemini.readReply([{ candidates: [{ ...metadataOf(generation), content: { parts: blocks } }] }])),
  ];
  anthropicEvents.delete(step);
  for (const { type, error } of items) if (type === 'mcp_list_tools' && error) step.noteError(errorText(error));
  for (const { calls, results = [] } of replies) {
    for (const result of results) hosted.finish(result);
    for (const call of calls) hosted.record(step, { ...call, name: nameIn(offered, call.name) });
  }
}

/** `ChatAnthropic` drops the blocks of most hosted tools from a stream, so we keep the client's own events. */
export function keepAnthropicEvents(model: ChatModel): void {
  if (!('anthropicApiKey' in model)) return;
  const owner = ownerOf(model, 'createStreamWithRetry') ?? ANTHROPIC.missing('createStreamWithRetry');
  intercept(owner, 'createStreamWithRetry', async (proceed, args) => {
    const step = scopes.getStore()?.modelCall?.step;
    const stream = (await proceed(...args)) as AsyncIterable<Fields>;
    if (!step) return stream;
    const events: Fields[] = [];
    anthropicEvents.set(step, events);
    intercept(stream, Symbol.asyncIterator, async function* (iterate) {
      for await (const event of { [Symbol.asyncIterator]: iterate } as AsyncIterable<Fields>) {
        events.push(event);
        yield event;
      }
    });
    return stream;
  });
}

function metadataOf({ message, generationInfo }: Generation): Fields {
  return { ...message.additional_kwargs, ...generationInfo, ...message.response_metadata };
}

/** LangChain's standard blocks for a provider's tool differ from Anthropic's only in their names. */
function asAnthropicBlock(block: Fields): Fields {
  const { type, args, toolCallId, output, status } = block;
  if (type === 'server_tool_call') return { ...block, type: 'server_tool_use', input: args };
  if (type !== 'server_tool_call_result') return block;
  return { type: 'server_tool_result', tool_use_id: toolCallId, content: output, is_error: status === 'error' };
}

/** A reply names a call after its kind, such as `web_search` for the tool `web_search_preview`. */
function nameIn(offered: string[], name: string): string {
  return offered.includes(name) ? name : (offered.find((tool) => agentKey(tool).startsWith(agentKey(name))) ?? name);
}
