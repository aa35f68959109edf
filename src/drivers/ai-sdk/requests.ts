import { DENIED } from '../../session/approval.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import type { TransferRecorder } from '../../session/transfer-recorder.ts';
import { printName } from '../../trace/print.ts';
import { isError, isObject } from '../../trace/values.ts';
import { isToolSearch } from '../kit/sdk/tool-kinds.ts';
import { callWithoutStep } from '../kit/tool-call.ts';
import { awaitApproval } from './approvals.ts';
import type { Extension, StepAgent } from './extension.ts';
import { finishWith, isReportedAgain, openAtProvider, openInApp } from './open-calls.ts';
import { AI } from './private-api.ts';
import type { CallPart, Part, ToolSet } from './types.ts';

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
  readonly #started: { tool: string; request: Request }[] = [];

  constructor(step: StepRecorder, agent: StepAgent | undefined, tools: ToolSet, extension: Extension | undefined) {
    this.#step = step;
    this.#agent = agent;
    this.#tools = tools;
    this.#extension = extension;
  }

  /** Whether a call waits for approval, or for the app to run it. */
  get isWaiting(): boolean {
    return this.#step.span.requests.some(({ status }) => status === 'pending');
  }

  add(part: CallPart): Request {
    if (this.#step.span.status === 'unfinished') this.#step.respond({});
    const request = this.#record(part);
    this.#started.push({ tool: part.toolName, request });
    return request;
  }

  /** Puts every request in the model's order. Returns whether any was for the app to run or to approve. */
  settle(content: Part[]): boolean {
    const { session } = this.#step.branch;
    const open = openAtProvider(session);
    const parts = content.filter(
      (part): part is CallPart => part.type === 'tool-call' && !isReportedAgain(part, content, open),
    );
    const requests = parts.map((part) => this.#claim(part) ?? this.#record(part));
    this.#step.reorder(requests);
    for (const [index, part] of parts.entries()) {
      const request = requests[index] as Request;
      // The provider has run its own tool, whatever the client's schema says of the input.
      if (part.providerExecuted && isCall(request)) {
        if (!this.#settleApproval(request, part, content)) request.start();
        if (request.span.status !== 'rejected') open.set(request.id, request);
        continue;
      }
      if (part.invalid) refuse(request, part.error);
      else if (isCall(request) && !this.#settleApproval(request, part, content) && request.span.status === 'pending')
        this.#settleUngated(request, content);
      if (
        request.span.status === 'pending' &&
        content.some((other) => other.toolCallId === request.id && isResult(other)) &&
        !parts.some((other) => other !== part && other.toolCallId === request.id)
      )
        AI.mismatch(`It ran the tool ${printName(part.toolName)} without reporting the call.`);
    }
    for (const part of content) if (part.providerExecuted && isResult(part)) this.#settleAtProvider(part as CallPart);
    return this.isWaiting || parts.some((part) => !part.providerExecuted);
  }

  /** A call that reached no gate is the app's to run, unless it is ai 7's tool search, whose body the SDK makes anew. */
  #settleUngated(call: CallRecorder, content: Part[]): void {
    const { branch } = this.#step;
    const result = content.find((part) => part.toolCallId === call.id && isResult(part));
    if (result && isToolSearch(this.#tools[call.span.name])) finishWith(call.markIrreplaceable(), result);
    else openInApp(branch.session).set(call.id, { call, branch });
  }

  /** The result may be that of a call from an earlier step, or from before this run. */
  #settleAtProvider(result: CallPart): void {
    const { branch, activation } = this.#step;
    const { toolCallId, toolName, input } = result;
    const call = openAtProvider(branch.session).get(toolCallId);
    if (result.preliminary) return;
    openAtProvider(branch.session).delete(toolCallId);
    finishWith(call ?? callWithoutStep(branch.session, activation, toolCallId, toolName, input), result);
  }

  /** Returns whether an approval keeps the call from running. In ai 7 a policy may answer at once, and then no human was asked. */
  #settleApproval(call: CallRecorder, { providerExecuted }: Part, content: Part[]): boolean {
    const partOf = (type: string): Part | undefined =>
      content.find((part) => part.type === type && part.toolCall?.toolCallId === call.id);
    const request = partOf('tool-approval-request');
    if (!request?.approvalId) return false;
    const response = partOf('tool-approval-response');
    if (response?.approved) return false;
    if (response) call.reject('denied', response.reason ?? DENIED);
    else
      awaitApproval(request.approvalId, { call: call.requestApproval(), branch: this.#step.branch, providerExecuted });
    return true;
  }

  /** Some models give every call the same id, so each started call is claimed once. */
  #claim({ toolCallId, toolName, invalid }: CallPart): Request | undefined {
    const index = invalid
      ? -1
      : this.#started.findIndex(({ tool, request }) => request.id === toolCallId && tool === toolName);
    return index < 0 ? undefined : this.#started.splice(index, 1)[0]?.request;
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

function refuse(request: Request, error: unknown): void {
  const original = isObject(error) && error.originalError !== undefined ? error.originalError : error;
  const isUnknown = isError(original) && (original.name === 'AI_NoSuchToolError' || 'availableTools' in original);
  request.reject(isUnknown ? 'not available' : 'invalid input', original);
}

function isResult({ type }: Part): boolean {
  return type === 'tool-result' || type === 'tool-error';
}
