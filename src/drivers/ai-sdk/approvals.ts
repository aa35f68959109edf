import { DENIED, isApproved } from '../../session/approval.ts';
import type { BranchRecorder } from '../../session/branch-recorder.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import type { Scope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { perSession } from '../../session/session.ts';
import { requestsOf } from '../../trace/events.ts';
import { printName } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import { AI } from './needs.ts';
import type { ModelMessage, Part } from './types.ts';

interface Waiting {
  call: CallRecorder;
  branch: BranchRecorder;
}

/** The calls of a run that await approval, by approval id. */
const waitingIn = perSession('ai-sdk-approvals', () => new Map<string, Waiting>());

export function awaitApproval(approvalId: string, call: CallRecorder, branch: BranchRecorder): void {
  waitingIn(branch.session).set(approvalId, { call, branch });
}

/** The branch that these messages resume by answering its requests, and the calls that may now run. */
export function resumedBy(
  messages: ModelMessage[],
  { session, parent }: Scope,
): { branch: BranchRecorder | undefined; approved: CallRecorder[] } {
  const waiting = waitingIn(session);
  const last = messages.at(-1);
  const approved: CallRecorder[] = [];
  let branch: BranchRecorder | undefined;
  for (const part of last?.role === 'tool' && Array.isArray(last.content) ? last.content : []) {
    const found = part.type === 'tool-approval-response' ? waiting.get(part.approvalId ?? '') : undefined;
    if (!found || found.branch.parent !== parent) continue;
    waiting.delete(part.approvalId ?? '');
    branch = found.branch;
    if (part.approved) approved.push(found.call);
    else found.call.reject('denied', DENIED);
  }
  return { branch, approved };
}

/** The test's answers to what the team itself waits for. There are none if it also waits for a result from the app. */
export async function answersFrom(session: Session): Promise<Part[]> {
  if (!session.options.approve) return [];
  const requests = [...waitingIn(session)].filter(([, { branch }]) => !branch.parent);
  const activation = requests[0]?.[1].branch.activation;
  const pending = activation ? requestsOf(activation).filter(({ status }) => status === 'pending') : [];
  if (pending.length > requests.length) return [];
  const answers: Part[] = [];
  for (const [approvalId, { call }] of requests) {
    const approved = await isApproved(session, call.span.name, call.agent, call.span.input);
    answers.push({ type: 'tool-approval-response', approvalId, approved });
  }
  return answers;
}

/** Approved calls run ahead of the next step. One that we did not see start must not have a tool's output in its prompt. */
export function checkApprovedCalls(calls: CallRecorder[], messages: ModelMessage[]): void {
  for (const { id, span } of calls.filter((call) => call.span.status === 'pending')) {
    const parts = messages.at(-1)?.content;
    const output = Array.isArray(parts) ? parts.find((part) => part.toolCallId === id)?.output : undefined;
    if (isObject(output) && !/^error|denied/.test(String(output.type)))
      AI.mismatch(`It ran the tool ${printName(span.name)} without reporting the call.`);
  }
}
