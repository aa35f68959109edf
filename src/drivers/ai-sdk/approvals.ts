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

/** The calls of a run that await approval, by approval id. */
export const awaitingApproval = perSession(
  'ai-sdk-approvals',
  () => new Map<string | undefined, { call: CallRecorder; branch: BranchRecorder }>(),
);

/**
 * The branch that these messages resume by answering its requests, the calls that may now run, and those from
 * before this run that they deny.
 */
export function resumedBy(
  messages: ModelMessage[],
  { session, parent }: Scope,
): { branch: BranchRecorder | undefined; approved: CallRecorder[]; deniedEarlier: CallPart[] } {
  const waiting = awaitingApproval(session);
  const last = messages.at(-1);
  const approved: CallRecorder[] = [];
  const deniedEarlier: CallPart[] = [];
  let branch: BranchRecorder | undefined;
  for (const part of last?.role === 'tool' ? partsOf(last) : []) {
    if (part.type !== 'tool-approval-response') continue;
    const found = waiting.get(part.approvalId);
    const denied = found || part.approved ? undefined : callBehind(part, messages);
    if (denied) deniedEarlier.push({ ...denied, reason: part.reason });
    if (!found || found.branch.parent !== parent) continue;
    waiting.delete(part.approvalId);
    branch = found.branch;
    found.call.noteApproval(part.approved ? 'granted' : 'denied');
    if (part.approved) approved.push(found.call);
    else found.call.reject('denied', part.reason ?? DENIED);
  }
  return { branch, approved, deniedEarlier };
}

/** The call that a request for approval, or its answer, is about. */
function callBehind({ approvalId }: Part, messages: ModelMessage[]): CallPart | undefined {
  const parts = messages.flatMap(partsOf);
  const request = parts.find((part) => part.type === 'tool-approval-request' && part.approvalId === approvalId);
  return parts.findLast(
    (part): part is CallPart => part.type === 'tool-call' && part.toolCallId === request?.toolCallId,
  );
}

/** The requests for approval that these messages leave open, and a call that waits for the app to run it, if any does. */
export function openIn(messages: ModelMessage[]): { requests: Part[]; clientCall: Part | undefined } {
  const parts = messages.flatMap(partsOf);
  const has = (type: string, key: 'approvalId' | 'toolCallId', part: Part): boolean =>
    parts.some((other) => other.type === type && other[key] === part[key]);
  const isUnanswered = (part: Part): boolean =>
    part.type === 'tool-approval-request' && !has('tool-approval-response', 'approvalId', part);
  const waitsForApp = (call: Part): boolean =>
    !call.providerExecuted &&
    !has('tool-result', 'toolCallId', call) &&
    !has('tool-approval-request', 'toolCallId', call);
  const calls = parts.filter(({ type }) => type === 'tool-call');
  return { requests: parts.filter(isUnanswered), clientCall: calls.find(waitsForApp) };
}

/** Asks the test about a request in `messages`, which this run or the one that it resumes has made. */
export async function answerTo(session: Session, request: Part, messages: ModelMessage[]): Promise<Part> {
  const { approvalId } = request;
  const { toolName: name, input, providerExecuted } = callBehind(request, messages) as CallPart;
  const call = awaitingApproval(session).get(approvalId)?.call;
  const by = call?.agent ?? session.options.interrupts?.find((other) => other.name === name)?.by ?? UNNAMED;
  const decision = await decide(session, { name, input, ...call?.span, by }, { name: 'the AI SDK', takes: ['deny'] });
  const answer = { type: 'tool-approval-response', approvalId, approved: decision === true } as const;
  const reason = typeof decision === 'object' ? decision.deny : undefined;
  return defined({ ...answer, reason, providerExecuted: providerExecuted || undefined });
}

/** Approved calls run ahead of the next step. One that we did not see start must not have a tool's output in its prompt. */
export function checkApprovedCalls(calls: PendingCalls<CallRecorder>, messages: ModelMessage[]): void {
  for (const call of calls.items) {
    calls.delete(call);
    const parts = messages.at(-1)?.content;
    const output = Array.isArray(parts) ? parts.find((part) => part.toolCallId === call.id)?.output : undefined;
    if (!isObject(output)) continue;
    // The SDK checks an approved call again, against the tool's schema and the agent's policy.
    if (output.type === 'execution-denied') call.reject('denied', DENIED);
    else if (String(output.type).startsWith('error')) call.reject('invalid input', output.value);
    else AI.mismatch(`It ran the tool ${printName(call.span.name)} without reporting the call.`);
  }
}
