import type { Session } from '../../../session/session.ts';
import type { GraphNode } from '../types.ts';

/** How a node has dealt with the calls of other nodes' models. */
interface Service {
  /** It may only have answered them. */
  hasRunTool: boolean;
  /** For a node that led here with another's calls, whose they were. */
  callerBehind: Map<string, string>;
}

/** What one run has shown of its graphs that reading them cannot. */
export class Revealed {
  readonly services: Map<GraphNode, Service> = new Map();
  /** The tools that a node's model was given. */
  readonly bound: Map<GraphNode | undefined, Set<string>> = new Map();
  /** By agent, the tools that are named like transfers and gave a result instead. */
  readonly ordinary: Map<string, Set<string>> = new Map();

  static in(session: Session): Revealed {
    return session.slot('langchain-revealed', () => new Revealed());
  }

  get isEmpty(): boolean {
    return this.services.size + this.bound.size + this.ordinary.size === 0;
  }

  serve(node: GraphNode, caller: string, sources: string[], hasRunTool: boolean): void {
    const service = this.services.get(node) ?? { hasRunTool, callerBehind: new Map() };
    service.hasRunTool ||= hasRunTool;
    if (!sources.includes(caller)) for (const source of sources) service.callerBehind.set(source, caller);
    this.services.set(node, service);
  }

  bind(node: GraphNode, tools: string[]): void {
    if (tools.length > 0) this.bound.set(node, new Set([...(this.bound.get(node) ?? []), ...tools]));
  }

  noteOrdinary(agent: string, tool: string): void {
    this.ordinary.set(agent, (this.ordinary.get(agent) ?? new Set<string>()).add(tool));
  }
}
