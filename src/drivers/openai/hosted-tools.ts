import type { Session } from '../../session/session.ts';
import { at } from '../../trace/values.ts';
import { nameOf } from './team.ts';
import type { Tool } from './types.ts';

/** A tool of an MCP server that the provider calls. */
export interface HostedMcpTool {
  server: string | undefined;
  needsApproval: boolean;
}

export function runsAtProvider({ type, environment }: Tool): boolean {
  return type === 'hosted_tool' || (type === 'shell' && (at(environment, 'type') ?? 'local') !== 'local');
}

/**
 * The tools of hosted MCP servers, by name. Only the provider knows those of a server without `allowedTools`, so under
 * a script each stub that names no other tool stands for one.
 */
export function hostedMcpTools(tools: Tool[], session: Session): Map<string, HostedMcpTool> {
  const found = new Map<string, HostedMcpTool>();
  const servers = tools.flatMap(({ providerData }) => (providerData?.type === 'mcp' ? providerData : []));
  const add = (name: string, { server_label: server, require_approval: rule }: (typeof servers)[number]): void => {
    const isExempt = typeof rule === 'object' ? namesIn(rule.never).includes(name) : rule === 'never';
    if (!found.has(name) && !tools.some((tool) => nameOf(tool) === name))
      found.set(name, { server, needsApproval: !isExempt });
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
