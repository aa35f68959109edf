import { emptyGraph, type TeamReading } from '../../trace/graph.ts';
import { type DeepAgent, isSubAgentTool, isTransferTool, nameOf, ownTools, reachableFrom } from './agent.ts';
import { TRANSFER_PREFIX } from './private-api.ts';
import { wiringFaults } from './wiring.ts';

export function readDeepAgents(root: DeepAgent): TeamReading {
  const members = reachableFrom(root);
  const graph = emptyGraph(nameOf(root));
  for (const { agent, handoffs } of members) {
    const from = nameOf(agent);
    graph.agents.push(from);
    graph.handoffs.push(...[...handoffs, ...transfersAmongTools(agent)].map((to) => ({ from, to })));
    for (const [name, tool] of ownTools(agent)) {
      graph.tools.push({ agent: from, name });
      if (!isSubAgentTool(tool)) continue;
      const to = name.startsWith(TRANSFER_PREFIX) ? name.slice(TRANSFER_PREFIX.length) : undefined;
      if (to !== undefined) graph.delegations.push({ from, to });
      graph.hidden.push(
        to === undefined
          ? `The agent behind ${from}'s tool ${name} is hidden, as are its tools.`
          : `The tools of the sub-agent ${to} are hidden.`,
      );
    }
  }
  graph.agents.push(...[...graph.handoffs, ...graph.delegations].map(({ to }) => to));
  const agents = members.map(({ agent }) => agent);
  return { graph, findings: wiringFaults(root, agents, graph) };
}

/** An app may spread another agent's `handoffTool` into `tools`. */
function transfersAmongTools({ handoff }: DeepAgent): string[] {
  return Object.entries(handoff.tools)
    .filter(([name, tool]) => isTransferTool(name, tool))
    .map(([name]) => name.slice(TRANSFER_PREFIX.length));
}
