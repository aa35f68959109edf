import type { ModelWork } from '../../../session/can-own.ts';
import { type Scope, scopes } from '../../../session/scope.ts';
import { perSession } from '../../../session/session.ts';
import { intercept } from '../../../support/intercept.ts';
import { Invocation } from '../agent/invocation.ts';
import { declareTeam } from '../declare.ts';
import type { Installer } from '../installer.ts';
import { MASTRA } from '../private-api.ts';
import { noteQuestions, runKey } from '../questions.ts';
import { memberOf } from '../shape.ts';
import { suspendedIn } from '../suspension.ts';
import { watchTool } from '../tool-objects.ts';
import type { Engine, Execute, Execution, Step, StepReturn, Workflow, WorkflowResult } from '../types.ts';
import { workflowResults } from './results.ts';
import { StepActivation } from './step-activation.ts';
import { WorkflowRun } from './workflow-run.ts';

/** The graphs of the workflows in which Mastra chains an agent's processors. */
const processorGraphs = new WeakSet<object>();
const runsIn = perSession('mastra-workflow-runs', () => new Map<string, WorkflowRun>());

/** Mastra's own workflows are part of an agent, which has found its run already. */
function identify({ options }: Engine, [execution]: unknown[]): ModelWork | undefined {
  const { graph, input } = execution as Execution;
  return options?.tracingPolicy?.internal || processorGraphs.has(graph) ? undefined : { input };
}

/** One engine runs the app's workflows, and also those that make up an agent's loop. */
export function hookWorkflows(installer: Installer, workflows: typeof import('@mastra/core/workflows')): void {
  const { prototype } = workflows.DefaultExecutionEngine;
  intercept<Workflow>(workflows.Workflow.prototype, 'createRun', (proceed, args, workflow) => {
    if (workflow.type === 'processor') processorGraphs.add(Reflect.get(workflow, 'executionGraph'));
    return proceed(...args);
  });
  installer.hook<Engine>(
    prototype,
    'execute',
    async (scope, proceed, [execution], engine) => {
      const { workflowId, runId, graph } = execution as Execution;
      const { session, frame } = scope;
      if (processorGraphs.has(graph)) return scopes.run({ ...scope, frame: undefined }, proceed, execution);
      const execute = proceed as Execute;
      const isAgentLoop = Invocation.is(frame) && engine.options?.tracingPolicy?.internal;
      if (!isAgentLoop) declareTeam(installer.check(), session, graph, engine.mastra);
      const result = await (isAgentLoop
        ? frame.runWorkflow(execution, execute)
        : runAppWorkflow(scope, execution, execute));
      const key = runKey(workflowId, runId);
      if (result.status === 'suspended') suspendedIn(session).set(key, { engine, workflowName: workflowId, runId });
      else suspendedIn(session).delete(key);
      return result;
    },
    identify,
  );
  installer.hook(prototype, 'executeStep', async ({ session, frame }, proceed, [execution]) => {
    const { id } = execution.step as Step;
    const { tool } = Invocation.is(frame) ? {} : memberOf(execution.step);
    const execute = (): Promise<StepReturn> => proceed(execution) as Promise<StepReturn>;
    if (tool) watchTool(installer.check(), session, String(tool.id), tool);
    if (WorkflowRun.is(frame)) return frame.runStep(execution, execute);
    if (!Invocation.is(frame)) return execute();
    // The loop's other steps come first, so this stops the run before any tool.
    MASTRA.require(execution, 'prevOutput');
    return id === 'toolCallStep' ? frame.calls.runToolCallStep(execution, execute) : execute();
  });
  installer.hook(prototype, 'executeStepWithRetry', ({ frame }, proceed, [id, runStep, ...rest]) =>
    proceed(id, StepActivation.is(frame) ? frame.notingRetries(runStep) : runStep, ...rest),
  );
}

async function runAppWorkflow(scope: Scope, execution: Execution, execute: Execute): Promise<WorkflowResult> {
  const { session } = scope;
  const { workflowId, runId, graph, outputOptions } = execution;
  const key = runKey(workflowId, runId);
  const run = runsIn(session).get(key) ?? new WorkflowRun(scope, graph.steps);
  // Scorers judge a step in the background, so whether their models are called within the run would be a race.
  const traced = { ...execution, disableScorers: true, outputOptions: { ...outputOptions, includeState: true } };
  const result = await scopes.run({ ...run.outer, frame: run }, execute, traced);
  run.endStage();
  noteQuestions(run.outer, key, result.status === 'suspended' ? run.questions : []);
  if (result.status === 'suspended') runsIn(session).set(key, run);
  else runsIn(session).delete(key);
  if (!scope.parent) session.results.state = Object.keys(result.state ?? {}).length > 0 ? result.state : result.result;
  if (!outputOptions?.includeState) delete result.state;
  workflowResults.add(result);
  return result;
}
