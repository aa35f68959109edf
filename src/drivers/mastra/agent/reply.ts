import type { CallRecorder } from '../../../session/call-recorder.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import { isObject, jsonIn } from '../../../trace/values.ts';
import { cutOffBy, tokensIn } from '../../kit/sdk/messages.ts';
import type { ModelResult, StreamPart } from '../../kit/sdk/types.ts';
import { callWithoutStep, finishCall } from '../../kit/tool-call.ts';
import { MASTRA } from '../private-api.ts';
import type { Invocation } from './invocation.ts';

/** The same reply, each part of which is recorded before Mastra gets it. */
export function recordReply(invocation: Invocation, step: StepRecorder, result: ModelResult): ModelResult {
  const reader = result.stream?.getReader() ?? MASTRA.mismatch("A model's reply has no stream.");
  const reply = new Reply(invocation, step);
  const stream = new ReadableStream<StreamPart>({
    async pull(controller) {
      const { done, value: part } = await reader.read().catch((error: unknown) => {
        step.fail(error);
        throw error;
      });
      reply.record(done ? { type: 'end' } : part);
      if (done) controller.close();
      else controller.enqueue(part);
    },
    cancel: (reason) => reader.cancel(reason),
  });
  // A WebSocket's handle is a hidden field of the result.
  const fields = { ...Object.getOwnPropertyDescriptors(result), stream: { value: stream, enumerable: true } };
  return Object.defineProperties({}, fields);
}

class Reply {
  readonly #invocation: Invocation;
  readonly #step: StepRecorder;
  #text = '';
  #hasFailed = false;

  constructor(invocation: Invocation, step: StepRecorder) {
    this.#invocation = invocation;
    this.#step = step;
  }

  record(part: StreamPart): void {
    if (part.type === 'text-delta') this.#text += part.delta ?? '';
    else if (part.type === 'tool-call') this.#call(part);
    else if (part.type === 'tool-result' && !part.preliminary) this.#hostedResult(part);
    else if (part.type === 'tool-approval-request') this.#hostedApproval(part);
    else if (part.type === 'error') this.#fail(part.error);
    else if (part.type === 'finish') this.#finish(part);
    else if (part.type === 'end' && this.#step.span.status === 'unfinished') this.#respond();
  }

  #respond(): void {
    if (!this.#hasFailed) this.#step.respond({ text: this.#text });
  }

  #call({ toolCallId, toolName, input, providerExecuted }: StreamPart): void {
    const { calls } = this.#invocation;
    const [id, name] = [String(toolCallId), String(toolName)];
    const parsed = typeof input === 'string' ? (jsonIn(input || '{}') ?? input) : input;
    this.#respond();
    if (providerExecuted) {
      const call = this.#step.call(id, name, parsed);
      call.start();
      calls.atProvider.set(id, call);
    } else calls.add(this.#step, id, name, parsed);
  }

  /** The result may be that of a call from an earlier step, or from before this run. */
  #hostedResult({ toolCallId, toolName, result, isError }: StreamPart): void {
    const { calls, session, activation } = this.#invocation;
    const id = String(toolCallId);
    const call: CallRecorder =
      calls.atProvider.get(id) ?? callWithoutStep(session, activation, id, String(toolName), undefined);
    calls.atProvider.delete(id);
    if (isError) call.fail(result);
    // A hosted MCP server's failure is a field of its result.
    else if (isObject(result) && result.type === 'call' && result.error) call.fail(result.error);
    else finishCall(call, result);
  }

  #hostedApproval({ toolCallId }: StreamPart): void {
    const { calls } = this.#invocation;
    calls.atProvider.get(String(toolCallId))?.requestApproval().suspend();
    calls.isWaiting = true;
  }

  #fail(error: unknown): void {
    this.#hasFailed = true;
    this.#step.fail(error);
  }

  #finish({ finishReason, usage }: StreamPart): void {
    const reason = String(isObject(finishReason) ? finishReason.unified : finishReason);
    const tokens = tokensIn(usage);
    if (reason === 'error' && !this.#hasFailed) this.#fail(new Error('The model ended its reply with an error'));
    if (this.#hasFailed) this.#step.noteTokens(tokens);
    else this.#step.respond({ text: this.#text, tokens, cutOff: cutOffBy(reason) });
  }
}
