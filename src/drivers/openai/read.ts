import { inspect } from 'node:util';
import { clashes, emptyGraph, type TeamReading } from '../../trace/graph.ts';
import { printName } from '../../trace/print.ts';
import { isSubAgentTool, nameOf, namespaceOf, reachableFrom, TRANSFER_PREFIX, targetsOf } from './team.ts';
import type { Agent, Tool } from './types.ts';

const CONSTANT_SWITCH = /^async \(\) => (true$|config\.isEnabled$|typeof options\.isEnabled)/;

export function readOpenAiAgents(root: Agent): TeamReading {
  const graph = emptyGraph(root.name);
  const findings: string[] = [];
  const doubts: string[] = [];
  const instructions: [string, string][] = [];
  for (const agent of reachableFrom(root)) {
    const from = agent.name;
    if (typeof agent.instructions === 'string') instructions.push([from, agent.instructions]);
    graph.agents.push(from);
    graph.handoffs.push(...targetsOf(agent).map(({ name }) => ({ from, to: name })));
    graph.tools.push(...agent.tools.map((tool) => ({ agent: from, name: nameOf(tool) })));
    for (const { name } of agent.tools.filter(isSubAgentTool))
      graph.hidden.push(`The agent behind ${from}'s tool ${name} is hidden, as are its tools.`);
    if (agent.mcpServers?.length) graph.hidden.push(`The tools that ${from} gets from MCP servers are hidden.`);
    if (agent.inputGuardrails.length + agent.outputGuardrails.length > 0)
      graph.hidden.push(`Any agents that ${from}'s guardrails run are hidden.`);
    const clashesAmong = (isCounted: (route: object) => boolean): string[] =>
      nameClashes(printName(from), routesOf(agent, isCounted));
    findings.push(...clashesAmong((route) => isEnabled(route) === true));
    for (const clash of clashesAmong((route) => isEnabled(route) !== false))
      doubts.push(`It is unknown whether \`isEnabled\` ever allows this: ${clash}`);
  }
  return { graph, instructions, findings, doubts };
}

/** A tool, or a handoff `to` an agent. */
interface Route {
  name: string;
  target: unknown;
  group?: string;
  to?: string;
}

function routesOf(agent: Agent, isCounted: (route: object) => boolean): Route[] {
  const tools = agent.tools.filter((tool) => tool.type === 'function' && isCounted(tool));
  const handoffs = agent.handoffs.filter(isCounted).map((to) => {
    if ('agentName' in to) return { name: to.toolName, target: to.agent, to: to.agent.name };
    return { name: TRANSFER_PREFIX + to.name.replace(/[^a-zA-Z0-9]/g, '_'), target: to, to: to.name };
  });
  return [...tools.map((tool: Tool) => ({ name: tool.name, group: groupOf(tool), target: tool.invoke })), ...handoffs];
}

function nameClashes(owner: string, routes: Route[]): string[] {
  return clashes(
    routes,
    ({ name, group }) => JSON.stringify([name, group]),
    (a, b) => a.group === undefined && a.target === b.target,
  ).flatMap(([, same]) => {
    const { name, group } = same[0] as Route;
    const tool = printName(name);
    if (group !== undefined)
      return `${owner} has more than one tool named ${tool} ${group}, so its turn throws. Rename one.`;
    const handoffs = same.filter(({ to }) => to !== undefined);
    if (handoffs.length === 0)
      return `${owner} has different tools named ${tool}, of which only the last ever runs. Rename one.`;
    const findings: string[] = [];
    if (handoffs.length < same.length)
      findings.push(
        `${owner}'s tool ${tool} never runs, because the handoff of that name takes its place. Rename the tool.`,
      );
    if (new Set(handoffs.map(({ target }) => target)).size > 1)
      findings.push(
        `${owner}'s handoffs to ${handoffs.map(({ to }) => printName(String(to))).join(' and ')} both become the tool ${tool}, so only the last is ever reached. Rename an agent, or set toolNameOverride.`,
      );
    return findings;
  });
}

/** The framework keeps the names of each namespace apart, and those of deferred tools. */
function groupOf(tool: Tool): string | undefined {
  const namespace = namespaceOf(tool);
  if (namespace) return `in the namespace ${printName(namespace)}`;
  return Reflect.get(tool, 'deferLoading') === true ? 'with deferLoading' : undefined;
}

/**
 * Gives `undefined` where a function of the app's decides. The framework hides even a constant `isEnabled` in
 * an async function. That one is safe to call, and only `inspect` can read its promise without waiting.
 */
function isEnabled(route: object): boolean | undefined {
  if (!('isEnabled' in route) || typeof route.isEnabled !== 'function') return true;
  if (!CONSTANT_SWITCH.test(String(route.isEnabled))) return undefined;
  return /^Promise \{\s*true/.test(inspect(route.isEnabled(), { colors: false }));
}
