import { DENIED, decide } from '../../session/approval.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { perSession, type Session } from '../../session/session.ts';
import type { Approval } from '../../trace/types.ts';
import { isObject } from '../../trace/values.ts';

/** What a suspended agent or workflow waits for. */
export interface Question {
  /** What resumes it: the id of the agent's tool call, or the path of the workflow's step. */
  target: { toolCallId: string } | { step: string[]; forEachIndex?: number };
  request: { name: string; by: string; input: unknown; payload?: unknown };
  /** Mastra asks whether a tool may run. Otherwise the app's own code has called `suspend()`. */
  isApproval: boolean;
}

/** The open questions of each run of Mastra's, and of the sub-agent or workflow under each call. */
export const questionsIn = perSession('mastra-questions', () => new Map<string | CallRecorder, Question[]>());

export const runKey = (workflowId: string, runId: string): string => JSON.stringify([workflowId, runId]);

/** Asks the test, and gives the data with which Mastra resumes. */
export async function resumeDataFor({ request, isApproval }: Question, session: Session): Promise<unknown> {
  if (isApproval) {
    const decision = await decide(session, request, { name: "Mastra's approval", takes: ['deny'] });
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

/** The questions that are open after a resumption. One of an earlier run stays, though this run has not seen it asked. */
export function stillOpen(unanswered: Question[], asked: Question[]): Question[] {
  return [...new Map([...unanswered, ...asked].map((one) => [JSON.stringify(one.target), one])).values()];
}
