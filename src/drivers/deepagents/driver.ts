import { emptyGraph, type TeamReading } from '../../trace/graph.ts';
import type { Driver } from '../kit/driver.ts';
import type { SchemaOutput } from '../kit/types.ts';
import { type DeepAgent, isDeepAgent, isSubAgentTool, reachableFrom, targetOf } from './agent.ts';
import { wiringFaults } from './wiring.ts';

export interface DeepAgentsTypes<Team> {
  team: { handoffToolName: string };
  output: Team extends { handoffToolName: string; output?: infer Schema } ? SchemaOutput<NonNullable<Schema>> : never;
  result: never;
}

export const deepAgentsDriver: Driver = {
  kind: 'an @deepagents/agent agent',
  matches: isDeepAgent,
  describe,
  load: () => import('./runtime.ts'),
} satisfies Driver<DeepAgent>;

function describe(root: DeepAgent): TeamReading {
  const members = reachableFrom(root);
  const graph = emptyGraph(root.handoff.name);
  for (const { agent, name: from, handoffs, tools } of members) {
    graph.agents.push(from);
    // An app may spread another agent's `handoffTool` into `tools`.
    const transferTools = Object.keys(agent.handoff.tools).filter((name) => !Object.hasOwn(tools, name));
    const targets = [...handoffs, ...transferTools.flatMap((name) => targetOf(name) ?? [])];
    graph.handoffs.push(...targets.map((to) => ({ from, to })));
    for (const [name, tool] of Object.entries(tools)) {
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
  const instructions = members
    .filter(({ agent }) => typeof agent.handoff.instructions !== 'function')
    .map(({ name, agent }): [string, string] => [name, agent.instructions()]);
  return { graph, instructions, ...wiringFaults(root, members, graph) };
}
