import { hostedResultIn } from '../../http/formats/gateway.ts';
import { DENIED } from '../../session/approval.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { PendingCalls } from '../../session/pending-calls.ts';
import type { TransferRecorder } from '../../session/transfer-recorder.ts';
import { printName } from '../../trace/print.ts';
import { isError, isObject } from '../../trace/values.ts';
import { finishHosted, HostedCalls, startHosted } from '../kit/hosted-calls.ts';
import { leaveToClient } from '../kit/sdk/client-calls.ts';
import { keyOfPart } from '../kit/sdk/messages.ts';
import { isToolSearch } from '../kit/sdk/tool-kinds.ts';
import { callWithoutStep } from '../kit/tool-call.ts';
import { awaitingApproval } from './approvals.ts';
import { extensions } from './extension.ts';
import type { ModelCall } from './model-call.ts';
import { AI } from './private-api.ts';
import type { CallPart, ModelMessage, Part } from './types.ts';

export type ToolRequest = CallRecorder | TransferRecorder;

export function isCall(request: ToolRequest): request is CallRecorder {
  return request.span.kind === 'call';
}

/** What the model asked for in one step. Calls that run show as they start, and the rest when the step ends. */
export class StepRequests {
  readonly #modelCall: ModelCall;
  readonly #prompt: ModelMessage[];
  readonly #started: { part: CallPart; request: ToolRequest }[] = [];

  constructor(modelCall: ModelCall, prompt: ModelMessage[]) {
    this.#modelCall = modelCall;
    this.#prompt = prompt;
  }

  /** Whether a call waits for approval, or for the app to run it. */
  get isWaiting(): boolean {
    return this.#modelCall.step.span.requests.some(({ status }) => status === 'pending');
  }

  add(part: CallPart): ToolRequest {
    const { step } = this.#modelCall;
    if (step.span.status === 'unfinished') step.respond({});
    const request = this.#record(part);
    this.#started.push({ part, request });
    return request;
  }

  /** Puts every request in the model's order. Returns whether any was for the app to run or to approve. */
  settle(content: Part[]): boolean {
    const { step, setup } = this.#modelCall;
    const { branch, activation } = step;
    const hosted = HostedCalls.in(branch.session);
    // Copies, since `generateText` lists the first of the calls that share an id in the place of each.
    const calls = content.flatMap((part) => (part.type === 'tool-call' ? { ...(part as CallPart) } : []));
    const asked = content.filter(({ type }) => type === 'tool-approval-request');
    const approvals = pair(calls, asked, ({ toolCall = {} }) => toolCall);
    const unaskedFirst = calls.toSorted((a, b) => Number(approvals.has(a)) - Number(approvals.has(b)));
    const started = pair(unaskedFirst, this.#started, ({ part }) => part);
    const requests = new Map<CallPart, ToolRequest>();
    for (const part of calls) {
      const known = part.providerExecuted && !approvals.has(part) && hosted.reportedAgain(keyOfPart(part));
      if (known) startHosted(known);
      else requests.set(part, started.get(part)?.request ?? this.#record(part));
    }
    step.reorder([...requests.values()]);
    /** Returns whether an approval keeps the call from running. In ai 7 a policy may answer at once, with no human asked. */
    const holdForApproval = (call: CallRecorder, part: CallPart): boolean => {
      const id = approvals.get(part)?.approvalId;
      if (!id) return false;
      const response = content.find(({ type, approvalId }) => type === 'tool-approval-response' && approvalId === id);
      if (!response) awaitingApproval(branch.session).set(id, { call: call.requestApproval(), branch });
      else if (!response.approved) call.reject('denied', response.reason ?? DENIED);
      return !response?.approved;
    };
    for (const [part, request] of requests) {
      // The provider has run its own tool, whatever the client's schema says of the input.
      if (part.providerExecuted && isCall(request)) {
        if (!holdForApproval(hosted.add(request), part)) startHosted(request);
        continue;
      }
      const result = content.find((other) => other.toolCallId === request.id && isResult(other));
      if (part.invalid) refuse(request, part.error);
      else if (isCall(request) && !holdForApproval(request, part) && request.span.status === 'pending') {
        // A call that reached no gate is the app's to run, unless it is ai 7's tool search, whose body the SDK makes anew.
        if (result && isToolSearch(setup.tools?.[part.toolName]))
          finishHosted(request.markIrreplaceable(), hostedResultIn(result));
        else leaveToClient(request, branch, this.#prompt);
      }
      const sharesId = calls.some((other) => other !== part && other.toolCallId === request.id);
      if (request.span.status === 'pending' && result && !sharesId)
        AI.mismatch(`It ran the tool ${printName(part.toolName)} without reporting the call.`);
    }
    for (const part of content.filter((part) => part.providerExecuted && isResult(part) && !part.preliminary)) {
      const result = hostedResultIn(part);
      // Its call may have been made before this run.
      if (!hosted.finish(result))
        finishHosted(callWithoutStep(branch.session, activation, result.id, result.name, part.input), result);
    }
    return this.isWaiting || [...requests.keys()].some((part) => !part.providerExecuted);
  }

  #record({ toolCallId, toolName, input }: CallPart): ToolRequest {
    const { step, setup } = this.#modelCall;
    const to = setup.agent?.transferTarget?.(toolName);
    if (to !== undefined) return step.transfer(toolCallId, toolName, to);
    const call = step.call(toolCallId, toolName, input);
    if (extensions.current?.isWrapper(setup.tools?.[toolName])) call.markWrapper();
    return call;
  }
}

/** For each call, the item that is about it, such as the start of its run. */
function pair<Item>(calls: CallPart[], items: Item[], callOf: (item: Item) => Partial<Part>): Map<unknown, Item> {
  const unpaired = new PendingCalls<CallPart>(keyOfPart);
  for (const call of calls) if (!call.invalid || call.providerExecuted) unpaired.add(call);
  return new Map(items.map((item) => [unpaired.take(keyOfPart(callOf(item))), item]));
}

export function refuse(request: ToolRequest, error: unknown): void {
  const original = isObject(error) && error.originalError !== undefined ? error.originalError : error;
  const isUnknown = isError(original) && (original.name === 'AI_NoSuchToolError' || 'availableTools' in original);
  request.reject(isUnknown ? 'not available' : 'invalid input', original);
}

function isResult({ type }: Part): boolean {
  return type === 'tool-result' || type === 'tool-error';
}
