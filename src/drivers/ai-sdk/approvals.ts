import { DENIED, decide } from '../../session/approval.ts';
import type { BranchRecorder } from '../../session/branch-recorder.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import type { Scope } from '../../session/scope.ts';
import type { Session } from '../../session/session.ts';
import { perSession } from '../../session/session.ts';
import { UsageError } from '../../support/usage-error.ts';
import type { ApprovalRequest } from '../../trace/approvals.ts';
import { requestsOf } from '../../trace/events.ts';
import { UNNAMED } from '../../trace/names.ts';
import { printName } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import { defined } from '../../trace/views.ts';
import { partsOf } from '../kit/sdk/messages.ts';
import { AI } from './private-api.ts';
import type { CallPart, ModelMessage, Part } from './types.ts';

interface Waiting {
  call: CallRecorder;
  branch: BranchRecorder;
  providerExecuted: boolean | undefined;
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

/** The test's answers to what the team itself waits for. There are none if it also waits for a result from the app. */
export async function answersFrom(session: Session): Promise<Part[]> {
  const requests = [...waitingIn(session)].filter(([, { branch }]) => !branch.parent);
  const activation = requests[0]?.[1].branch.activation;
  const pending = activation ? requestsOf(activation).filter(({ status }) => status === 'pending') : [];
  if (pending.length > requests.length) return [];
  const answers: Part[] = [];
  for (const [approvalId, { call, providerExecuted }] of requests)
    answers.push(await answerTo(session, approvalId, { ...call.span, by: call.agent }, providerExecuted));
  return answers;
}

/** The test's answers to the requests at which an earlier run stopped. `messages` are that run's. */
export async function answersToEarlier(session: Session, messages: ModelMessage[]): Promise<Part[]> {
  const parts = messages.flatMap(partsOf);
  const has = (type: string, key: 'approvalId' | 'toolCallId', part: Part): boolean =>
    parts.some((other) => other.type === type && other[key] === part[key]);
  const requests = parts.filter(
    (part) => part.type === 'tool-approval-request' && !has('tool-approval-response', 'approvalId', part),
  );
  const forApp = parts.find(
    (part) =>
      part.type === 'tool-call' &&
      !part.providerExecuted &&
      !has('tool-result', 'toolCallId', part) &&
      !has('tool-approval-request', 'toolCallId', part),
  );
  if (forApp)
    throw new UsageError(
      `The run waits for the app to run ${printName(String(forApp.toolName))}, which \`approve\` cannot answer. Stub that tool.`,
    );
  const answers: Part[] = [];
  for (const request of requests) {
    const [{ toolName: name, input, providerExecuted }] = callBehind(request, messages) as [CallPart];
    const by = session.options.interrupts?.find((other) => other.name === name)?.by ?? UNNAMED;
    answers.push(await answerTo(session, request.approvalId ?? '', { name, by, input }, providerExecuted));
  }
  return answers;
}

async function answerTo(
  session: Session,
  approvalId: string,
  request: Omit<ApprovalRequest, 'status'>,
  providerExecuted: boolean | undefined,
): Promise<Part> {
  const decision = await decide(session, request, { name: 'the AI SDK', takes: ['deny'] });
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
export function checkApprovedCalls(calls: CallRecorder[], messages: ModelMessage[]): void {
  for (const call of calls.filter(({ span }) => span.status === 'pending')) {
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
