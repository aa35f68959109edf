import { BranchRecorder, type Parent } from '../../../session/branch-recorder.ts';
import type { Scope } from '../../../session/scope.ts';
import { lastHumanText, roleOf } from '../model/messages.ts';
import type { OpenCall } from '../tools/open-calls.ts';
import type { Config, Graph, GraphNode } from '../types.ts';
import { observedIn } from '../wiring/observed.ts';
import { recordWiring } from '../wiring/record.ts';
import { Edges } from './edges.ts';
import { GraphRun, nodeContextIn, type Task } from './graph-run.ts';
import { NodeActivation } from './node-activation.ts';
import { isOneAgent, peerOf, shapeOf, subgraphsOf } from './shape.ts';

/** The agent behind a model that a conditional edge from the start calls. */
const ENTRY = 'start';

/** A graph in which every node but a tool node is an agent. The nodes of one superstep are parallel. */
export class TeamRun extends GraphRun {
  readonly #parent: Parent | undefined;
  /** The sub-agent that this whole graph is, where its caller has a name for it. */
  readonly #host: NodeActivation | undefined;
  readonly #edges = new Edges();
  /** The agents at work in this superstep, and those whose tools run in it. */
  readonly #active = new Set<NodeActivation>();
  /** The agents that were active in the previous superstep. */
  #previous: NodeActivation[] = [];
  /** The agents by task id, since a task runs again after an interrupt or for a retry. */
  readonly #agents = new Map<string | undefined, NodeActivation>();
  /** For each task of this superstep, a function that records its node as an agent, unless it proved to be a tool node. */
  readonly #unsettled = new Map<string | undefined, () => void>();
  /** By task id, the agent to which a node gave control back by running its call. */
  readonly #returned = new Map<string | undefined, NodeActivation[]>();
  #superstep: number | undefined;
  #input: string;

  constructor(scope: Scope, graph: Graph, host: NodeActivation | undefined, input: unknown) {
    super(scope, graph);
    this.#parent = host ?? scope.parent;
    this.#host = host;
    this.#input = lastHumanText(input) ?? '';
    this.#declareNodes(graph, this.peers);
    recordWiring(this.session, graph, undefined, nodeContextIn(scope)?.peers ?? []);
    if (host) host.branch.input = this.#input;
  }

  protected begin(name: string, config: Config, node: GraphNode, input: unknown): Task {
    this.#advance(config.metadata?.langgraph_step);
    this.#input = lastHumanText(input) ?? this.#input;
    const isAgent = this.shape.agents.includes(name);
    const known = this.#edges.sourcesOf(name, input);
    const task = config.configurable?.__pregel_task_id;
    // No edge is known where the app wrote it itself, with `updateState` during an interruption.
    let sources = this.#returned.get(task) ?? (known.length > 0 ? known : this.#previous);
    let agent = this.#agentFor(name === '__start__' ? ENTRY : name, sources, task);
    const resumesQuestion = this.questions.has(task) && !this.#returned.has(task);
    if (isAgent && (agent.hasStarted || this.openCalls.open.size === 0 || resumesQuestion)) this.#activate(agent);

    const served = new Set<NodeActivation>();
    const serve = (request: OpenCall): void => {
      if (request.agent === agent) return;
      // The node has acted as an agent, say by asking a human. The call runs after that, and the rest is a tool node's work.
      if (agent.hasStarted) {
        this.#handOff(agent);
        sources = [this.#returnTo(request, [agent])];
        agent = this.#newAgent(name, sources);
        this.#agents.set(task, agent);
        this.#returned.set(task, sources);
      }
      const caller = sources.includes(request.agent) ? request.agent : this.#returnTo(request, sources);
      served.add(caller);
      const before = sources.map((source) => source.name);
      if (!this.#returned.has(task))
        observedIn(this.session).serve(node, caller.name, before, request.isClaimed === true);
      this.#activate(caller);
    };
    const from = (): NodeActivation[] => (agent.hasStarted ? [agent] : served.size > 0 ? [...served] : sources);
    const actAsAgent = (): boolean => {
      if (isAgent && served.size === 0 && !agent.hasStarted) agent.activate();
      if (agent.hasStarted) this.#active.add(agent);
      return agent.hasStarted;
    };
    const end: Task['end'] = (update, isDeclined) => {
      for (const target of update.targets) this.#edges.add(from, target);
      // A node may turn its model's transfer call into a `Command` without running the tool.
      for (const request of this.openCalls.open.items) {
        const to = peerOf(request.call.span.name, this.shape.tools, this.peers);
        if (to !== undefined && update.targets.includes(to)) this.openCalls.asTransfer(request, to).accept();
      }
      for (const request of this.openCalls.settle(update.messages, isDeclined)) if (!agent.hasStarted) serve(request);
      // A model on an edge out of a tool node makes a routing decision, which is no answer.
      for (const caller of agent.hasStarted ? [] : served) {
        caller.setAnswer(undefined);
        caller.noteResults(update.messages);
      }
      // A review node that has run the calls may then write an answer of its own.
      if (this.#returned.has(task) && update.messages.some((message) => roleOf(message) === 'assistant')) {
        for (const caller of served) this.#handOff(caller);
        agent = this.#newAgent(name, [...served]);
        this.#agents.set(task, agent);
        agent.activate();
      }
      if (!actAsAgent()) return;
      agent.note(update);
      if (!this.openCalls.open.items.some((request) => request.agent === agent)) agent.finish();
    };
    const fail = (error: unknown): void => {
      for (const failed of actAsAgent() ? [agent] : served) failed.fail(error);
    };
    this.#unsettled.set(task, actAsAgent);
    const send = config.configurable?.__pregel_send;
    const __pregel_send = (writes: [channel: string, value: unknown][]): void => {
      for (const write of writes) this.#edges.write(from, write, this.shape.triggered);
      send?.(writes);
    };
    return {
      // A model on an edge out of a tool node works for the agent whose tools ran.
      agent: () => (agent.hasStarted ? agent : ([...served][0] ?? agent)),
      serve,
      end,
      fail,
      config: { ...config, configurable: { ...config.configurable, __pregel_send } },
    };
  }

  protected restoreAgent(name: string): NodeActivation {
    const agent = this.#newAgent(name, []);
    this.#activate(agent);
    return agent;
  }

  get nextNode(): string {
    return this.#edges.nextNode ?? ENTRY;
  }

  resume(): void {
    this.#host?.activate();
    for (const { branch } of this.#active) if (branch.activation?.status === 'interrupted') branch.reopen();
  }

  finish(): void {
    this.#endActive((agent) => agent.finish());
    this.#host?.relay([...this.#agents.values()].map(({ branch }) => branch.activation?.answer));
  }

  stop(status: 'interrupted' | 'handed-off'): void {
    for (const settle of this.#unsettled.values()) settle();
    this.#endActive(({ branch }) => branch.isOpen && branch.end(status));
    this.#host?.branch.end(status);
  }

  fail(error: unknown): void {
    const hasFailedAgent = [...this.#active].some(({ branch }) => branch.activation?.status === 'failed');
    const isCap = this.session.options.isCapError?.(error);
    this.#endActive((agent) => (isCap || (!hasFailedAgent && agent.branch.isOpen)) && agent.fail(error));
    this.#host?.fail(error);
  }

  #activate(agent: NodeActivation): void {
    agent.activate();
    this.#active.add(agent);
  }

  /** Ends an activation within the superstep, ahead of what its node does next. */
  #handOff(agent: NodeActivation): void {
    agent.branch.end('handed-off');
    this.#active.delete(agent);
  }

  #agentFor(name: string, sources: NodeActivation[], task: string | undefined): NodeActivation {
    const earlier = this.#agents.get(task);
    const last = earlier?.branch.activation;
    // A retry starts afresh, so that the failure stays in the trace. A failed step keeps its own errors.
    const hasCrashed =
      last?.status === 'failed' && !last.work.some((item) => item.kind === 'step' && item.status === 'error');
    let agent = hasCrashed ? undefined : earlier;
    // An agent that left only for its tools goes on in the same activation.
    agent ??= sources.find((source) => source.name === name && source.branch.activation?.status === 'handed-off');
    agent ??= this.#newAgent(name, hasCrashed && earlier ? [earlier] : sources);
    this.#agents.set(task, agent);
    return agent;
  }

  #newAgent(name: string, sources: NodeActivation[]): NodeActivation {
    const branch = new BranchRecorder(this.session, this.#parent);
    branch.input = this.#input;
    return new NodeActivation(branch, name, sources);
  }

  /** Other nodes, such as a review, ran since the model made this call. It runs after them, in a new activation. */
  #returnTo(request: OpenCall, sources: NodeActivation[]): NodeActivation {
    const { name } = request.agent;
    const agent = [...this.#active].find((other) => other.name === name) ?? this.#newAgent(name, sources);
    agent.inherit(request.call, request.step);
    this.#active.add(agent);
    return agent;
  }

  #advance(superstep: number | undefined): void {
    if (superstep === this.#superstep) return;
    this.#superstep = superstep;
    this.#endActive(({ branch }) => branch.isOpen && branch.end('handed-off'));
    this.#previous = [...this.#active];
    this.#active.clear();
    this.#unsettled.clear();
    this.#edges.advance();
  }

  /** Ends the agents of this superstep at one tick, since they are parallel. */
  #endActive(end: (agent: NodeActivation) => void): void {
    for (const agent of this.#active) end(agent);
    const branches = [...this.#active].map(({ branch }) => branch);
    BranchRecorder.endTogether(this.session, branches);
  }

  #declareNodes(graph: Graph, peers: string[]): void {
    const { agents, tools } = shapeOf(graph);
    for (const name of agents) {
      const inner = subgraphsOf(graph.nodes[name]);
      this.declare(name, [...tools, ...inner.flatMap((subgraph) => shapeOf(subgraph).tools)], peers);
      for (const subgraph of inner)
        if (!isOneAgent(subgraph)) this.#declareNodes(subgraph, [...shapeOf(subgraph).agents, ...peers]);
    }
  }
}
