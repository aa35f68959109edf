import { asList, at } from '../../../trace/values.ts';
import { shapeOf } from '../graph/shape.ts';
import type { Graph } from '../types.ts';
import type { ObservedWiring, ToolNodeUse } from './observed.ts';

/** Where a node's edges lead. */
interface Exits {
  /** The targets of its plain edges. */
  always: string[];
  /** Those, and the listed targets of its conditional edges and its `Command`s. */
  listed: string[];
  /** Its conditional edges and `Command`s list more than one target. */
  hasChoice: boolean;
  /** A conditional edge lists no targets. */
  isOpen: boolean;
}

/** How control moves between the agents of one graph. A tool node counts as part of the agent whose calls it runs. */
export class Routes {
  readonly agents: string[];
  readonly #hidden: string[];
  readonly #exits: Map<string, Exits>;
  /** The prebuilt tool nodes, and the hand-written nodes that a run has shown to be such. */
  readonly #toolNodes = new Map<string, ToolNodeUse | undefined>();

  constructor(graph: Graph, hidden: string[], observed?: ObservedWiring) {
    const { agents, toolNodes } = shapeOf(graph);
    this.#hidden = hidden;
    this.#exits = new Map(Object.keys(graph.nodes).map((name) => [name, exitsOf(name, graph)]));
    for (const [name, node] of Object.entries(graph.nodes)) {
      const use = observed?.toolNodes.get(node);
      // A review answers a call too, when it turns it down, but it has somewhere else to go.
      const runsTools = use && (use.hasRunTool || new Set(this.#exits.get(name)?.listed).size <= 1);
      if (runsTools || toolNodes.has(name)) this.#toolNodes.set(name, use);
    }
    this.agents = agents.filter((name) => !this.#toolNodes.has(name));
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

  /** The agents whose calls a tool node may run. One with hidden targets counts if the node leads back to it alone. */
  callersOf(toolNode: string): string[] {
    const next = `${this.#exits.get(toolNode)?.listed}`;
    const sources = this.agents.filter((from) => {
      const { listed, isOpen } = this.#exits.get(from) as Exits;
      return listed.includes(toolNode) || (isOpen && next === from);
    });
    return [...new Set(sources.map((from) => this.#ownerOf(toolNode, from)))];
  }

  /** Another node, such as a review, may stand between an agent and its tools. */
  #ownerOf(toolNode: string, from: string): string {
    return this.#toolNodes.get(toolNode)?.callerBehind.get(from) ?? from;
  }

  #agentsAmong(nodes: string[]): string[] {
    const reached = new Set(nodes);
    for (const name of reached)
      if (this.#toolNodes.has(name)) for (const next of this.#afterTools(name)) reached.add(next);
    return [...reached].filter((name) => this.agents.includes(name));
  }

  /** A shared tool node usually chooses by who called it, so not every caller can reach every target. */
  #afterTools(name: string): string[] {
    const { always, hasChoice } = this.#exits.get(name) as Exits;
    if (!hasChoice || this.callersOf(name).length < 2) return this.#targetsOf(name);
    this.#hidden.push(`Where the shared tool node ${name} leads for each of its callers is hidden.`);
    return always;
  }

  #targetsOf(from: string): string[] {
    const { listed = [], isOpen } = this.#exits.get(from) ?? {};
    const source = from === '__start__' ? 'the start' : from;
    if (isOpen)
      this.#hidden.push(`Where the conditional edge from ${source} leads is hidden, since it lists no targets.`);
    return listed;
  }
}

function exitsOf(from: string, { builder, nodes }: Graph): Exits {
  const isNode = (name: string): boolean => Object.hasOwn(nodes, name);
  const plain = [...(builder?.edges ?? []), ...(builder?.waitingEdges ?? [])];
  const always = plain.flatMap(([sources, to]) => (asList<string>(sources).includes(from) && isNode(to) ? to : []));
  const branches = Object.values(builder?.branches?.[from] ?? {}).map(({ ends, path }) => {
    const route = at(path, 'func');
    if (ends) return [...defaultAgentOf(route), ...Object.values(ends)];
    return typeof route === 'function' && route.name === 'toolsCondition' ? ['tools'] : undefined;
  });
  const chosen = [...branches.flatMap((targets) => targets ?? []), ...(nodes[from]?.ends ?? [])].filter(isNode);
  const listed = [...always, ...chosen];
  return { always, listed, hasChoice: new Set(chosen).size > 1, isOpen: branches.includes(undefined) };
}

/** Only a swarm's router knows its default agent. It is told by its code, so that none of the app's is called. */
function defaultAgentOf(route: unknown): string[] {
  const isSwarms = /^\(state\) => \{\s*return state\.activeAgent \|\| defaultActiveAgent;\s*\}$/.test(String(route));
  return isSwarms && typeof route === 'function' ? [String(route({}))] : [];
}
