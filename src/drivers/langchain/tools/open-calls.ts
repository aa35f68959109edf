import { isDeepStrictEqual } from 'node:util';
import type { CallRecorder } from '../../../session/call-recorder.ts';
import type { Session } from '../../../session/session.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import type { TransferRecorder } from '../../../session/transfer-recorder.ts';
import { printName } from '../../../trace/print.ts';
import type { NodeActivation } from '../graph/node-activation.ts';
import { promisedTarget } from '../graph/shape.ts';
import { roleOf, textOf } from '../model/messages.ts';
import type { ChatMessage, ToolCall } from '../types.ts';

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
}

/** The open calls of one graph. A model call and the tool call that it asks for run in different nodes. */
export class OpenCalls {
  readonly open = new Set<OpenCall>();

  constructor(session: Session) {
    OpenCalls.allIn(session).push(this);
  }

  static allIn(session: Session): OpenCalls[] {
    return session.slot('langchain-open-calls', () => []);
  }

  /** A hand-written tool node may pass only the arguments, and no id. */
  claim({ id, name, args }: ToolCall): OpenCall | undefined {
    const waiting = [...this.open].filter(({ call, isClaimed }) => !isClaimed && call.span.name === name);
    const request = waiting.find(({ call }) =>
      id === undefined ? isDeepStrictEqual(call.span.input, args) : call.id === id,
    );
    if (request) request.isClaimed = true;
    return request;
  }

  of(agent: NodeActivation): OpenCall[] {
    return [...this.open].filter((request) => request.agent === agent);
  }

  /** The call was no tool call after all, but structured output. */
  withdraw(request: OpenCall): void {
    this.open.delete(request);
    request.step.withdraw(request.call);
  }

  asTransfer(request: OpenCall, to: string): TransferRecorder {
    this.open.delete(request);
    return request.step.convertToTransfer(request.call, to);
  }

  /** Settles the calls that these messages answer although no tool ran, and returns them. */
  settle(messages: ChatMessage[]): OpenCall[] {
    if (this.open.size === 0) return [];
    return [...this.open].filter((request) => {
      const result = request.isClaimed ? undefined : resultOf(request, messages);
      if (result) this.#answer(request, result);
      return result;
    });
  }

  #answer(request: OpenCall, result: ChatMessage): void {
    const { call, isOffered } = request;
    const { session } = call.scope;
    const { name } = call.span;
    this.open.delete(request);
    if (result.status === 'error' || !isOffered) {
      const to = isOffered ? undefined : promisedTarget(name);
      (to === undefined ? call : this.asTransfer(request, to)).reject(
        isOffered ? 'denied' : 'not available',
        textOf(result),
      );
    } else if (session.stubs.get(name)) {
      session.refuse(
        `The stub tools.${printName(name)} replaced nothing: the app answered that call without a LangChain tool.`,
      );
    } else {
      call.finishUnseen(textOf(result));
    }
  }
}

/** A result answers only a call that came before it. */
function resultOf({ call, stale }: OpenCall, messages: ChatMessage[]): ChatMessage | undefined {
  const last = messages.findLast(
    (message) => message.tool_call_id === call.id || message.tool_calls?.some(({ id }) => id === call.id),
  );
  if (!last || roleOf(last) !== 'tool') return undefined;
  return stale.some((other) => other === last || (other.id && other.id === last.id)) ? undefined : last;
}
