import { DENIED, decide } from '../../session/approval.ts';
import type { BranchRecorder } from '../../session/branch-recorder.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import type { PendingCalls } from '../../session/pending-calls.ts';
import type { Scope } from '../../session/scope.ts';
import { perSession, type Session } from '../../session/session.ts';
import { UNNAMED } from '../../trace/names.ts';
import { printName } from '../../trace/print.ts';
import { defined, isObject } from '../../trace/values.ts';
import { partsOf } from '../kit/sdk/messages.ts';
import { AI } from './private-api.ts';
import type { CallPart, ModelMessage, Part } from './types.ts';

interface Waiting {
  call: CallRecorder;
  branch: BranchRecorder;
}

/** The calls of a run that await approval, by approval id. */
const waitingIn = perSession('ai-sdk-approvals', () => new Map<string, Waiting>());

export function awaitApproval(approvalId: string, waiting: Waiting): void {
  waitingIn(waiting.branch.session).set(approvalId, waiting);
}

/**
 * The branch that these messages resume by answering its requests, the calls that may now run, and those from
 * before this run that they deny.
 */
export function resumedBy(
  messages: ModelMessage[],
  { session, parent }: Scope,
): { branch: BranchRecorder | undefined; approved: CallRecorder[]; deniedEarlier: CallPart[] } {
  const waiting = waitingIn(session);
  const last = messages.at(-1);
  const approved: CallRecorder[] = [];
  const deniedEarlier: CallPart[] = [];
  let branch: BranchRecorder | undefined;
  for (const part of last?.role === 'tool' ? partsOf(last) : []) {
    if (part.type !== 'tool-approval-response') continue;
    const found = waiting.get(part.approvalId ?? '');
    if (!found && !part.approved)
      deniedEarlier.push(...callBehind(part, messages).map((call) => ({ ...call, reason: part.reason })));
    if (!found || found.branch.parent !== parent) continue;
    waiting.delete(part.approvalId ?? '');
    branch = found.branch;
    found.call.noteApproval(part.approved ? 'granted' : 'denied');
    if (part.approved) approved.push(found.call);
    else found.call.reject('denied', part.reason ?? DENIED);
  }
  return { branch, approved, deniedEarlier };
}

function callBehind({ approvalId }: Part, messages: ModelMessage[]): CallPart[] {
  const parts = messages.flatMap(partsOf);
  const request = parts.find((part) => part.type === 'tool-approval-request' && part.approvalId === approvalId);
  return parts
    .filter((part): part is CallPart => part.type === 'tool-call' && part.toolCallId === request?.toolCallId)
    .slice(-1);
}

/** The requests for approval that these messages leave open, and a call that waits for the app to run it, if any does. */
export function openIn(messages: ModelMessage[]): { requests: Part[]; clientCall: Part | undefined } {
  const parts = messages.flatMap(partsOf);
  const has = (type: string, key: 'approvalId' | 'toolCallId', part: Part): boolean =>
    parts.some((other) => other.type === type && other[key] === part[key]);
  return {
    requests: parts.filter(
      (part) => part.type === 'tool-approval-request' && !has('tool-approval-response', 'approvalId', part),
    ),
    clientCall: parts.find(
      (part) =>
        part.type === 'tool-call' &&
        !part.providerExecuted &&
        !has('tool-result', 'toolCallId', part) &&
        !has('tool-approval-request', 'toolCallId', part),
    ),
  };
}

/** Asks the test about a request in `messages`, which this run or the one that it resumes has made. */
export async function answerTo(session: Session, request: Part, messages: ModelMessage[]): Promise<Part> {
  const { approvalId = '' } = request;
  const [{ toolName: name, input, providerExecuted }] = callBehind(request, messages) as [CallPart];
  const call = waitingIn(session).get(approvalId)?.call;
  const by = call?.agent ?? session.options.interrupts?.find((other) => other.name === name)?.by ?? UNNAMED;
  const decision = await decide(session, { name, input, ...call?.span, by }, { name: 'the AI SDK', takes: ['deny'] });
  const reason = typeof decision === 'object' ? decision.deny : undefined;
  return defined({
    type: 'tool-approval-response',
    approvalId,
    approved: decision === true,
    reason,
    providerExecuted: providerExecuted || undefined,
  });
}

/** Approved calls run ahead of the next step. One that we did not see start must not have a tool's output in its prompt. */
export function checkApprovedCalls(calls: PendingCalls<CallRecorder>, messages: ModelMessage[]): void {
  for (const call of calls.items) {
    calls.delete(call);
    const { id, span } = call;
    const parts = messages.at(-1)?.content;
    const output = Array.isArray(parts) ? parts.find((part) => part.toolCallId === id)?.output : undefined;
    if (!isObject(output)) continue;
    // The SDK checks an approved call again, against the tool's schema and the agent's policy.
    if (output.type === 'execution-denied') call.reject('denied', DENIED);
    else if (String(output.type).startsWith('error')) call.reject('invalid input', output.value);
    else AI.mismatch(`It ran the tool ${printName(span.name)} without reporting the call.`);
  }
}
