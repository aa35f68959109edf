import type { Scope } from '../../../session/scope.ts';
import type { Request, Requests } from '../tools/open-calls.ts';
import type { GraphNode, Tool } from '../types.ts';
import type { Seat } from './node-activation.ts';

export const PLACE: unique symbol = Symbol.for('agent-matchers.langchain-place');

/** The frame inside a graph's node. */
export interface Place {
  [PLACE]: true;
  seat: Seat;
  node: GraphNode;
  requests: Requests;
  /** The tools of the graph's tool nodes, and whether the framework itself binds them to the model. */
  tools: Tool[];
  bindsTools: boolean;
  /** The node is a hook before or after an agent's own model call. */
  isHook: boolean;
  /** The agents of this graph and of those around it. */
  peers: string[];
  /** Called when the node executes a call of another node's model, which makes it a tool node. */
  serve(request: Request): void;
}

export function placeIn({ frame }: Scope): Place | undefined {
  return frame && PLACE in frame ? (frame as Place) : undefined;
}
