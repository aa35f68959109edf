import { clashes, emptyGraph, type Reading } from '../../team/graph.ts';
import { printName } from '../../trace/print.ts';
import { isSubAgentTool, reachableFrom, TRANSFER_PREFIX } from './team.ts';
import type { Agent } from './types.ts';

export function readOpenAiAgents(root: Agent): Reading {
  const graph = emptyGraph(root.name);
  const findings: string[] = [];
  for (const agent of reachableFrom(root)) {
    const from = agent.name;
    const handoffs = agent.handoffs.map((target) =>
      'agentName' in target
        ? { name: target.toolName, agent: target.agent }
        : { name: TRANSFER_PREFIX + target.name.replace(/[^a-zA-Z0-9]/g, '_'), agent: target },
    );
    graph.agents.push(from);
    graph.handoffs.push(...handoffs.map((handoff) => ({ from, to: handoff.agent.name })));
    graph.tools.push(...agent.tools.map(({ name }) => ({ agent: from, name })));
    for (const { name } of agent.tools.filter(isSubAgentTool))
      graph.hidden.push(`The agent behind ${from}'s tool ${name} is hidden, as are its tools.`);
    if (agent.mcpServers?.length) graph.hidden.push(`The tools that ${from} gets from MCP servers are hidden.`);
    if (agent.inputGuardrails.length + agent.outputGuardrails.length > 0)
      graph.hidden.push(`Any agents that ${from}'s guardrails run are hidden.`);

    // A tool or handoff that can be switched off may be one of two alternatives, and a namespace keeps a name apart.
    const tools = agent.tools.filter(
      (tool) =>
        tool.type === 'function' &&
        Object.getOwnPropertySymbols(tool).every(({ description }) => !/namespace/i.test(description ?? '')),
    );
    const routes = [
      ...tools.map((tool) => ({
        name: tool.name,
        target: tool.invoke as unknown,
        agent: undefined,
        isFixed: isAlwaysOn(tool),
      })),
      ...handoffs.map(({ name, agent: to }, index) => ({
        name,
        target: to,
        agent: to,
        isFixed: isAlwaysOn(agent.handoffs[index] as object),
      })),
    ];
    for (const [name, same] of clashes(
      routes.filter(({ isFixed }) => isFixed),
      ({ name }) => name,
      (a, b) => a.target === b.target,
    )) {
      const targets = same.flatMap((route) => (route.agent ? printName(route.agent.name) : []));
      findings.push(
        targets.length > 1
          ? `${printName(from)}'s handoffs to ${targets.join(' and ')} both become the tool ${printName(name)}, so only the last is ever reached. Rename an agent, or set toolNameOverride.`
          : `${printName(from)} has different tools named ${printName(name)}, of which only one ever runs. Rename one.`,
      );
    }
  }
  return { graph, findings };
}

/** The framework wraps the app's `isEnabled` function, and only that wrapper calls a `predicate`. */
function isAlwaysOn(route: object): boolean {
  return !('isEnabled' in route) || !String(route.isEnabled).includes('predicate');
}
