import type { Session } from '../../../session/session.ts';
import { UsageError } from '../../../support/usage-error.ts';
import type { Outcome } from '../../kit/driver.ts';
import type { RunInput } from '../../kit/prompt.ts';
import { requestContextOf } from '../context.ts';
import { runKey } from '../questions.ts';
import { answerAll, type Resumable, resumeEarlier, type Suspension } from '../suspension.ts';
import type { Framework, Workflow, WorkflowHandle, WorkflowResult } from '../types.ts';
import { startOptions } from './input.ts';
import { readWorkflowResult } from './results.ts';

interface History {
  runId: string;
  suspension?: Suspension;
}

export async function runWorkflow(
  framework: Framework,
  workflow: Workflow,
  input: RunInput,
  session: Session,
): Promise<Outcome> {
  const earlier = session.options.history as History | undefined;
  if (earlier && input !== null)
    throw new UsageError(
      'A Mastra workflow keeps no conversation, so `after` can only resume it, with null as the prompt.',
    );
  const start = input === null ? undefined : startOptions(workflow, input);
  const options = { requestContext: requestContextOf(framework, session), outputOptions: { includeState: true } };
  const isStream = session.options.mode === 'stream';
  const open = async (runId?: string): Promise<WorkflowHandle> => {
    const handle = await workflow.createRun(runId === undefined ? undefined : { runId });
    session.signals.fresh().addEventListener('abort', () => handle.abortController.abort());
    return handle;
  };
  const read = async (ending: Promise<WorkflowResult>): Promise<Outcome> => {
    const result = await ending;
    session.results.state = workflow.stateSchema ? result.state : result.result;
    return readWorkflowResult(result);
  };

  const first = start && (await open());
  const runId = String(first?.runId ?? earlier?.runId);
  const team: Resumable = {
    key: runKey(workflow.id, runId),
    hasStorage: workflow.mastra !== undefined,
    async resume(target, resumeData) {
      const handle = await open(runId);
      const all = { ...options, ...target, resumeData };
      return read(isStream ? handle.resumeStream(all).result : handle.resume(all));
    },
  };
  const all = { ...options, ...start };
  const { outcome, suspension } = await (first
    ? answerAll(team, session, await read(isStream ? first.stream(all).result : first.start(all)))
    : resumeEarlier(earlier?.suspension, team, session));
  const history: History = { runId, suspension };
  return { ...outcome, history };
}
