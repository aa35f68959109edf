import type { AvailableCalls } from '../../script/types.ts';
import type { Session } from '../../session/session.ts';
import { at } from '../../trace/values.ts';
import { isSubAgentTool, nameOf, namespaceOf, TRANSFER_PREFIX } from './team.ts';
import type { Handoff, ModelRequest, Tool } from './types.ts';

/** The settings of an MCP server that the provider calls. */
type HostedServer = NonNullable<Tool['providerData']>;

export interface Available extends AvailableCalls {
  /** The server of each hosted MCP tool, by the tool's name. */
  servers: Map<string, HostedServer>;
}

/** What a request lets the model call. */
export function availableCalls(request: ModelRequest, tools: Tool[], handoffs: Handoff[], session: Session): Available {
  const servers = hostedServers(request.tools, session);
  const offered = [...request.tools.map(nameOf), ...request.handoffs.map(({ toolName }) => toolName)];
  const hosted = request.tools.filter(runsAtProvider).map(({ name }) => name);
  for (const [name, { require_approval: rule }] of servers) {
    if (session.answersInProcess) offered.push(name);
    // A request for approval ends the provider's reply, as a call to one of the app's tools does.
    if (typeof rule === 'object' ? namesIn(rule.never).includes(name) : rule === 'never') hosted.push(name);
  }
  const subAgents = tools.filter(isSubAgentTool);
  return {
    tools: offered,
    hosted,
    servers,
    forbidsCalls: request.modelSettings?.toolChoice === 'none',
    request: () => ({ ...request, tools: request.tools.map((tool) => ({ ...tool, namespace: namespaceOf(tool) })) }),
    handoffs: new Map(handoffs.map(({ agentName, toolName }) => [agentName, { name: toolName, input: {} }])),
    // `asTool()` names its tool after the agent unless it is given a name, so the run checks who answers.
    delegates: new Map(subAgents.map((tool) => [tool.name, (input) => ({ name: nameOf(tool), input: { input } })])),
    missingHandoff: (to) => ({ name: TRANSFER_PREFIX + to, input: {} }),
  };
}

export function runsAtProvider({ type, environment }: Tool): boolean {
  return type === 'hosted_tool' || (type === 'shell' && (at(environment, 'type') ?? 'local') !== 'local');
}

/**
 * Only the provider knows the tools of a server without `allowedTools`, so under a script each stub that names no other
 * tool stands for one.
 */
function hostedServers(tools: Tool[], session: Session): Available['servers'] {
  const found: Available['servers'] = new Map();
  const servers = tools.flatMap(({ providerData }) => (providerData?.type === 'mcp' ? providerData : []));
  const add = (name: string, server: HostedServer): void => {
    if (!found.has(name) && !tools.some((tool) => nameOf(tool) === name)) found.set(name, server);
  };
  for (const server of servers) for (const name of namesIn(server.allowed_tools)) add(name, server);
  const unlisted = servers.find((server) => !server.allowed_tools);
  if (unlisted && session.answersInProcess)
    for (const name of Object.keys(session.options.tools ?? {})) add(name, unlisted);
  return found;
}

function namesIn(filter: string[] | { tool_names?: string[] } | undefined): string[] {
  return Array.isArray(filter) ? filter : (filter?.tool_names ?? []);
}
