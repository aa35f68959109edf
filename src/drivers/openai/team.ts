import type { Session } from '../../session/session.ts';
import { isObject } from '../../trace/values.ts';
import { OPENAI_AGENTS } from './private-api.ts';
import type { Agent, Approval, Tool } from './types.ts';

export const TRANSFER_PREFIX = 'transfer_to_';

export function isOpenAiAgent(value: unknown): value is Agent {
  return isObject(value) && typeof value.asTool === 'function' && ('getSystemPrompt' in value || 'mcpServers' in value);
}

export function isSubAgentTool(tool: Tool | undefined): boolean {
  return tool?.type === 'function' && typeof tool.on === 'function';
}

/** A tool keeps its namespace under a symbol, and a request or a call in a field. */
export function namespaceOf(named: { name?: string; namespace?: string }): string | undefined {
  const keys = Object.getOwnPropertySymbols(named).filter((key) => typeof Reflect.get(named, key) === 'string');
  const key = keys.find(({ description }) => description === 'functionToolNamespace');
  if (!key && keys.some(({ description }) => description?.startsWith('functionTool')))
    OPENAI_AGENTS.missing('functionToolNamespace');
  const namespace: string | undefined = key ? Reflect.get(named, key) : named.namespace;
  // The framework gives a deferred tool's call its own name as one.
  return namespace === named.name ? undefined : namespace;
}

/** The name of a tool or a call, as in `crm.lookup`. The framework takes a call by that name too. */
export function nameOf(named: { name?: string; namespace?: string }): string {
  const namespace = namespaceOf(named);
  return namespace ? `${namespace}.${named.name}` : (named.name ?? '');
}

export function nameOfRequest({ name, rawItem }: Approval): string {
  return rawItem.type === 'function_call' ? nameOf(rawItem) : (name ?? '');
}

export function targetsOf({ handoffs }: Agent): Agent[] {
  return handoffs.map((target) => ('agentName' in target ? target.agent : target));
}

/** An agent and all that it can reach by handoffs. */
export function reachableFrom(root: Agent): Set<Agent> {
  const agents = new Set([root]);
  for (const agent of agents) for (const target of targetsOf(agent)) agents.add(target);
  return agents;
}

export function declareTeam(root: Agent, { recorder }: Session): void {
  for (const agent of reachableFrom(root)) {
    recorder.declare(
      agent.name,
      agent.tools.map(nameOf),
      targetsOf(agent).map(({ name }) => name),
    );
    for (const { name } of agent.tools.filter(isSubAgentTool)) recorder.suspectSubAgent(name);
  }
}
