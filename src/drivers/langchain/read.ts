import { clashes, emptyGraph, type Reading } from '../../team/graph.ts';
import { printName, printNames } from '../../trace/print.ts';
import { peerOf } from './offer.ts';
import { isOneAgent, isToolNode, shapeOf, subAgentsOf, subgraphsOf } from './shape.ts';
import type { Graph, GraphNode, GraphTeam, Tool } from './types.ts';

type Read = Required<Reading>;

export function readGraphTeam(team: GraphTeam): Reading {
  const compiled = team.graph ?? (team as unknown as Graph);
  const { isAgent, name } = shapeOf(compiled);
  const hidden: string[] = [];
  const first = isAgent ? 'agent' : (targetsOf(compiled, '__start__', hidden).at(0) ?? 'graph');
  const read: Read = { graph: emptyGraph(name ?? first, ...hidden), findings: [] };
  if (isAgent) {
    readAgent(read, name ?? first, shapeOf(compiled).tools, [], team.options?.tools ?? (team.options && []));
    read.findings.push(...toolNodesOf(compiled).flatMap((node) => faultsOf(name ?? first, node, undefined)));
  } else if (compiled.builder) readNodes(read, compiled, []);
  else
    return {
      graph: emptyGraph(
        name ?? first,
        'An entrypoint declares nothing: its agents, tools and handoffs show only when it runs.',
      ),
    };
  return read;
}

const toolNodesOf = ({ nodes }: Graph): GraphNode[] => Object.values(nodes).filter(isToolNode);
const destinationOf = ({ metadata }: Tool): unknown => metadata?.__handoff_destination;

/** `own` are the tools that the app passed, where the framework tells them from those of its middleware. */
function readAgent({ graph }: Read, agent: string, tools: Tool[], peers: string[], own?: Tool[]): void {
  graph.agents.push(agent);
  for (const tool of tools) {
    const { name } = tool;
    const to = peerOf(name, [tool], peers);
    const subAgents = subAgentsOf(tool) ?? [];
    if (to !== undefined) graph.handoffs.push({ from: agent, to });
    else graph.tools.push({ agent, name, ...(own && !own.some((other) => other.name === name) && { builtIn: true }) });
    graph.agents.push(...subAgents);
    graph.delegations.push(...subAgents.map((subAgent) => ({ from: agent, to: subAgent })));
    if (subAgents.length > 0) graph.hidden.push(`The tools of the sub-agents ${subAgents.join(', ')} are hidden.`);
  }
}

/** A handoff tool addresses `parent`, the graph just around the one that holds its tool node. */
function faultsOf(agent: string, { bound }: GraphNode, parent: Graph | undefined): string[] {
  const owner = printName(agent);
  const tools = bound?.tools ?? [];
  const nodes = Object.keys(parent?.nodes ?? {}).filter((name) => !name.startsWith('__'));
  const unreachable = tools
    .map(destinationOf)
    .filter((to): to is string => typeof to === 'string' && to !== '__end__' && !nodes.includes(to))
    .map((to) =>
      parent
        ? `${owner} cannot hand off to ${printName(to)}, which is no node of its graph (${printNames(nodes)}). Add that agent, or correct the name in its handoff tool.`
        : `${owner} cannot hand off to ${printName(to)}, because its handoff tool needs a parent graph and has none. Make ${owner}, with its tools, one node of a graph that has ${printName(to)}, and check that graph.`,
    );
  const shadowed = clashes(
    tools,
    (tool) => tool.name,
    (a, b) => a === b,
  ).flatMap(([name, same]) => {
    // A swarm's handoff tools say where they lead. A supervisor's have only their names.
    const targets = same.every(destinationOf)
      ? [...new Set(same.map((tool) => String(destinationOf(tool))))]
      : nodes.filter((node) => `transfer_to_${node.trim().replace(/\s+/g, '_').toLowerCase()}` === name);
    if (targets.length === 1) return [];
    return targets.length > 1
      ? `${owner}'s handoffs to ${targets.map(printName).join(' and ')} both become the tool ${printName(name)}, so only the first is ever reached. Rename an agent.`
      : `${owner} has different tools named ${printName(name)}, of which only the first ever runs. Rename one.`;
  });
  return [...unreachable, ...shadowed];
}

function readNodes(read: Read, compiled: Graph, outerPeers: string[], parent?: Graph): void {
  const { graph } = read;
  const { agents } = shapeOf(compiled);
  const peers = [...agents, ...outerPeers];
  graph.agents.push(...agents);
  for (const from of agents) {
    const layers = subgraphsOf(compiled.nodes[from]).flatMap((subgraph) => layersOf(subgraph, compiled));
    const inner = layers.filter(([subgraph]) => isOneAgent(subgraph));
    const toolNodes = toolNodesFor(compiled, from);
    readAgent(
      read,
      from,
      [
        ...inner.flatMap(([subgraph]) => shapeOf(subgraph).tools),
        ...toolNodes.flatMap(({ bound }) => bound?.tools ?? []),
      ],
      peers,
    );
    read.findings.push(
      ...inner.flatMap(([subgraph, around]) => toolNodesOf(subgraph).flatMap((node) => faultsOf(from, node, around))),
      ...toolNodes.flatMap((node) => faultsOf(from, node, parent)),
    );
    graph.handoffs.push(
      ...targetsOf(compiled, from, graph.hidden)
        .filter((to) => to !== from)
        .map((to) => ({ from, to })),
    );
    for (const [subgraph, around] of layers.filter(([other]) => !isOneAgent(other))) {
      graph.delegations.push(...targetsOf(subgraph, '__start__', graph.hidden).map((to) => ({ from, to })));
      readNodes(read, subgraph, peers, around);
    }
  }
  const opaque = agents.filter((name) => subgraphsOf(compiled.nodes[name]).length === 0);
  if (opaque.length > 0) graph.hidden.push(`What the code of ${opaque.join(', ')} calls is hidden.`);
}

/** A graph, and the graphs within it for as long as each is one agent. */
function layersOf(compiled: Graph, parent: Graph): [graph: Graph, parent: Graph][] {
  const { isAgent, agents } = shapeOf(compiled);
  const nested = isAgent || agents.length !== 1 ? [] : subgraphsOf(compiled.nodes[agents[0] as string]);
  return [[compiled, parent], ...nested.flatMap((subgraph) => layersOf(subgraph, compiled))];
}

/** Where a node's targets are hidden, a tool node that leads back to it is taken to be its own. */
function toolNodesFor(compiled: Graph, from: string): GraphNode[] {
  const hidden: string[] = [];
  const targets = directTargets(compiled, from, hidden);
  const leadsBack = (name: string): boolean => {
    const next = directTargets(compiled, name, []);
    return hidden.length > 0 && next.length === 1 && next[0] === from;
  };
  return Object.entries(compiled.nodes)
    .filter(([name, node]) => isToolNode(node) && (targets.includes(name) || leadsBack(name)))
    .map(([, node]) => node);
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
