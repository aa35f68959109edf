import { isObject } from '../../trace/values.ts';
import type { Tool, ToolSet } from '../ai-sdk/types.ts';
import { sourceTest } from '../intercept.ts';

export const PACKAGE = '@deepagents/agent';
export const SUPPORTED = `agent-matchers supports ${PACKAGE} 0.29 on ai 6`;
export const TRANSFER_PREFIX = 'transfer_to_';
/** The key in which the framework notes, in the app's context, who has control. */
export const ACTIVE_AGENT_KEY = 'currentActiveAgent';
export const SUB_AGENT_FAILURE = 'An error thrown from a tool call';

/** The parts of the framework's `Agent` that we rely on. */
export interface DeepAgent {
  model: unknown;
  output?: unknown;
  handoff: { name: string; instructions: unknown; tools: ToolSet };
  handoffToolName: string;
  toHandoffs(): DeepAgent[];
}

export function isDeepAgent(value: unknown): value is DeepAgent {
  return isObject(value) && typeof value.handoffToolName === 'string' && typeof value.toHandoffs === 'function';
}

/** A name says nothing, since `toTool()` also names its tool `transfer_to_x`. */
export function isTransferTool(name: string, tool: Tool | undefined): boolean {
  return (
    name.startsWith(TRANSFER_PREFIX) &&
    tool?.type === 'dynamic' &&
    /tool to transfer control to/.test(tool.description ?? '')
  );
}

export const nameOf = (agent: DeepAgent): string => agent.handoff.name;

export function ownTools({ handoff }: DeepAgent): [string, Tool | undefined][] {
  return Object.entries(handoff.tools).filter(([name, tool]) => !isTransferTool(name, tool));
}

const hasSubAgentBody = sourceTest(SUB_AGENT_FAILURE);

/** `asTool()` leaves no mark on its tool, so we know it by its body. */
export function isSubAgentTool(tool: Tool | undefined): boolean {
  return typeof tool?.execute === 'function' && hasSubAgentBody(tool.execute);
}

/** An agent and all that it can reach by handoffs. By name, since a lazy handoff may build a new agent each time. */
export function reachableFrom(root: DeepAgent): { agent: DeepAgent; handoffs: string[] }[] {
  const agents = new Map([[root.handoff.name, root]]);
  const found: { agent: DeepAgent; handoffs: string[] }[] = [];
  for (const agent of agents.values()) {
    const targets = agent.toHandoffs();
    for (const target of targets) if (!agents.has(target.handoff.name)) agents.set(target.handoff.name, target);
    found.push({ agent, handoffs: targets.map((target) => target.handoff.name) });
  }
  return found;
}
