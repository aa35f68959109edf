import type { Session } from '../../../session/session.ts';
import type { GraphNode } from '../types.ts';

/** How a node has dealt with the calls of other nodes' models. */
interface ToolNodeUse {
  /** False if the node only answered calls, as a review does. */
  hasRunTool: boolean;
  /** For each node that passed another agent's calls on to this one, that agent's name. */
  callerBehind: Map<string, string>;
}

const nodeIds = new WeakMap<GraphNode, number>();
let nextId = 0;

/** A name will not do, since a subgraph may use it too. */
function idOf(node: GraphNode): number {
  if (!nodeIds.has(node)) nodeIds.set(node, nextId++);
  return nodeIds.get(node) as number;
}

/** The wiring that one run has shown, and that its graphs do not declare. */
export class ObservedWiring {
  readonly toolNodes: Map<GraphNode, ToolNodeUse> = new Map();
  /** The tools that a node's model was given. */
  readonly bound: Map<GraphNode | undefined, Set<string>> = new Map();
  /** By agent, the tools that are named like transfers and gave a result instead. */
  readonly ordinary: Map<string, Set<string>> = new Map();

  static in(session: Session): ObservedWiring {
    return session.slot('langchain-observed-wiring', () => new ObservedWiring());
  }

  /** Runs that have observed the same have the same key. */
  get key(): string {
    const facts: unknown[] = [];
    for (const [node, use] of this.toolNodes) facts.push(idOf(node), use.hasRunTool, [...use.callerBehind]);
    for (const [node, tools] of this.bound) facts.push(node && idOf(node), [...tools]);
    for (const [agent, tools] of this.ordinary) facts.push(agent, [...tools]);
    return JSON.stringify(facts);
  }

  serve(node: GraphNode, caller: string, sources: string[], hasRunTool: boolean): void {
    const use = this.toolNodes.get(node) ?? { hasRunTool, callerBehind: new Map() };
    use.hasRunTool ||= hasRunTool;
    if (!sources.includes(caller)) for (const source of sources) use.callerBehind.set(source, caller);
    this.toolNodes.set(node, use);
  }

  bind(node: GraphNode, tools: string[]): void {
    if (tools.length > 0) this.bound.set(node, new Set([...(this.bound.get(node) ?? []), ...tools]));
  }

  noteOrdinary(agent: string, tool: string): void {
    this.ordinary.set(agent, (this.ordinary.get(agent) ?? new Set<string>()).add(tool));
  }
}
