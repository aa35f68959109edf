import { perSession } from '../../../session/session.ts';
import type { GraphNode } from '../types.ts';

/** How a node has dealt with the calls of other nodes' models. */
export interface ToolNodeUse {
  /** False if the node only answered calls, as a review does. */
  hasRunTool: boolean;
  /** For each node that passed another agent's calls on to this one, that agent's name. */
  callerBehind: Map<string, string>;
}

/** The wiring that one run has shown, and that its graphs do not declare. */
export class ObservedWiring {
  readonly toolNodes: Map<GraphNode, ToolNodeUse> = new Map();
  /** The tools that a node's model was given. */
  readonly bound: Map<GraphNode | undefined, Set<string>> = new Map();
  /** By agent, the tools that are named like transfers and gave a result instead. */
  readonly ordinary: Map<string, Set<string>> = new Map();

  /** All of the above as one list. Nodes are in it by identity, since a subgraph may use the same names. */
  get facts(): unknown[] {
    const facts: unknown[] = [];
    for (const [node, use] of this.toolNodes) facts.push(node, use.hasRunTool, JSON.stringify([...use.callerBehind]));
    for (const [owner, tools] of [...this.bound, ...this.ordinary]) facts.push(owner, JSON.stringify([...tools]));
    return facts;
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

export const observedIn = perSession('langchain-observed-wiring', () => new ObservedWiring());
