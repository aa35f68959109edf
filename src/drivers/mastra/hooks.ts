import { type Loader, Peer } from '../../support/peer.ts';
import { messageOf } from '../../trace/capture.ts';
import { hookAgents } from './agent/hooks.ts';
import { hookModels } from './agent/model-gate.ts';
import { hookProcessors } from './agent/processors.ts';
import { Installer } from './installer.ts';
import { MASTRA } from './needs.ts';
import type { Agent, Framework, Workflow } from './types.ts';
import { hookWorkflows } from './workflow/hooks.ts';

const installers: Installer[] = [];

export const mastra: Peer<Pick<Framework, 'Agent'>> = new Peer('@mastra/core/agent', async ({ Agent }, load) => {
  const installer = new Installer(Agent);
  installers.push(installer);
  hookAgents(installer);
  // What goes wrong here must stop only the runs that use Mastra.
  await hookTheRest(installer, load).catch((error: unknown) =>
    installer.noteProblem(`Its modules are not as expected: ${messageOf(error)}.`),
  );
});

async function hookTheRest(installer: Installer, load: Loader): Promise<void> {
  const workflows = await load<Parameters<typeof hookWorkflows>[1]>('@mastra/core/workflows');
  hookWorkflows(installer, workflows);
  const { RequestContext } = await load<Framework>('@mastra/core/request-context');
  const { validateToolInput } = await load<Framework>('@mastra/core/tools');
  installer.framework = { Agent: installer.Agent, Workflow: workflows.Workflow, RequestContext, validateToolInput };
  hookProcessors(installer, await load('@mastra/core/processors'));
  await hookModels(installer, await load('@mastra/core/llm'));
}

/** The build that a team comes from. Throws unless all of its hooks are in place. */
export function frameworkOf(team: Agent | Workflow): Framework {
  const own = installers.find(
    ({ Agent, framework }) => team instanceof Agent || !framework || team instanceof framework.Workflow,
  );
  return (
    own?.check() ??
    MASTRA.mismatch('This team is not from the copy that agent-matchers loads. Keep one copy (npm dedupe).')
  );
}
