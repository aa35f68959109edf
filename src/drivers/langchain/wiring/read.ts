import { emptyGraph, type TeamGraph, type TeamReading } from '../../../trace/graph.ts';
import { destinationOf, graphOf, isOneAgent, peerOf, shapeOf, subAgentsOf, subgraphsOf } from '../graph/shape.ts';
import type { Graph, GraphTeam, Tool } from '../types.ts';
import { type AgentTools, faultsOf } from './faults.ts';
import type { ObservedWiring } from './observed.ts';
import { Routes } from './routes.ts';

export function readGraphTeam(team: GraphTeam): TeamReading {
  const compiled = graphOf(team);
  const { isAgent, name, tools } = shapeOf(compiled);
  const reader = new GraphReader();
  const { graph, toolSets, callers } = reader;
  const first = isAgent ? 'agent' : (new Routes(compiled, graph.hidden).entries().at(0) ?? 'graph');
  graph.name = name ?? first;
  if (isAgent) {
    // Unlike its graph, an agent tells the app's tools from those of any middleware.
    const appTools = team.options && (team.options.tools ?? []);
    reader.agent(graph.name, compiled, [], undefined, appTools && tools.filter((tool) => !appTools.includes(tool)));
  } else if (compiled.builder) reader.nodes(compiled, []);
  else {
    graph.hidden.push('An entrypoint declares nothing: its agents, tools and handoffs show only when it runs.');
    return { graph };
  }
  if (callers.size > 0) graph.hidden.push(`Any agents that the tools of ${[...callers].join(', ')} call are hidden.`);
  return { graph, findings: toolSets.flatMap(faultsOf) };
}

/** Reads agents and graphs into one team. Wiring that a run has observed overrides what the declarations suggest. */
export class GraphReader {
  readonly graph: TeamGraph = emptyGraph('');
  readonly toolSets: AgentTools[] = [];
  /** The agents that have tools of the app's own, which may run anything. */
  readonly callers: Set<string> = new Set();
  readonly #observed: ObservedWiring | undefined;

  constructor(observed?: ObservedWiring) {
    this.#observed = observed;
  }

  /** Reads a graph that is one agent. */
  agent(agent: string, compiled: Graph, peers: string[], parent?: Graph, builtIn?: Tool[]): void {
    const shape = shapeOf(compiled);
    this.graph.agents.push(agent);
    this.#addTools(agent, shape.tools, peers, builtIn ?? shape.builtIn);
    for (const tools of shape.toolNodes.values()) this.toolSets.push({ agent, tools, parent, peers });
  }

  #addTools(agent: string, tools: Tool[], peers: string[], builtIn: Tool[]): void {
    const { graph } = this;
    for (const tool of tools) {
      const { name } = tool;
      const isOrdinary = destinationOf(tool) === undefined && this.#observed?.ordinary.get(agent)?.has(name);
      const to = isOrdinary ? undefined : peerOf(name, [tool], peers);
      const subAgents = subAgentsOf(tool) ?? [];
      if (to === undefined) graph.tools.push({ agent, name, ...(builtIn.includes(tool) && { builtIn: true }) });
      else if (to !== agent) graph.handoffs.push({ from: agent, to });
      if ((to ?? destinationOf(tool)) === undefined && !builtIn.includes(tool)) this.callers.add(agent);
      graph.agents.push(...subAgents);
      graph.delegations.push(...subAgents.map((subAgent) => ({ from: agent, to: subAgent })));
      if (subAgents.length > 0) graph.hidden.push(`The tools of the sub-agents ${subAgents.join(', ')} are hidden.`);
    }
  }

  nodes(compiled: Graph, outerPeers: string[], parent?: Graph): void {
    const { graph } = this;
    const routes = new Routes(compiled, graph.hidden, this.#observed);
    const { agents } = routes;
    const peers = [...agents, ...outerPeers];
    const toolsOf = this.#toolsByNode(compiled, routes, peers, parent);
    graph.agents.push(...agents);
    for (const from of agents) {
      const layers = subgraphsOf(compiled.nodes[from]).flatMap((subgraph) => layersOf(subgraph, compiled));
      for (const [subgraph, around] of layers) if (isOneAgent(subgraph)) this.agent(from, subgraph, peers, around);
      this.#addTools(from, toolsOf(from), peers, []);
      graph.handoffs.push(...routes.handoffsAfter(from));
      for (const [subgraph, around] of layers.filter(([other]) => !isOneAgent(other))) {
        const entries = new Routes(subgraph, graph.hidden, this.#observed).entries();
        graph.delegations.push(...entries.map((to) => ({ from, to })));
        this.nodes(subgraph, peers, around);
      }
    }
    const opaque = agents.filter((name) => subgraphsOf(compiled.nodes[name]).length === 0);
    if (opaque.length > 0) graph.hidden.push(`What the code of ${opaque.join(', ')} calls is hidden.`);
    for (const name of opaque) this.callers.delete(name);
  }

  /** A node has the tools that its model was given, and those of a tool node that only it leads to. */
  #toolsByNode(compiled: Graph, routes: Routes, peers: string[], parent?: Graph): (agent: string) => Tool[] {
    const behind = new Map<string, Tool[]>();
    for (const [toolNode, tools] of shapeOf(compiled).toolNodes) {
      const callers = routes.callersOf(toolNode);
      this.toolSets.push(...callers.map((agent) => ({ agent, tools, parent, peers })));
      const [caller, other] = callers;
      if (caller !== undefined && other === undefined) behind.set(caller, [...(behind.get(caller) ?? []), ...tools]);
      else if (tools.length > 0)
        this.graph.hidden.push(
          `Which agent may call each tool of the node ${toolNode} (${tools.map(({ name }) => name).join(', ')}) is hidden.`,
        );
    }
    const boundBy = (agent: string): string[] => [...(this.#observed?.bound.get(compiled.nodes[agent]) ?? [])];
    // Where an agent has a tool and no tool node for it, the node that leads to that one only passes its calls on.
    const passedOn = routes.agents.flatMap((agent) =>
      boundBy(agent).filter((name) => !behind.get(agent)?.some((tool) => tool.name === name)),
    );
    return (agent) => [
      ...(behind.get(agent) ?? []).filter(({ name }) => !passedOn.includes(name)),
      ...boundBy(agent).map((name) => shapeOf(compiled).tools.find((tool) => tool.name === name) ?? { name }),
    ];
  }
}

/** A graph, and the graphs within it for as long as each is one agent. */
function layersOf(compiled: Graph, parent: Graph): [graph: Graph, parent: Graph][] {
  const { isAgent, agents } = shapeOf(compiled);
  const nested = isAgent || agents.length !== 1 ? [] : subgraphsOf(compiled.nodes[agents[0] as string]);
  return [[compiled, parent], ...nested.flatMap((subgraph) => layersOf(subgraph, compiled))];
}
