import { emptyGraph, type TeamReading } from '../../trace/graph.ts';
import {
  type DeepAgent,
  isSubAgentTool,
  isTransferTool,
  nameOf,
  ordinaryTools,
  reachableFrom,
  targetOf,
} from './agent.ts';
import { wiringFaults } from './wiring.ts';

export function readDeepAgents(root: DeepAgent): TeamReading {
  const members = reachableFrom(root);
  const graph = emptyGraph(nameOf(root));
  for (const { agent, handoffs } of members) {
    const from = nameOf(agent);
    graph.agents.push(from);
    graph.handoffs.push(...[...handoffs, ...transfersAmongTools(agent)].map((to) => ({ from, to })));
    for (const [name, tool] of ordinaryTools(agent)) {
      graph.tools.push({ agent: from, name });
      if (!isSubAgentTool(tool)) continue;
      const to = targetOf(name);
      if (to === undefined) graph.hidden.push(`The agent behind ${from}'s tool ${name} is hidden, as are its tools.`);
      else {
        graph.delegations.push({ from, to });
        graph.hidden.push(`The tools of the sub-agent ${to} are hidden.`);
      }
    }
  }
  graph.agents.push(...[...graph.handoffs, ...graph.delegations].map(({ to }) => to));
  const agents = members.map(({ agent }) => agent);
  return { graph, findings: wiringFaults(root, agents, graph) };
}

/** An app may spread another agent's `handoffTool` into `tools`. */
function transfersAmongTools({ handoff }: DeepAgent): string[] {
  return Object.entries(handoff.tools).flatMap(([name, tool]) => (isTransferTool(name, tool) && targetOf(name)) || []);
}
