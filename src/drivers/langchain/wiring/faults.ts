import { clashes } from '../../../trace/graph.ts';
import { agentKey, misspelt } from '../../../trace/names.ts';
import { printName, printNames } from '../../../trace/print.ts';
import { destinationOf, peerOf, targetInName } from '../graph/shape.ts';
import type { Graph, Tool } from '../types.ts';

/** The tools of one tool node, as one agent's. */
export interface AgentTools {
  agent: string;
  tools: Tool[];
  /** The graph just around the one that holds the tool node. A handoff tool addresses that. */
  parent: Graph | undefined;
  peers: string[];
}

export function faultsOf(toolSet: AgentTools): string[] {
  const nodes = Object.keys(toolSet.parent?.nodes ?? {}).filter((name) => !name.startsWith('__'));
  return [...unreachable(toolSet, nodes), ...mistyped(toolSet), ...shadowed(toolSet, nodes)];
}

function unreachable({ agent, tools, parent }: AgentTools, nodes: string[]): string[] {
  const owner = printName(agent);
  return tools
    .map(destinationOf)
    .filter((to): to is string => to !== undefined && to !== '__end__' && !nodes.includes(to))
    .map((to) =>
      parent
        ? `${owner} cannot hand off to ${printName(to)}, which is no node of its graph (${printNames(nodes)}). Add that agent, or correct the name in its handoff tool.`
        : `${owner} cannot hand off to ${printName(to)}, because its handoff tool needs a parent graph and has none. Make ${owner}, with its tools, one node of a graph that has ${printName(to)}, and check that graph.`,
    );
}

/** A hand-written tool shows only its name, so only a likely typo counts, of a node that no other tool leads to. */
function mistyped({ agent, tools, peers }: AgentTools): string[] {
  const reached = [agent, ...tools.map((tool) => peerOf(tool.name, [tool], peers))];
  return tools.flatMap((tool) => {
    const to = destinationOf(tool) === undefined ? targetInName(tool.name) : undefined;
    const meant = to === undefined ? undefined : misspelt(to, peers, agentKey);
    if (to === undefined || meant === undefined || reached.includes(meant)) return [];
    // A plural, or another first letter, is more likely another word.
    const [typed = '', real = ''] = [to, meant].map((name) => agentKey(name).replace(/s$/, ''));
    if (typed === real || typed[0] !== real[0]) return [];
    return `${printName(agent)}'s tool ${printName(tool.name)} names no node of its graph. Did you mean ${printName(meant)}? Correct the tool's name, and check where its Command goes.`;
  });
}

function shadowed({ agent, tools }: AgentTools, nodes: string[]): string[] {
  const owner = printName(agent);
  return clashes(
    tools,
    (tool) => tool.name,
    (a, b) => a === b,
  ).flatMap(([name, same]) => {
    // A swarm's handoff tools say where they lead. A supervisor's have only their names.
    const areHandoffs = same.every(destinationOf);
    const targets = areHandoffs
      ? [...new Set(same.map((tool) => String(destinationOf(tool))))]
      : nodes.filter((node) => `transfer_to_${node.trim().replace(/\s+/g, '_').toLowerCase()}` === name);
    const [target, other] = targets.map(printName);
    if (other !== undefined)
      return `${owner}'s handoffs to ${targets.map(printName).join(' and ')} both become the tool ${printName(name)}, so only the first is ever reached. Rename an agent.`;
    if (areHandoffs) return [];
    const handoff = target === undefined ? '' : ` That is also the name of a handoff to ${target}.`;
    return `${owner} has different tools named ${printName(name)}, of which only the first ever runs.${handoff} Rename one.`;
  });
}
