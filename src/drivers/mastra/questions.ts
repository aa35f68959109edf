import { DENIED, decide } from '../../session/approval.ts';
import type { Parent } from '../../session/branch-recorder.ts';
import type { Scope } from '../../session/scope.ts';
import { perSession, type Session } from '../../session/session.ts';
import type { Approval } from '../../trace/types.ts';
import { isObject } from '../../trace/values.ts';
import { MASTRA } from './private-api.ts';

/** What a suspended agent or workflow waits for. */
export interface Question {
  /** What resumes it: the id of the agent's tool call, or the path of the workflow's step. */
  target: { toolCallId: string } | { step: string[]; forEachIndex?: number };
  request: { name: string; by: string; input: unknown; payload?: unknown };
  /** Mastra asks whether a tool may run. Otherwise the app's own code has called `suspend()`. */
  isApproval: boolean;
}

/** The open questions of each run of Mastra's, and of the sub-agent or workflow under each call or step. */
export const questionsIn = perSession('mastra-questions', () => new Map<string | Parent, Question[]>());

export const runKey = (workflowId: string, runId: string): string => JSON.stringify([workflowId, runId]);

/** Hands the questions of an agent or a workflow that started in this scope to whatever can resume it. */
export function noteQuestions({ session, parent }: Scope, key: string, questions: Question[]): void {
  questionsIn(session).set(key, questions);
  if (parent) questionsIn(session).set(parent, questions);
}

/** Asks the test, and gives the data with which Mastra resumes. */
export async function resumeDataFor({ request, isApproval }: Question, session: Session): Promise<unknown> {
  if (isApproval) {
    const decision = await decide(session, request, { name: "Mastra's approval", takes: ['deny'] });
    if (typeof decision === 'object' && MASTRA.isBefore('1.58'))
      session.refuse(MASTRA.tooOld('cannot tell a model the reason in `{ deny }`', '1.58.0'));
    return decision === true ? { approved: true } : { approved: false, reason: decision ? decision.deny : DENIED };
  }
  const decision = await decide(session, request, { name: "the app's own suspend()", takes: ['resume'] });
  return typeof decision === 'boolean' ? { approved: decision } : decision.resume;
}

/** Whether the data of a resumption says yes or no. */
export function approvalIn(resumeData: unknown): Approval {
  const answer = isObject(resumeData) ? resumeData.approved : resumeData;
  if (typeof answer !== 'boolean') return 'requested';
  return answer ? 'granted' : 'denied';
}
