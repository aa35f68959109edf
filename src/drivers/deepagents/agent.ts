import { sourceTest } from '../../support/intercept.ts';
import { isObject } from '../../trace/values.ts';
import type { Tool, ToolSet } from '../ai-sdk/types.ts';
import {
  ACTIVE_AGENT_KEY,
  DEEP_AGENTS,
  REPAIR_PROMPT,
  SUB_AGENT_FAILURE,
  TRANSFER_DESCRIPTION,
  TRANSFER_PREFIX,
} from './private-api.ts';

/** The parts of the framework's `Agent` that we rely on. */
export interface DeepAgent {
  model: unknown;
  output?: unknown;
  handoff: { name: string; instructions: unknown; tools: ToolSet };
  handoffToolName: string;
  handoffTool: ToolSet;
  instructions(): string;
  asTool(): Tool;
  toHandoffs(): DeepAgent[];
}

export function isDeepAgent(value: unknown): value is DeepAgent {
  // Any two will do, so that `checkAgent` gets to name one that is missing.
  return isObject(value) && ['handoffTool', 'handoffToolName', 'toHandoffs'].filter((key) => key in value).length > 1;
}

const checkedClasses = new WeakSet<object>();

/** Throws unless the agent's class makes its tools as we expect. */
export function checkAgent(agent: DeepAgent): void {
  if (checkedClasses.has(Object.getPrototypeOf(agent))) return;
  DEEP_AGENTS.require(agent, 'handoff', 'handoffTool', 'handoffToolName', 'toHandoffs', 'toolsNames');
  const transfer = agent.handoffTool[agent.handoffToolName];
  if (agent.handoffToolName !== TRANSFER_PREFIX + nameOf(agent)) DEEP_AGENTS.missing(TRANSFER_PREFIX);
  if (!isTransferTool(agent.handoffToolName, transfer)) DEEP_AGENTS.missing(TRANSFER_DESCRIPTION);
  if (!sourceTest(`.${ACTIVE_AGENT_KEY} =`)(transfer?.execute ?? Object)) DEEP_AGENTS.missing(ACTIVE_AGENT_KEY);
  if (!isSubAgentTool(agent.asTool())) DEEP_AGENTS.missing(SUB_AGENT_FAILURE);
  const repair: unknown = Object.getOwnPropertyDescriptor(agent, 'repairToolCall')?.value;
  if (typeof repair === 'function' && !sourceTest(REPAIR_PROMPT)(repair)) DEEP_AGENTS.missing(REPAIR_PROMPT);
  checkedClasses.add(Object.getPrototypeOf(agent));
}

/** Goes by the description, since `toTool()` also names its tool `transfer_to_x`. */
export function isTransferTool(name: string, tool: Tool | undefined): boolean {
  if (targetOf(name) === undefined || tool?.type !== 'dynamic') return false;
  return tool.description?.includes(TRANSFER_DESCRIPTION) === true;
}

/** The agent that a tool is named after, if its name begins as a transfer tool's does. */
export function targetOf(tool: string): string | undefined {
  return tool.startsWith(TRANSFER_PREFIX) ? tool.slice(TRANSFER_PREFIX.length) : undefined;
}

export const nameOf = (agent: DeepAgent): string => agent.handoff.name;

const hasSubAgentBody = sourceTest(SUB_AGENT_FAILURE);

/** `asTool()` leaves no mark on its tool, so we know it by its body. */
export function isSubAgentTool(tool: Tool | undefined): boolean {
  return typeof tool?.execute === 'function' && hasSubAgentBody(tool.execute);
}

/** An agent of a team, with the names of those that it lists as handoffs, and its tools that do not hand off. */
export type Member = { agent: DeepAgent; name: string; handoffs: string[]; tools: ToolSet };

/** An agent and all that it can reach by handoffs. By name, since a lazy handoff may build a new agent each time. */
export function reachableFrom(root: DeepAgent): Member[] {
  checkAgent(root);
  const agents = new Map([[nameOf(root), root]]);
  // `Array.from` also visits the agents that are added meanwhile.
  return Array.from(agents, ([name, agent]) => {
    const targets = agent.toHandoffs();
    for (const target of targets) if (!agents.has(nameOf(target))) agents.set(nameOf(target), target);
    const tools = Object.entries(agent.handoff.tools).filter(([key, tool]) => !isTransferTool(key, tool));
    return { agent, name, handoffs: targets.map(nameOf), tools: Object.fromEntries(tools) };
  });
}
