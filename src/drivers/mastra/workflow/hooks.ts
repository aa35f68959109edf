import { type Scope, scopes } from '../../../session/scope.ts';
import { perSession } from '../../../session/session.ts';
import { intercept } from '../../../support/intercept.ts';
import { AGENT_LOOP, Invocation } from '../agent/invocation.ts';
import { declareRegistry, declareTeam } from '../declare.ts';
import type { Installer } from '../installer.ts';
import { MASTRA } from '../private-api.ts';
import { runKey } from '../questions.ts';
import { TeamReader } from '../read.ts';
import { noteEnding } from '../suspension.ts';
import type { Engine, Execution, Framework, StepExecution, StepOutcome, WorkflowResult } from '../types.ts';
import { noteResult } from './results.ts';
import { WorkflowRun } from './workflow-run.ts';

type Proceed = (...args: unknown[]) => unknown;

/** The graphs of the workflows in which Mastra chains an agent's processors. */
const processorGraphs = new WeakSet<object>();
const runsIn = perSession('mastra-workflow-runs', () => new Map<string, WorkflowRun>());

/** One engine runs the app's workflows, and also those that make up an agent's loop. */
export function hookWorkflows(installer: Installer, workflows: typeof import('@mastra/core/workflows')): void {
  const engine = workflows.DefaultExecutionEngine.prototype;
  intercept<{ type: string; executionGraph: object }>(
    workflows.Workflow.prototype,
    'createRun',
    (proceed, args, { type, executionGraph }) => {
      if (type === 'processor') processorGraphs.add(executionGraph);
      return proceed(...args);
    },
  );
  installer.hook<Engine>(engine, 'execute', async (scope, proceed, [given], self) => {
    const execution = given as Execution;
    const { session, frame } = scope;
    if (processorGraphs.has(execution.graph)) return scopes.run({ ...scope, frame: undefined }, proceed, execution);
    const result = await (Invocation.is(frame) && self.options?.tracingPolicy?.internal
      ? executeInAgent(frame, execution, proceed)
      : executeInApp(installer.check(), scope, self, execution, proceed));
    noteEnding(session, self, execution, result.status);
    return result;
  });
  installer.hook(engine, 'executeStep', async ({ frame }, proceed, [given]) => {
    const execution = given as StepExecution;
    let returned: unknown;
    const execute = async (): Promise<StepOutcome> => {
      returned = await proceed(execution);
      return (returned as { result: StepOutcome }).result;
    };
    if (WorkflowRun.is(frame)) await frame.runStep(execution, execute);
    else if (Invocation.is(frame) && execution.step.id === 'toolCallStep')
      await frame.calls.carryOut(execution, execute);
    else {
      // The loop's other steps come first, so this stops the run before any tool.
      if (Invocation.is(frame)) MASTRA.require(execution, 'prevOutput');
      await execute();
    }
    return returned;
  });

  const evented = workflows.createEventedWorkflow?.({ id: 'probe' } as never);
  if (evented)
    installer.forbid(
      Object.getPrototypeOf(evented),
      'createRun',
      "An evented workflow runs its steps in Mastra's workers, where a run cannot follow them. It did not start.",
    );
}

async function executeInAgent(invocation: Invocation, execution: Execution, proceed: Proceed): Promise<WorkflowResult> {
  invocation.noteWorkflow(execution);
  const result = (await proceed(execution)) as WorkflowResult;
  if (execution.workflowId === AGENT_LOOP) await invocation.endLoop(result);
  return result;
}

async function executeInApp(
  framework: Framework,
  scope: Scope,
  engine: Engine,
  execution: Execution,
  proceed: Proceed,
): Promise<WorkflowResult> {
  const { session } = scope;
  const { workflowId, runId, graph, outputOptions } = execution;
  declareTeam(framework, session, graph, () => new TeamReader(workflowId).workflow(graph.steps));
  declareRegistry(framework, session, engine.mastra);
  const key = runKey(workflowId, runId);
  const run = runsIn(session).get(key) ?? new WorkflowRun(framework, scope, key, graph.steps);
  // Scorers judge a step in the background, so whether their models are called within the run would be a race.
  const traced = { ...execution, disableScorers: true, outputOptions: { ...outputOptions, includeState: true } };
  const result = (await scopes.run(run.scope, proceed, traced)) as WorkflowResult;
  run.end(result.status === 'suspended');
  if (result.status === 'suspended') runsIn(session).set(key, run);
  else runsIn(session).delete(key);
  if (!scope.parent) session.results.state = Object.keys(result.state ?? {}).length > 0 ? result.state : result.result;
  if (!outputOptions?.includeState) delete result.state;
  return noteResult(result);
}
