import type { WorkflowRunState } from '@mastra/core/workflows';
import { copyContext } from '../../session/context.ts';
import { perSession, type Session } from '../../session/session.ts';
import { UsageError } from '../../support/usage-error.ts';
import { at } from '../../trace/values.ts';
import { approveAll } from '../kit/approvals.ts';
import type { Outcome } from '../kit/driver.ts';
import { type Question, questionsIn, resumeDataFor, runKey, stillOpen } from './questions.ts';
import type { Engine, Execution, WorkflowStore } from './types.ts';

type SnapshotKey = Parameters<WorkflowStore['loadWorkflowSnapshot']>[0];

/** The workflows of a run that are suspended, Mastra's own among them. Each has a snapshot in the app's storage. */
type Suspended = Map<string, { engine: Engine; key: SnapshotKey }>;

const suspendedIn = perSession('mastra-suspended', (): Suspended => new Map());

export function noteEnding(session: Session, engine: Engine, { workflowId, runId }: Execution, status: string): void {
  const key = runKey(workflowId, runId);
  if (status === 'suspended') suspendedIn(session).set(key, { engine, key: { workflowName: workflowId, runId } });
  else suspendedIn(session).delete(key);
}

/** The agent or workflow that is the team, as far as resuming it goes. */
export interface Resumable {
  key: string;
  hasStorage: boolean;
  resume(target: Question['target'] | undefined, data: unknown): Promise<Outcome>;
}

export function isSuspended(session: Session, { key }: Resumable): boolean {
  return suspendedIn(session).has(key);
}

/** Where an interrupted run stands. Resuming uses its snapshots up, so they are kept for each further resumption. */
export class Suspension {
  readonly #questions: Question[];
  readonly #suspended: Suspended;
  #snapshots: (SnapshotKey & { store: WorkflowStore | undefined; snapshot: unknown })[] | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(questions: Question[], suspended: Suspended) {
    this.#questions = questions;
    this.#suspended = suspended;
  }

  /** Resumptions of one run take turns, since they share its id in the storage. */
  resume(team: Resumable, session: Session): Promise<Answered> {
    const answered = this.#queue.then(async () => {
      if (this.#questions.length === 0)
        throw new UsageError(
          'That run waits for a tool that the app runs, which `approve` cannot answer. Stub the tool.',
        );
      await (this.#snapshots ? this.#restore() : this.#save());
      for (const [key, entry] of this.#suspended) suspendedIn(session).set(key, entry);
      return answerAll(team, session, { text: '', status: 'interrupted' }, this.#questions);
    });
    this.#queue = answered.catch(() => {});
    return answered;
  }

  async #save(): Promise<void> {
    const entries = [...this.#suspended.values()].map(async ({ engine, key }) => {
      const store = await engine.mastra?.getStorage()?.getStore('workflows');
      return { ...key, store, snapshot: copyContext(await store?.loadWorkflowSnapshot(key)) };
    });
    this.#snapshots = await Promise.all(entries);
  }

  async #restore(): Promise<void> {
    if ([...this.#suspended.values()].some(({ engine }) => at(engine.options, 'storageVersion') === 2))
      throw new UsageError('A workflow with `storageVersion: 2` can be resumed only once. Run it again up to there.');
    for (const { store, snapshot, ...key } of this.#snapshots ?? [])
      if (snapshot)
        await store?.persistWorkflowSnapshot({ ...key, snapshot: copyContext(snapshot) as WorkflowRunState });
  }
}

export interface Answered {
  outcome: Outcome;
  suspension?: Suspension;
}

/** Resumes the team for as long as it has questions, and the test has `approve`. */
export async function answerAll(
  team: Resumable,
  session: Session,
  first: Outcome,
  earlier: Question[] = [],
): Promise<Answered> {
  let open = earlier;
  const openNow = (): Question[] =>
    isSuspended(session, team) ? stillOpen(open, questionsIn(session).get(team.key) ?? []) : [];
  const outcome = await approveAll(session, first, {
    // Mastra takes one answer at a time.
    requestsIn: () => (openNow().length > 0 ? openNow().slice(0, 1) : undefined),
    async answer(question) {
      if (!team.hasStorage)
        throw new UsageError(
          'Mastra resumes only what is registered on a Mastra instance. Pass mastra.getAgent(name) or mastra.getWorkflow(name) as the team.',
        );
      open = openNow().slice(1);
      return { target: question.target, data: await resumeDataFor(question, session) };
    },
    resume: ([answer]) => team.resume(answer?.target, answer?.data),
  });
  if (!isSuspended(session, team)) return { outcome };
  return {
    outcome: { ...outcome, status: 'interrupted' },
    suspension: new Suspension(openNow(), suspendedIn(session)),
  };
}

/** Resumes the run in `after`. */
export function resumeEarlier(earlier: Suspension | undefined, team: Resumable, session: Session): Promise<Answered> {
  return (earlier ?? new Suspension([], new Map())).resume(team, session);
}
