import type { Scope } from '../../../session/scope.ts';
import type { DeclineTest, OpenCall, OpenCalls } from '../tools/open-calls.ts';
import type { GraphNode, Tool } from '../types.ts';
import type { NodeActivation } from './node-activation.ts';

export const NODE_CONTEXT: unique symbol = Symbol.for('agent-matchers.langchain-place');

/** What a model or a tool needs to know of the graph node in which it runs. It is the scope's `frame` there. */
export interface NodeContext {
  [NODE_CONTEXT]: true;
  /** Whose step a model call in the node is, which may change while the node runs. */
  agent(): NodeActivation;
  node: GraphNode;
  openCalls: OpenCalls;
  /** The tools of the graph's tool nodes, and whether the framework itself binds them to the model. */
  tools: Tool[];
  bindsTools: boolean;
  /** The node is a hook before or after an agent's own model call. */
  isHook: boolean;
  /** The agents of this graph and of those around it. */
  peers: string[];
  /** Called when the node executes a call of another node's model, which makes it a tool node. */
  serve(request: OpenCall): void;
  isDeclined: DeclineTest;
}

export function nodeContextIn({ frame }: Scope): NodeContext | undefined {
  return frame && NODE_CONTEXT in frame ? (frame as NodeContext) : undefined;
}
