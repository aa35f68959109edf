import type { WorkflowRunState } from '@mastra/core/workflows';
import { copyContext } from '../../session/context.ts';
import { perSession, type Session } from '../../session/session.ts';
import { UsageError } from '../../support/usage-error.ts';
import { at } from '../../trace/values.ts';
import { approveAll } from '../kit/approvals.ts';
import type { Outcome } from '../kit/driver.ts';
import { type Question, questionsIn, resumeDataFor } from './questions.ts';
import type { Engine } from './types.ts';

/** The suspended workflows of a run by `runKey`, Mastra's own among them. Each has a snapshot in the app's storage. */
type Suspended = Map<string, { engine: Engine; workflowName: string; runId: string }>;

export const suspendedIn = perSession('mastra-suspended', (): Suspended => new Map());

/** The agent or workflow that is the team, as far as resuming it goes. */
export interface Resumable {
  key: string;
  hasStorage: boolean;
  resume(target: Question['target'] | undefined, data: unknown): Promise<Outcome>;
}

/** Where an interrupted run stands. */
export interface Suspension {
  questions: Question[];
  workflows: Suspended;
  /** Resuming uses the snapshots up, so they are kept for each further resumption. */
  snapshots: Map<string, unknown>;
  /** Resumptions of one run take turns, since they share its id in the storage. */
  queue?: Promise<unknown>;
}

type Answered = Outcome & { suspension?: Suspension };

/** Resumes the team for as long as it has questions, and the test has `approve`. */
export async function answerAll(team: Resumable, session: Session, first: Outcome): Promise<Answered> {
  const workflows = suspendedIn(session);
  let unanswered: Question[] = [];
  // After a resumption, Mastra need not ask the other questions again.
  const openQuestions = (): Question[] => {
    const all = workflows.has(team.key) ? [...unanswered, ...(questionsIn(session).get(team.key) ?? [])] : [];
    return [...new Map(all.map((question) => [JSON.stringify(question.target), question])).values()];
  };
  const outcome = await approveAll(session, first, {
    // Mastra takes one answer at a time.
    requestsIn: () => (openQuestions().length > 0 ? openQuestions().slice(0, 1) : undefined),
    async answer(question) {
      if (!team.hasStorage)
        throw new UsageError(
          'Mastra resumes only what is registered on a Mastra instance with storage. Pass mastra.getAgent(name) or mastra.getWorkflow(name) as the team.',
        );
      unanswered = openQuestions().slice(1);
      return { target: question.target, data: await resumeDataFor(question, session) };
    },
    resume: ([answer]) => team.resume(answer?.target, answer?.data),
  });
  if (!workflows.has(team.key)) return outcome;
  const suspension: Suspension = { questions: openQuestions(), workflows, snapshots: new Map() };
  return { ...outcome, status: 'interrupted', suspension };
}

/** Resumes the run in `after`. */
export function resumeEarlier(team: Resumable, session: Session, earlier: Suspension | undefined): Promise<Answered> {
  if (!earlier?.questions.length)
    throw new UsageError('That run waits for a tool that the app runs, which `approve` cannot answer. Stub the tool.');
  const answered = Promise.resolve(earlier.queue).then(async () => {
    await saveOrRestoreSnapshots(earlier);
    for (const [key, workflow] of earlier.workflows) suspendedIn(session).set(key, workflow);
    questionsIn(session).set(team.key, earlier.questions);
    return answerAll(team, session, { text: '' });
  });
  earlier.queue = answered.catch(() => {});
  return answered;
}

async function saveOrRestoreSnapshots({ workflows, snapshots }: Suspension): Promise<void> {
  if (snapshots.size > 0 && [...workflows.values()].some(({ engine }) => at(engine.options, 'storageVersion') === 2))
    throw new UsageError('A workflow with `storageVersion: 2` can be resumed only once. Run it again up to there.');
  for (const [key, { engine, ...run }] of workflows) {
    const store = await engine.mastra?.getStorage()?.getStore('workflows');
    const snapshot = copyContext(snapshots.get(key)) as WorkflowRunState | undefined;
    if (snapshot) await store?.persistWorkflowSnapshot({ ...run, snapshot });
    else if (!snapshots.has(key)) snapshots.set(key, copyContext(await store?.loadWorkflowSnapshot(run)));
  }
}
