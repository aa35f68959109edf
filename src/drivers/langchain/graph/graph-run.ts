import { waitIn } from '../../../session/lost-context.ts';
import { type Scope, scopes } from '../../../session/scope.ts';
import type { Session } from '../../../session/session.ts';
import { messagesIn } from '../model/messages.ts';
import { LANGGRAPH } from '../needs.ts';
import { type DeclineTest, type OpenCall, OpenCalls } from '../tools/open-calls.ts';
import { gateRunnableTool } from '../tools/tool-gate.ts';
import type { Config, Graph, GraphNode, Interrupt } from '../types.ts';
import { noteInterrupts, wasRefused } from './approvals.ts';
import type { NodeActivation } from './node-activation.ts';
import { NODE_CONTEXT, type NodeContext, nodeContextIn } from './node-context.ts';
import { isToolNode, type Shape, shapeOf } from './shape.ts';
import { commandIn, interruptsIn, isCommand, type Update, updateIn } from './state.ts';

const BRAND = Symbol.for('agent-matchers.graph-run');

/** One execution of one node. */
export interface Task {
  /** Whose step a model call in the node is. */
  readonly agent: NodeActivation;
  config: Config;
  /** The node has executed or answered this call. */
  serve(request: OpenCall): void;
  end(update: Update, isDeclined: DeclineTest): void;
  fail(error: unknown): void;
}

/** One invocation of a graph, with any later ones that resume it. A subclass says what its nodes mean. */
export abstract class GraphRun {
  readonly [BRAND] = true;
  readonly session: Session;
  /** A node stopped for a human. A top-level graph then ends as if nothing had happened. */
  isInterrupted = false;
  protected readonly shape: Shape;
  protected readonly openCalls: OpenCalls;
  protected readonly peers: string[];
  /** What each task that stopped for a human has asked. */
  readonly #questions = new Map<string | undefined, Interrupt[]>();

  constructor(scope: Scope, graph: Graph) {
    this.session = scope.session;
    this.shape = shapeOf(graph);
    this.openCalls = new OpenCalls(scope.session);
    this.peers = [...(this.shape.isAgent ? [] : this.shape.agents), ...(nodeContextIn(scope)?.peers ?? [])];
    for (const tool of this.shape.tools) if (!('call' in tool || '_call' in tool)) gateRunnableTool(tool);
  }

  static is(frame: object | undefined): frame is GraphRun {
    return frame !== undefined && BRAND in frame;
  }

  protected abstract begin(name: string, node: GraphNode, input: unknown, config: Config): Task;
  abstract resume(): void;
  abstract finish(): void;
  abstract stop(status: 'interrupted' | 'handed-off'): void;
  abstract fail(error: unknown): void;

  async runNode(
    node: GraphNode,
    input: unknown,
    config: Config,
    invoke: (config: Config) => unknown,
  ): Promise<unknown> {
    const { session, openCalls, shape } = this;
    const name = shape.names.get(node);
    if (name === undefined) return invoke(config);
    session.checkpoint();
    LANGGRAPH.require(config.configurable, '__pregel_send', '__pregel_task_id', 'checkpoint_ns');
    LANGGRAPH.require(config.metadata, 'langgraph_step');
    // LangGraph knows our own `Command`, which resumes a graph, only by that member.
    if (name === '__start__' && isCommand(input)) LANGGRAPH.missing('lg_name');
    const task = this.begin(name, node, input, config);
    const taskId = config.configurable?.__pregel_task_id;
    const isDeclined = this.#declineTest(node, this.#questions.get(taskId));
    const nodeContext: NodeContext = {
      [NODE_CONTEXT]: true,
      get agent() {
        return task.agent;
      },
      node,
      openCalls,
      tools: shape.tools,
      bindsTools: shape.isAgent,
      isHook:
        shape.isAgent &&
        (node.bound?.middleware !== undefined || /\.(before|after)_(agent|model)$|_model_hook$/.test(name)),
      peers: this.peers,
      serve: task.serve,
      isDeclined,
    };
    const end = (output: unknown): void => task.end(withoutInput(updateIn(output), input), isDeclined);
    const scope: Scope = { session, parent: task.agent, frame: nodeContext };
    const stopWaiting = shape.isAgent ? undefined : waitIn(scope);
    try {
      const output = await scopes.run(scope, invoke, task.config);
      end(output);
      return output;
    } catch (error) {
      const interrupts = interruptsIn(error);
      this.isInterrupted ||= interrupts !== undefined;
      if (interrupts) this.#questions.set(taskId, interrupts);
      if (interrupts) noteInterrupts(session, interrupts, name, task.agent.name, ({ value }) => value);
      else if (commandIn(error)) end(commandIn(error));
      else task.fail(error);
      throw error;
    } finally {
      stopWaiting?.();
    }
  }

  /**
   * A node that answers a call by itself may have run code of its own for it. It has turned the call down if it took the
   * call from a tool node, if a human said no, or if it asked a human and then left the tool's body alone.
   */
  #declineTest(node: GraphNode, questions: Interrupt[] | undefined): DeclineTest {
    return ({ call, hasBody }) =>
      !isToolNode(node) &&
      (this.shape.tools.some(({ name }) => name === call.span.name) ||
        (questions !== undefined && (hasBody || wasRefused(this.session, questions))));
  }
}

/** A node may return the whole state. What it was given is not what it said. */
function withoutInput(update: Update, input: unknown): Update {
  if (update.messages.length === 0) return update;
  const given = new Set(messagesIn(input));
  return { ...update, messages: update.messages.filter((message) => !given.has(message)) };
}
