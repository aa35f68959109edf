import { clashes, emptyGraph, type Reading } from '../../team/graph.ts';
import { agentKey } from '../../trace/names.ts';
import { printName, printNames } from '../../trace/print.ts';
import { peerOf } from './offer.ts';
import { isToolNode, shapeOf, subAgentsOf, subgraphsOf } from './shape.ts';
import type { Graph, GraphTeam, Tool } from './types.ts';

type Read = Required<Reading>;

export function readGraphTeam(team: GraphTeam): Reading {
  const compiled = team.graph ?? (team as unknown as Graph);
  const { isAgent, name } = shapeOf(compiled);
  const first = isAgent ? 'agent' : (targetsOf(compiled, '__start__', []).at(0) ?? 'graph');
  const read: Read = { graph: emptyGraph(name ?? first), findings: [] };
  if (isAgent) readAgent(read, name ?? first, shapeOf(compiled).tools, [], team.options?.tools ?? (team.options && []));
  else readNodes(read, compiled, []);
  return read;
}

/** `own` are the tools that the app passed, where the framework tells them from those of its middleware. */
function readAgent({ graph, findings }: Read, agent: string, tools: Tool[], peers: string[], own?: Tool[]): void {
  graph.agents.push(agent);
  for (const tool of tools) {
    const { name } = tool;
    const [to, promised, subAgents = []] = [
      peerOf(name, tools, peers),
      tool.metadata?.__handoff_destination,
      subAgentsOf(tool),
    ];
    if (to !== undefined) graph.handoffs.push({ from: agent, to });
    else graph.tools.push({ agent, name, ...(own && !own.some((other) => other.name === name) && { builtIn: true }) });
    if (typeof promised === 'string' && !peers.includes(promised)) {
      findings.push(
        `${printName(agent)} cannot hand off to ${printName(promised)}, which is no node of its graph (${printNames(peers)}). Add that agent, or correct the name in its handoff tool.`,
      );
    }
    graph.agents.push(...subAgents);
    graph.delegations.push(...subAgents.map((subAgent) => ({ from: agent, to: subAgent })));
    if (subAgents.length > 0) graph.hidden.push(`The tools of the sub-agents ${subAgents.join(', ')} are hidden.`);
  }
  for (const [name] of clashes(
    tools,
    (tool) => tool.name,
    (a, b) => a === b,
  )) {
    const alike = peers.filter((peer) => agentKey(`transfer_to_${peer}`) === agentKey(name));
    if (alike.length > 1)
      findings.push(
        `${printName(agent)}'s handoffs to ${alike.map(printName).join(' and ')} both become the tool ${printName(name)}, so only the first is ever reached. Rename an agent.`,
      );
    else if (alike.length === 0)
      findings.push(
        `${printName(agent)} has different tools named ${printName(name)}, of which only the first ever runs. Rename one.`,
      );
  }
}

function readNodes(read: Read, compiled: Graph, outerPeers: string[]): void {
  const { graph } = read;
  const { agents } = shapeOf(compiled);
  const peers = [...agents, ...outerPeers];
  graph.agents.push(...agents);
  for (const from of agents) {
    const subgraphs = subgraphsOf(compiled.nodes[from]);
    const inner = subgraphs.filter((subgraph) => shapeOf(subgraph).isAgent || shapeOf(subgraph).agents.length === 1);
    const toolNodes = directTargets(compiled, from, graph.hidden)
      .flatMap((name) => compiled.nodes[name] ?? [])
      .filter(isToolNode);
    readAgent(
      read,
      from,
      [
        ...inner.flatMap((subgraph) => shapeOf(subgraph).tools),
        ...toolNodes.flatMap(({ bound }) => bound?.tools ?? []),
      ],
      peers,
    );
    graph.handoffs.push(
      ...targetsOf(compiled, from, graph.hidden)
        .filter((to) => to !== from)
        .map((to) => ({ from, to })),
    );
    for (const subgraph of subgraphs.filter((other) => !inner.includes(other))) {
      graph.delegations.push(...targetsOf(subgraph, '__start__', graph.hidden).map((to) => ({ from, to })));
      readNodes(read, subgraph, peers);
    }
  }
  const opaque = agents.filter((name) => subgraphsOf(compiled.nodes[name]).length === 0);
  if (opaque.length > 0) graph.hidden.push(`What the code of ${opaque.join(', ')} calls is hidden.`);
}

/** The agents that control can reach from a node, through any tool nodes. */
function targetsOf(compiled: Graph, from: string, hidden: string[]): string[] {
  const { agents } = shapeOf(compiled);
  const reached = new Set(directTargets(compiled, from, hidden));
  for (const name of reached)
    if (!agents.includes(name)) for (const next of directTargets(compiled, name, hidden)) reached.add(next);
  return [...reached].filter((name) => agents.includes(name));
}

function directTargets({ builder, nodes }: Graph, from: string, hidden: string[]): string[] {
  const edges = [...(builder?.edges ?? []), ...(builder?.waitingEdges ?? [])].filter(([sources]) =>
    [sources].flat().includes(from),
  );
  const conditional = Object.values(builder?.branches?.[from] ?? {}).flatMap(({ ends, path }) => {
    if (ends) return Object.values(ends);
    if (path?.func?.name === 'toolsCondition') return 'tools';
    hidden.push(
      `Where the conditional edge from ${from === '__start__' ? 'the start' : from} leads is hidden, since it lists no targets.`,
    );
    return [];
  });
  return [...edges.map(([, to]) => to), ...conditional, ...(nodes[from]?.ends ?? [])];
}
