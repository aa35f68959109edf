import { scopes } from '../../session/scope.ts';
import { perSession, type Session } from '../../session/session.ts';
import { intercept } from '../../support/intercept.ts';
import { partsOf, uniqueParts } from '../../trace/graph.ts';
import type { TeamReader } from './read.ts';
import { watchTool } from './tool-objects.ts';
import type { Framework, Registry, Tool } from './types.ts';

const declaredIn = perSession('mastra-declared', () => new Set<object>());

/**
 * Declares an agent or a workflow with all its members, once in a run. Their names are then known although they may never
 * start, and their tools get their stubs also where the app's code calls them.
 */
export function declareTeam(framework: Framework, session: Session, team: object, read: () => TeamReader): void {
  if (declaredIn(session).has(team)) return;
  declaredIn(session).add(team);
  const { graph, tools } = read();
  const { recorder } = session;
  for (const name of graph.agents) recorder.declare(name);
  for (const { agent, name } of graph.tools) recorder.declare(agent, [name]);
  recorder.recordWiring({ expected: uniqueParts(partsOf(graph).parts), builtIn: [], ruledOut: [] });
  for (const [name, tool] of tools) watchTool(framework, session, name, tool);
}

/** Watches the tools of the app's `Mastra` instance, and keeps its exporters from a run whose models are not real. */
export function declareRegistry(framework: Framework, session: Session, registry: Registry | undefined): void {
  if (!registry || declaredIn(session).has(registry)) return;
  declaredIn(session).add(registry);
  for (const [key, tool] of Object.entries(registry.listTools?.() ?? {}))
    watchTool(framework, session, tool.id ?? key, tool as Tool);
  intercept(registry.observability ?? {}, 'getSelectedInstance', (proceed, args) => {
    const { replies, replayer } = scopes.getStore()?.session ?? {};
    return replies || replayer ? undefined : proceed(...args);
  });
}
