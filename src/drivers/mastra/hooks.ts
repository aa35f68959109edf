import { fileOf } from '../../support/locate.ts';
import { type Loader, Peer } from '../../support/peer.ts';
import { messageOf } from '../../trace/capture.ts';
import { hookAgents } from './agent/hooks.ts';
import { hookModels } from './agent/model-gate.ts';
import { hookTools } from './agent/tool-gate.ts';
import { forbid, Installer } from './installer.ts';
import { MASTRA } from './private-api.ts';
import { hookWithoutDriver, isBeforeVersion1 } from './requests-only.ts';
import type { Agent, Framework, Workflow } from './types.ts';
import { hookWorkflows } from './workflow/hooks.ts';

const installers: Installer[] = [];

const EVENTED = '@mastra/core/workflows/evented';
const MODULES = ['workflows', 'workflows/evented', 'request-context', 'tools', 'processors', 'llm'].map(
  (name) => `@mastra/core/${name}`,
);

export const mastra: Peer<{ Agent: typeof Agent }> = new Peer('@mastra/core/agent', hookBuild, MODULES);

function hookBuild(agents: { Agent: typeof Agent }, load: Loader): void {
  if (isBeforeVersion1(agents.Agent.prototype)) {
    const engine = load<typeof import('@mastra/core/workflows')>('@mastra/core/workflows').DefaultExecutionEngine;
    hookWithoutDriver(agents.Agent.prototype, engine?.prototype ?? {});
    if (fileOf(EVENTED)) forbidEvented(load, 'createRunAsync');
    return;
  }
  const installer = new Installer(agents.Agent);
  installers.push(installer);
  hookAgents(installer);
  // What goes wrong here must stop only the runs that use Mastra.
  installer.ready = hookOtherModules(installer, load).catch((error: unknown) =>
    installer.noteProblem(`Its modules are not as expected: ${messageOf(error)}.`),
  );
}

/** All but the gates on Mastra's model wrappers are in place when this returns its promise. */
async function hookOtherModules(installer: Installer, load: Loader): Promise<void> {
  const workflows = load<typeof import('@mastra/core/workflows')>('@mastra/core/workflows');
  hookWorkflows(installer, workflows);
  forbidEvented(load, 'createRun');
  const { RequestContext } = load<Framework>('@mastra/core/request-context');
  const { createTool, validateToolInput } = load<Framework>('@mastra/core/tools');
  installer.framework = { Workflow: workflows.Workflow, RequestContext, createTool, validateToolInput };
  const processors = load<typeof import('@mastra/core/processors')>('@mastra/core/processors');
  hookTools(installer, processors.ProcessorRunner.prototype);
  await hookModels(installer, load('@mastra/core/llm'), processors.StreamErrorRetryProcessor?.prototype);
  installer.ready = undefined;
}

function forbidEvented(load: Loader, method: string): void {
  const workflow = load<typeof import('@mastra/core/workflows/evented')>(EVENTED).createWorkflow({
    id: 'probe',
  } as never);
  forbid(
    Object.getPrototypeOf(workflow),
    method,
    "An evented workflow runs its steps in Mastra's workers, where a run cannot follow them. It did not start.",
  );
}

/** The build that a team comes from. Throws unless all of its hooks are in place. */
export function frameworkOf(team: Agent | Workflow): Framework {
  const installer = installers.find(
    ({ agentClass, framework }) => team instanceof agentClass || !framework || team instanceof framework.Workflow,
  );
  return (
    installer?.check() ??
    MASTRA.mismatch('This team is not from the copy that agent-matchers loads. Keep one copy (npm dedupe).')
  );
}
