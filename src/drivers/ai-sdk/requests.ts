import { hostedResultIn } from '../../http/formats/gateway.ts';
import { DENIED } from '../../session/approval.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { PendingCalls } from '../../session/pending-calls.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import type { TransferRecorder } from '../../session/transfer-recorder.ts';
import { printName } from '../../trace/print.ts';
import { isError, isObject } from '../../trace/values.ts';
import { finishHosted, HostedCalls, startHosted } from '../kit/hosted-calls.ts';
import { leaveToClient } from '../kit/sdk/client-calls.ts';
import { keyOfPart } from '../kit/sdk/messages.ts';
import { isToolSearch } from '../kit/sdk/tool-kinds.ts';
import { callWithoutStep } from '../kit/tool-call.ts';
import { awaitApproval } from './approvals.ts';
import type { Extension } from './extension.ts';
import type { StepAgent } from './model-call.ts';
import { AI } from './private-api.ts';
import type { CallPart, ModelMessage, Part, ToolSet } from './types.ts';

export type Request = CallRecorder | TransferRecorder;

export function isCall(request: Request): request is CallRecorder {
  return request.span.kind === 'call';
}

/** What the model asked for in one step. Calls that run show as they start, and the rest when the step ends. */
export class StepRequests {
  readonly #step: StepRecorder;
  readonly #agent: StepAgent | undefined;
  readonly #tools: ToolSet;
  readonly #extension: Extension | undefined;
  readonly #prompt: ModelMessage[];
  readonly #started: { part: CallPart; request: Request }[] = [];

  constructor(
    step: StepRecorder,
    agent: StepAgent | undefined,
    tools: ToolSet,
    extension: Extension | undefined,
    prompt: ModelMessage[],
  ) {
    this.#step = step;
    this.#agent = agent;
    this.#tools = tools;
    this.#extension = extension;
    this.#prompt = prompt;
  }

  /** Whether a call waits for approval, or for the app to run it. */
  get isWaiting(): boolean {
    return this.#step.span.requests.some(({ status }) => status === 'pending');
  }

  add(part: CallPart): Request {
    if (this.#step.span.status === 'unfinished') this.#step.respond({});
    const request = this.#record(part);
    this.#started.push({ part, request });
    return request;
  }

  /** Puts every request in the model's order. Returns whether any was for the app to run or to approve. */
  settle(content: Part[]): boolean {
    const { branch, activation } = this.#step;
    const hosted = HostedCalls.in(branch.session);
    // Copies, since `generateText` lists the first of the calls that share an id in the place of each.
    const calls = content.flatMap((part) => (part.type === 'tool-call' ? { ...(part as CallPart) } : []));
    const asked = content.filter(({ type }) => type === 'tool-approval-request');
    const approvals = pair(calls, asked, ({ toolCall = {} }) => toolCall);
    const unaskedFirst = calls.toSorted((a, b) => Number(approvals.has(a)) - Number(approvals.has(b)));
    const started = pair(unaskedFirst, this.#started, ({ part }) => part);
    const requests = new Map<CallPart, Request>();
    for (const part of calls) {
      const known = part.providerExecuted && !approvals.has(part) && hosted.reportedAgain(keyOfPart(part));
      if (known) startHosted(known);
      else requests.set(part, started.get(part)?.request ?? this.#record(part));
    }
    this.#step.reorder([...requests.values()]);
    for (const [part, request] of requests) {
      const isHeld = (call: CallRecorder): boolean =>
        this.#settleApproval(call, approvals.get(part)?.approvalId, content);
      // The provider has run its own tool, whatever the client's schema says of the input.
      if (part.providerExecuted && isCall(request)) {
        if (!isHeld(hosted.add(request))) startHosted(request);
        continue;
      }
      const result = content.find((other) => other.toolCallId === request.id && isResult(other));
      if (part.invalid) refuse(request, part.error);
      else if (isCall(request) && !isHeld(request) && request.span.status === 'pending') {
        // A call that reached no gate is the app's to run, unless it is ai 7's tool search, whose body the SDK makes anew.
        if (result && isToolSearch(this.#tools[part.toolName]))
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

  /** Returns whether an approval keeps the call from running. In ai 7 a policy may answer at once, and then no human was asked. */
  #settleApproval(call: CallRecorder, approvalId: string | undefined, content: Part[]): boolean {
    if (!approvalId) return false;
    const response = content.find((part) => part.type === 'tool-approval-response' && part.approvalId === approvalId);
    if (response?.approved) return false;
    if (response) call.reject('denied', response.reason ?? DENIED);
    else awaitApproval(approvalId, { call: call.requestApproval(), branch: this.#step.branch });
    return true;
  }

  #record({ toolCallId, toolName, input }: CallPart): Request {
    const to = this.#agent?.transferTarget?.(toolName);
    if (to !== undefined) return this.#step.transfer(toolCallId, toolName, to);
    const call = this.#step.call(toolCallId, toolName, input);
    const tool = this.#tools[toolName];
    if (tool && this.#extension?.isWrapper(tool)) call.markWrapper();
    return call;
  }
}

/** For each call, the item that is about it, such as the start of its run. */
function pair<Item>(calls: CallPart[], items: Item[], callOf: (item: Item) => Partial<Part>): Map<unknown, Item> {
  const unpaired = new PendingCalls<CallPart>(keyOfPart);
  for (const call of calls) if (!call.invalid || call.providerExecuted) unpaired.add(call);
  return new Map(items.map((item) => [unpaired.take(keyOfPart(callOf(item))), item]));
}

function refuse(request: Request, error: unknown): void {
  const original = isObject(error) && error.originalError !== undefined ? error.originalError : error;
  const isUnknown = isError(original) && (original.name === 'AI_NoSuchToolError' || 'availableTools' in original);
  request.reject(isUnknown ? 'not available' : 'invalid input', original);
}

function isResult({ type }: Part): boolean {
  return type === 'tool-result' || type === 'tool-error';
}
