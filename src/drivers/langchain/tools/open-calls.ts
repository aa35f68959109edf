import { isDeepStrictEqual } from 'node:util';
import type { CallRecorder } from '../../../session/call-recorder.ts';
import { type CallKey, type CallResult, PendingCalls } from '../../../session/pending-calls.ts';
import { perSession } from '../../../session/session.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import type { TransferRecorder } from '../../../session/transfer-recorder.ts';
import { printName } from '../../../trace/print.ts';
import { keyOfCall } from '../../kit/tool-call.ts';
import type { NodeActivation } from '../graph/node-activation.ts';
import { targetInName } from '../graph/shape.ts';
import { roleOf, textOf } from '../model/messages.ts';
import type { ChatMessage, Tool, ToolCall } from '../types.ts';

/** A call that a model made, and that has no outcome yet. */
export interface OpenCall {
  call: CallRecorder;
  step: StepRecorder;
  agent: NodeActivation;
  isOffered: boolean;
  /** Earlier tool results with this call's id, which are not its result. Some providers use an id again in a later turn. */
  stale: ChatMessage[];
  /** A tool has started on this call. */
  isClaimed?: boolean;
  /** The model was given a LangChain tool of this name, and not only its schema. */
  hasBody: boolean;
  isInGraph?: boolean;
  /** Another tool ran under this call's id. */
  isReplaced?: boolean;
  /** A tool ran for it with other arguments and no id. */
  isEdited?: boolean;
}

/** A call that looks like structured output. If a tool then runs for it, `asCall` makes it an ordinary call. */
export interface OutputCall extends Pick<OpenCall, 'step' | 'stale'> {
  call: ToolCall;
  asCall(): OpenCall;
  /** The framework has answered it. */
  onResult(result: ChatMessage): void;
}

/** Whether a result without a run of the tool means that the call was turned down. */
export type DeclineTest = (request: OpenCall) => boolean;

/** The open calls of one graph. A model call and the tool call that it asks for run in different nodes. */
export class OpenCalls {
  readonly open: PendingCalls<OpenCall> = new PendingCalls(({ call }) => keyOfCall(call));
  readonly outputs: PendingCalls<OutputCall> = new PendingCalls(({ call }) => keyOf(call));
  readonly #closed = new PendingCalls<OpenCall>(({ call }) => keyOfCall(call));

  /**
   * The model's call that a tool is about to run, if any. `mayEdit` tells the calls that the code around the tool could
   * have changed, although it passes no id to say so.
   */
  claim(toolCall: ToolCall, mayEdit: (request: OpenCall) => boolean): OpenCall | undefined {
    const waiting = this.open.items.filter(({ isClaimed }) => !isClaimed);
    const request =
      this.open.find(keyOf(toolCall), (other) => !other.isClaimed && mayRun(other, toolCall)) ??
      this.#runAgain(toolCall) ??
      replacement(waiting, toolCall) ??
      this.outputs.take(keyOf(toolCall), ({ call }) => call.name === toolCall.name)?.asCall() ??
      closestEdit(waiting.filter(mayEdit), toolCall);
    if (request) this.open.add(Object.assign(request, { isClaimed: true }));
    return request;
  }

  /** The call's tool has returned or thrown. It may be run again until its result is in the conversation. */
  close(request: OpenCall): void {
    if (this.open.delete(request)) this.#closed.add(request);
  }

  /** The calls that have not started. */
  get pending(): CallRecorder[] {
    return this.open.items.map(({ call }) => call).filter(({ span }) => span.status === 'pending');
  }

  /** An agent has accepted its structured output. A call that `messages` answer was that output, under a schema's title. */
  acceptOutput(messages: ChatMessage[]): void {
    for (const output of this.outputs.items) this.outputs.delete(output);
    for (const request of this.open.items) {
      if (!messages.some(({ tool_call_id: id }) => id === request.call.id)) continue;
      this.open.delete(request);
      request.step.withdraw(request.call);
    }
  }

  /** A tool node has failed, as some do for a call to a tool that they do not have. */
  rejectUnknown(tools: Tool[], error: unknown): void {
    for (const request of this.open.items) {
      if (request.isOffered || tools.some(({ name }) => name === request.call.span.name)) continue;
      this.open.delete(request);
      request.call.reject('not available', error);
    }
  }

  asTransfer(request: OpenCall, to: string): TransferRecorder {
    this.open.delete(request);
    this.#closed.delete(request);
    return request.step.convertToTransfer(request.call, to);
  }

  /** Settles the calls that these messages answer although no tool ran, and returns them. */
  settle(messages: ChatMessage[], isDeclined: DeclineTest = () => false): OpenCall[] {
    for (const request of this.#closed.items) if (!request.step.isLatest) this.#closed.delete(request);
    for (const output of this.outputs.items) if (!output.step.isLatest) this.outputs.delete(output);
    takeAnswered(this.#closed, messages);
    for (const [output, { message }] of takeAnswered(this.outputs, messages)) output.onResult(message);
    return takeAnswered(this.open, messages, ({ isClaimed }) => !isClaimed).map(([request, { message }]) => {
      this.#answer(request, message, request.isReplaced || isDeclined(request));
      return request;
    });
  }

  /** A retry is the same call. Any other run under the same id is a call of its own, in the same turn. */
  #runAgain(toolCall: ToolCall): OpenCall | undefined {
    const failed = this.#closed.take(
      keyOf(toolCall),
      (other) => other.call.span.status !== 'ok' && mayRun(other, toolCall),
    );
    if (failed) return { ...failed, call: failed.step.retry(failed.call) };
    // If the turn had only that one call, the second run is recorded as a call that code made.
    const earlier = this.#closed.items.find(({ call }) => call.id === toolCall.id);
    return earlier && (earlier.isEdited || earlier.step.span.requests.length > 1)
      ? callInSameTurn(earlier, toolCall)
      : undefined;
  }

  #answer(request: OpenCall, result: ChatMessage, isDeclined: boolean): void {
    const { call, isOffered } = request;
    const { session } = call.scope;
    const { name } = call.span;
    if (isDeclined || call.span.approval === 'denied' || result.status === 'error' || !isOffered) {
      const to = isOffered ? undefined : targetInName(name);
      const rejected = to === undefined ? call : this.asTransfer(request, to);
      rejected.reject(isOffered ? 'denied' : 'not available', textOf(result));
    } else if (call.stub) {
      session.refuse(
        `The stub tools.${printName(name)} replaced nothing: the app answered that call without a LangChain tool.`,
      );
    } else if (session.stubs.forbids(name)) {
      session.refuse(
        `The app answered a call to ${printName(name)} without a LangChain tool, so code that ${session.stubs.forbidder} does not allow may have run. ${session.stubs.adviceOn(name, false)}`,
      );
    } else if (request.isInGraph || request.hasBody) {
      // A review node or a middleware answers calls that it skips, and a LangChain tool would have been seen to run.
      call.finishUnseen(textOf(result));
    } else {
      call.finishFromResult(textOf(result), undefined);
    }
  }
}

/** The calls of models that run outside any graph. */
export const callsOutsideGraphs = perSession('langchain-calls-outside-graphs', () => new OpenCalls());

function keyOf({ id, name, args }: ToolCall): CallKey {
  return { id, name, input: args };
}

/** A hand-written tool node may pass only the arguments, and no id. They must then be the model's. */
function mayRun({ call }: OpenCall, { id, name, args }: ToolCall): boolean {
  return call.span.name === name && (id !== undefined || isDeepStrictEqual(call.span.input, args));
}

function callInSameTurn({ step, agent, stale }: OpenCall, { id = '', name, args }: ToolCall): OpenCall {
  return { call: step.call(id, name, args), step, agent, stale, isOffered: true, hasBody: true };
}

/** A reviewer or middleware has put another tool under the id of a call. */
function replacement(waiting: OpenCall[], toolCall: ToolCall): OpenCall | undefined {
  const replaced = waiting.find(({ call }) => call.id === toolCall.id);
  return replaced && callInSameTurn(Object.assign(replaced, { isReplaced: true }), toolCall);
}

/** Of the calls to this tool, the one that has the most arguments left as they were. */
function closestEdit(requests: OpenCall[], { name, args }: ToolCall): OpenCall | undefined {
  const kept = ({ call }: OpenCall): number =>
    Object.entries(args ?? {}).filter(([key, value]) => isDeepStrictEqual(Object(call.span.input)[key], value)).length;
  const [request] = requests.filter(({ call }) => call.span.name === name).sort((a, b) => kept(b) - kept(a));
  return request && Object.assign(request, { isEdited: true });
}

/** Removes the calls that these messages answer, and gives each with its result. */
function takeAnswered<Request extends OpenCall | OutputCall>(
  calls: PendingCalls<Request>,
  messages: ChatMessage[],
  accepts?: (request: Request) => boolean,
): [Request, CallResult & { message: ChatMessage }][] {
  if (calls.size === 0) return [];
  const ids = new Set<string | undefined>(calls.items.map(({ call }) => call.id));
  const stale = calls.items.flatMap((request) => request.stale);
  const results = [];
  for (const message of messages.toReversed()) {
    const { tool_call_id: id, name } = message;
    // A result answers only a call that came before it.
    for (const call of message.tool_calls ?? []) ids.delete(call.id);
    const isStale = stale.some((other) => other === message || (other.id && other.id === message.id));
    if (ids.has(id) && roleOf(message) === 'tool' && !isStale) results.unshift({ id, name, message });
  }
  return calls.takeAnswered(results, accepts);
}
