import { branchFor } from '../../../session/parent.ts';
import type { Scope } from '../../../session/scope.ts';
import { UNNAMED } from '../../../trace/names.ts';
import { getOrAdd } from '../../../trace/values.ts';
import { lastHumanText, textOf } from '../model/messages.ts';
import { LANGCHAIN } from '../private-api.ts';
import type { Config, Graph } from '../types.ts';
import { recordWiring } from '../wiring/record.ts';
import { GraphRun, type Task } from './graph-run.ts';
import { NodeActivation } from './node-activation.ts';

/** The node and the texts with which LangChain ends an agent at its cap, without an error. */
const CAP_NODE = 'ModelCallLimitMiddleware.before_model';
const CAP_NODE_TEXT = 'Model call limits exceeded';
const CAP_TEXT = 'Sorry, need more steps to process this request.';

/** A graph whose nodes are the parts of one agent's loop. */
export class AgentRun extends GraphRun {
  readonly #agent: NodeActivation;
  #isCapped = false;
  /** For each node in each superstep, the task that started first. */
  readonly #firstTasks = new Map<string, string | undefined>();

  constructor(scope: Scope, graph: Graph, name: string | undefined, input: unknown) {
    super(scope, graph);
    this.#agent = new NodeActivation(...branchFor(scope, name));
    this.#agent.branch.input = lastHumanText(input) ?? this.#agent.branch.input;
    const declare = (): void => {
      this.declare(this.#agent.name, this.shape.tools, this.peers);
      recordWiring(this.session, graph, this.#agent.name, this.peers);
    };
    if (this.#agent.name !== UNNAMED) {
      declare();
      this.#agent.activate();
      return;
    }
    // The `agents` option names an agent by a model call, so an unnamed agent starts only with its first call.
    this.#agent.onStart = declare;
    this.session.onSeal('read', () => this.#start());
  }

  protected begin(node: string, config: Config): Task {
    const agent = this.#agentFor(node, config);
    const end: Task['end'] = (update, isDeclined) => {
      if (node === '__start__') return;
      const { messages, fields } = update;
      const hasCapText = messages.some((message) => textOf(message).startsWith(CAP_NODE_TEXT));
      if (hasCapText && node === CAP_NODE) LANGCHAIN.require(fields, 'jumpTo');
      if (fields.jumpTo === 'end') this.#isCapped ||= node === CAP_NODE || hasCapText;
      if (fields.structuredResponse !== undefined && node === 'model_request') this.openCalls.acceptOutput(messages);
      this.openCalls.settle(messages, isDeclined);
      agent.note(update);
      if (agent !== this.#agent) agent.finish();
    };
    const fail = (error: unknown): unknown => agent !== this.#agent && agent.fail(error);
    return { agent: () => agent, config, end, fail };
  }

  /** A `Send` may run the agent's node several times at once. Each further task is then a parallel activation. */
  #agentFor(node: string, { metadata, configurable }: Config): NodeActivation {
    const task = configurable?.__pregel_task_id;
    if (this.shape.isAgent || !this.shape.agents.includes(node)) return this.#agent;
    if (getOrAdd(this.#firstTasks, `${metadata?.langgraph_step} ${node}`, () => task) === task) return this.#agent;
    const { agent } = this.#agent.activate();
    return new NodeActivation(this.#agent.branch.fork(), agent);
  }

  protected restoreAgent(): NodeActivation {
    return this.#agent;
  }

  get nextNode(): string {
    return this.#agent.name;
  }

  resume(): void {
    this.#agent.activate();
  }

  finish(): void {
    this.#agent.activate();
    if (this.#isCapped || this.#agent.answer === CAP_TEXT) this.#agent.branch.end('step-limit');
    else this.#agent.finish();
  }

  stop(status: 'interrupted' | 'handed-off'): void {
    this.#start();
    this.#agent.branch.end(status);
  }

  fail(error: unknown): void {
    this.#agent.fail(error);
  }

  #start(): void {
    if (!this.#agent.hasStarted) this.#agent.activate();
  }
}
