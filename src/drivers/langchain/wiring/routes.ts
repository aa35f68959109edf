import { append, at } from '../../../trace/values.ts';
import { isToolNode, shapeOf } from '../graph/shape.ts';
import type { Graph, GraphNode } from '../types.ts';
import type { ObservedWiring } from './observed.ts';

/** Where a node's edges lead. */
interface Exits {
  always: string[];
  /** The listed targets of its conditional edges and its `Command`s. */
  chosen: string[];
  /** A conditional edge lists no targets. */
  isOpen: boolean;
}

const exitsByGraph = new WeakMap<object, Map<string, Exits>>();

/** How control moves between the agents of one graph. A tool node is no stop: it works for the agent whose calls it runs. */
export class Routes {
  readonly agents: string[];
  readonly #graph: Graph;
  readonly #observed: ObservedWiring | undefined;
  readonly #hidden: string[];
  readonly #toolNodes: string[];

  constructor(graph: Graph, hidden: string[], observed?: ObservedWiring) {
    this.#graph = graph;
    this.#observed = observed;
    this.#hidden = hidden;
    this.#toolNodes = Object.keys(graph.nodes).filter((name) => this.#runsTools(name));
    this.agents = shapeOf(graph).agents.filter((name) => !this.#toolNodes.includes(name));
  }

  /** The agents with which a run can begin. */
  entries(): string[] {
    return this.#agentsAmong(this.#targetsOf('__start__'));
  }

  handoffsAfter(from: string): { from: string; to: string }[] {
    const edges = this.#targetsOf(from).flatMap((next) => {
      const owner = this.#ownerOf(next, from);
      const onward = this.#agentsAmong([next]).map((to) => ({ from: owner, to }));
      return [{ from, to: owner }, ...onward];
    });
    return edges.filter((edge) => edge.from !== edge.to);
  }

  /** Each tool node, with the agents whose calls it may run. */
  callers(): [toolNode: string, agents: string[]][] {
    return this.#toolNodes.map((name) => [name, this.#callersOf(name)]);
  }

  #runsTools(name: string): boolean {
    const node = this.#graph.nodes[name] as GraphNode;
    const use = this.#observed?.toolNodes.get(node);
    if (isToolNode(node) || !use) return isToolNode(node);
    // A review answers a call too, when it turns it down, but it has somewhere else to go.
    return use.hasRunTool || new Set(this.#listed(name)).size <= 1;
  }

  /** Another node, such as a review, may stand between an agent and its tools. */
  #ownerOf(toolNode: string, from: string): string {
    const node = this.#toolNodes.includes(toolNode) ? this.#graph.nodes[toolNode] : undefined;
    return (node && this.#observed?.toolNodes.get(node)?.callerBehind.get(from)) ?? from;
  }

  /** Where a node's targets are hidden, a tool node that leads back to it is taken to be its own. */
  #callersOf(toolNode: string): string[] {
    const next = this.#listed(toolNode);
    const sources = this.agents.filter(
      (from) => this.#listed(from).includes(toolNode) || (this.#exits(from).isOpen && `${next}` === from),
    );
    return [...new Set(sources.map((from) => this.#ownerOf(toolNode, from)))];
  }

  #agentsAmong(nodes: string[]): string[] {
    const reached = new Set(nodes);
    for (const name of reached)
      if (this.#toolNodes.includes(name)) for (const next of this.#afterTools(name)) reached.add(next);
    return [...reached].filter((name) => this.agents.includes(name));
  }

  /** A shared tool node usually chooses by who called it, so not every caller can reach every target. */
  #afterTools(name: string): string[] {
    const { always, chosen } = this.#exits(name);
    if (new Set(chosen).size < 2 || this.#callersOf(name).length < 2) return this.#targetsOf(name);
    this.#hidden.push(`Where the shared tool node ${name} leads for each of its callers is hidden.`);
    return always;
  }

  #targetsOf(from: string): string[] {
    if (this.#exits(from).isOpen) {
      this.#hidden.push(
        `Where the conditional edge from ${from === '__start__' ? 'the start' : from} leads is hidden, since it lists no targets.`,
      );
    }
    return this.#listed(from);
  }

  #listed(from: string): string[] {
    const { always, chosen } = this.#exits(from);
    return [...always, ...chosen];
  }

  #exits(from: string): Exits {
    const { nodes } = this.#graph;
    const exits = exitsByGraph.get(nodes) ?? exitsIn(this.#graph);
    exitsByGraph.set(nodes, exits);
    return exits.get(from) ?? { always: [], chosen: [], isOpen: false };
  }
}

function exitsIn({ builder, nodes }: Graph): Map<string, Exits> {
  const plain = new Map<string, string[]>();
  for (const [sources, to] of [...(builder?.edges ?? []), ...(builder?.waitingEdges ?? [])])
    for (const from of [sources].flat()) append(plain, from, to);
  const isNode = (name: string): boolean => Object.hasOwn(nodes, name);
  return new Map(
    Object.entries(nodes).map(([from, node]) => {
      const branches = Object.values(builder?.branches?.[from] ?? {}).map(({ ends, path }) => {
        const route = at(path, 'func');
        if (ends) return [...defaultAgentOf(route), ...Object.values(ends)];
        return typeof route === 'function' && route.name === 'toolsCondition' ? ['tools'] : undefined;
      });
      const always = (plain.get(from) ?? []).filter(isNode);
      const chosen = [...branches.flatMap((targets) => targets ?? []), ...(node.ends ?? [])].filter(isNode);
      return [from, { always, chosen, isOpen: branches.includes(undefined) }];
    }),
  );
}

/** Only a swarm's router knows its default agent. It is told by its code, so that none of the app's is called. */
function defaultAgentOf(route: unknown): string[] {
  const isSwarms = /^\(state\) => \{\s*return state\.activeAgent \|\| defaultActiveAgent;\s*\}$/.test(String(route));
  return isSwarms && typeof route === 'function' ? [String(route({}))] : [];
}
