import { waitIn } from '../../../session/call-recorder.ts';
import { type Scope, scopes } from '../../../session/scope.ts';
import type { Session } from '../../../session/session.ts';
import { StepRecorder } from '../../../session/step-recorder.ts';
import { shared } from '../../../support/shared.ts';
import { messagesIn } from '../model/messages.ts';
import { LANGGRAPH } from '../private-api.ts';
import { type DeclineTest, type OpenCall, OpenCalls } from '../tools/open-calls.ts';
import { gateRunnableTool } from '../tools/tool-gate.ts';
import type { Config, Graph, GraphNode, Interrupt } from '../types.ts';
import type { NodeActivation } from './node-activation.ts';
import { NODE_CONTEXT, type NodeContext, nodeContextIn } from './node-context.ts';
import { Reviews } from './reviews.ts';
import { isToolNode, type Shape, shapeOf } from './shape.ts';
import { commandIn, interruptsIn, isCommand, type Update, updateIn } from './state.ts';

const BRAND = Symbol.for('agent-matchers.graph-run');

/** The `__pregel_read` of each task that a run has seen. LangGraph makes one for every task. */
const tracedTasks = shared('langchain-traced-tasks', () => new WeakSet<object>());

/** Whether this config is that of a node in a graph that runs outside any run. Its work is the test's own, and not lost. */
export function isInUntracedGraph(config: Config | undefined): boolean {
  const read = config?.configurable?.__pregel_read;
  return read !== undefined && !tracedTasks.has(read);
}

/** One execution of one node. */
export interface Task {
  /** Whose step a model call in the node is. */
  agent(): NodeActivation;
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
  /** It stopped in a node, and not at a breakpoint. */
  hasQuestion = false;
  /** Reads the graph's channels as they are now. Any of its tasks has such a function. */
  read: ((channels: string | string[]) => unknown) | undefined;
  protected readonly shape: Shape;
  readonly openCalls: OpenCalls;
  protected readonly peers: string[];
  /** What each task that stopped for a human has asked. */
  readonly #questions = new Map<string | undefined, Interrupt[]>();

  constructor(scope: Scope, graph: Graph) {
    this.session = scope.session;
    this.shape = shapeOf(graph);
    this.openCalls = new OpenCalls();
    this.peers = [...(this.shape.isAgent ? [] : this.shape.agents), ...(nodeContextIn(scope)?.peers ?? [])];
    for (const tool of this.shape.tools) if (!('call' in tool || '_call' in tool)) gateRunnableTool(tool);
  }

  static is(frame: object | undefined): frame is GraphRun {
    return frame !== undefined && BRAND in frame;
  }

  protected abstract begin(name: string, node: GraphNode, input: unknown, config: Config): Task;
  /** The agent of this name, which is in control as the run begins. */
  protected abstract restoreAgent(name: string): NodeActivation;
  /** The node that a breakpoint has stopped ahead of. */
  abstract get nextNode(): string;
  abstract resume(): void;
  abstract finish(): void;
  abstract stop(status: 'interrupted' | 'handed-off'): void;
  abstract fail(error: unknown): void;

  /** Takes over the open calls and questions of the same graph in the run that this one resumes. */
  restore(earlier: GraphRun): void {
    for (const [task, interrupts] of earlier.#questions) this.#questions.set(task, interrupts);
    const steps = new Map<string, [NodeActivation, StepRecorder]>();
    for (const request of earlier.openCalls.open.items) {
      const { id, span, agent: name } = request.call;
      const agent = steps.get(name)?.[0] ?? this.restoreAgent(name);
      const step = steps.get(name)?.[1] ?? StepRecorder.ofEarlierRun(agent.branch, agent.activate());
      steps.set(name, [agent, step]);
      const call = step.call(id, span.name, span.input);
      Reviews.in(this.session).carryOver(request.call, call);
      this.openCalls.open.add({ ...request, call, step, agent, isClaimed: false });
    }
  }

  /** Whether this task has stopped for a human before. */
  protected hasAsked(task: string | undefined): boolean {
    return this.#questions.has(task);
  }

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
    LANGGRAPH.require(config.configurable, '__pregel_send', '__pregel_read', '__pregel_task_id', 'checkpoint_ns');
    LANGGRAPH.require(config.metadata, 'langgraph_step');
    // LangGraph knows our own `Command`, which resumes a graph, only by that member.
    if (name === '__start__' && isCommand(input)) LANGGRAPH.missing('lg_name');
    this.read = config.configurable?.__pregel_read;
    if (this.read) tracedTasks.add(this.read);
    const task = this.begin(name, node, input, config);
    const taskId = config.configurable?.__pregel_task_id;
    const isDeclined = this.#declineTest(node, this.#questions.get(taskId));
    const nodeContext: NodeContext = {
      [NODE_CONTEXT]: true,
      agent: task.agent,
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
    const scope: Scope = { session, parent: task.agent(), frame: nodeContext };
    const stopWaiting = shape.isAgent ? undefined : waitIn(scope);
    try {
      const output = await scopes.run(scope, invoke, task.config);
      end(output);
      return output;
    } catch (error) {
      const interrupts = interruptsIn(error);
      this.isInterrupted ||= interrupts !== undefined;
      this.hasQuestion ||= interrupts !== undefined;
      if (interrupts) this.#questions.set(taskId, interrupts);
      if (interrupts) Reviews.in(session).askedInNode(interrupts, name, task.agent().name, openCalls.pending);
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
        (questions !== undefined && (hasBody || Reviews.in(this.session).wereRefused(questions))));
  }
}

/** A node may return the whole state. What it was given is not what it said. */
function withoutInput(update: Update, input: unknown): Update {
  if (update.messages.length === 0) return update;
  const given = new Set(messagesIn(input));
  return { ...update, messages: update.messages.filter((message) => !given.has(message)) };
}
