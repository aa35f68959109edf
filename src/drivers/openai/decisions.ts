import { DENIED } from '../../session/approval.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { perSession, type Session } from '../../session/session.ts';

/** The test's answers, by call id. The framework tells nobody why a call did not start. */
const decisionsIn = perSession('openai-decisions', () => new Map<string, boolean | { deny: string }>());

export function noteDecision(session: Session, id: string, decision: boolean | { deny: string }): void {
  decisionsIn(session).set(id, decision);
}

/** Rejects a call that the framework has turned down. One that was approved has failed a guardrail since. */
export function turnDown(call: CallRecorder): void {
  const decision = decisionsIn(call.scope.session).get(call.id);
  if (decision === true) call.noteApproval('granted');
  call.reject('denied', typeof decision === 'object' ? decision.deny : DENIED);
}
