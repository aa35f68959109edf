import { BranchRecorder } from '../../../session/branch-recorder.ts';
import type { Parent } from '../../../session/parent.ts';
import type { Scope } from '../../../session/scope.ts';
import { peerOf } from '../model/available-calls.ts';
import { lastHumanText } from '../model/messages.ts';
import type { Request } from '../tools/open-calls.ts';
import type { Config, Graph, GraphNode } from '../types.ts';
import { Revealed } from '../wiring/observed.ts';
import { noteWiring } from '../wiring/record.ts';
import { Edges } from './edges.ts';
import { GraphRun, type Task } from './graph-run.ts';
import { Seat } from './node-activation.ts';
import { placeIn } from './node-context.ts';
import { declareTools, isToolNode, shapeOf, subgraphsOf } from './shape.ts';
import type { Update } from './state.ts';

/** The agent behind a model that a conditional edge from the start calls. */
const ENTRY = 'start';

/** A graph in which every node but a tool node is an agent. The nodes of one superstep are parallel. */
export class TeamRun extends GraphRun {
  readonly #parent: Parent | undefined;
  /** The sub-agent that this whole graph is, where its caller has a name for it. */
  readonly #host: Seat | undefined;
  readonly #edges = new Edges(this.shape.triggered);
  /** The agents at work in this superstep, and those whose tools run in it. */
  readonly #active = new Set<Seat>();
  /** Those of the superstep before. */
  #previous: Seat[] = [];
  /** By task id, since a task runs again after an interrupt or for a retry. */
  readonly #seats = new Map<string | undefined, Seat>();
  /** For each task of this superstep, what makes its node an agent unless it has proved to be a tool node. */
  readonly #unsettled = new Set<() => void>();
  #superstep: number | undefined;
  #input: string;

  constructor(scope: Scope, graph: Graph, host: Seat | undefined, input: unknown) {
    super(scope, graph);
    this.#parent = host ?? scope.parent;
    this.#host = host;
    this.#input = lastHumanText(input) ?? '';
    this.#declare(graph, this.peers);
    noteWiring(this.session, graph, undefined, placeIn(scope)?.peers ?? []);
    if (host) host.branch.input = this.#input;
  }

  protected begin(name: string, node: GraphNode, input: unknown, config: Config): Task {
    this.#advance(config.metadata?.langgraph_step);
    this.#input = lastHumanText(input) ?? this.#input;
    const isAgent = !isToolNode(node) && !name.startsWith('__');
    const known = this.#edges.sourcesOf(name, input);
    // The app may have written the edge itself, with `updateState` during an interruption.
    const sources = known.length > 0 ? known : this.#previous;
    const seat = this.#seatFor(name === '__start__' ? ENTRY : name, sources, config.configurable?.__pregel_task_id);
    if (isAgent && (seat.isTaken || this.requests.open.size === 0)) this.#activate(seat);

    const served = new Set<Seat>();
    const serve = (request: Request): void => {
      if (request.seat === seat) return;
      const caller = sources.includes(request.seat) ? request.seat : this.#returnTo(request, sources);
      served.add(caller);
      const before = sources.map((source) => source.name);
      if (!seat.isTaken) Revealed.in(this.session).serve(node, caller.name, before, request.isClaimed === true);
      this.#activate(caller);
    };
    const from = (): Seat[] => (seat.isTaken ? [seat] : served.size > 0 ? [...served] : sources);
    const actAsAgent = (): boolean => {
      if (isAgent && served.size === 0 && !seat.isTaken) seat.take();
      if (seat.isTaken) this.#active.add(seat);
      return seat.isTaken;
    };
    const end = (update: Update): void => {
      for (const target of update.targets) this.#edges.add(from, target);
      this.#claimTransfers(update.targets);
      for (const request of this.requests.settle(update.messages)) serve(request);
      // What such a model said is a routing decision, and no answer.
      if (!seat.isTaken) for (const caller of served) caller.hear(undefined);
      if (!actAsAgent()) return;
      seat.note(update);
      if (this.requests.of(seat).length === 0) seat.finish();
    };
    const fail = (error: unknown): void => {
      for (const failed of actAsAgent() ? [seat] : served) failed.fail(error);
    };
    this.#unsettled.add(actAsAgent);
    const send = config.configurable?.__pregel_send;
    const __pregel_send: typeof send = (writes) => {
      for (const write of writes) this.#edges.write(from, write);
      send?.(writes);
    };
    return {
      // A model on an edge out of a tool node works for the agent whose tools ran.
      get seat() {
        return seat.isTaken ? seat : ([...served][0] ?? seat);
      },
      serve,
      end,
      fail,
      config: { ...config, configurable: { ...config.configurable, __pregel_send } },
    };
  }

  resume(): void {
    this.#host?.take();
    for (const { branch } of this.#active) if (branch.activation?.status === 'interrupted') branch.reopen();
  }

  finish(): void {
    for (const seat of this.#active) seat.finish();
    this.#closeTogether();
    const last = [...this.#seats.values()].findLast(({ branch }) => branch.activation?.answer !== undefined);
    this.#host?.hear(last?.branch.activation?.answer);
    this.#host?.finish();
  }

  stop(status: 'interrupted' | 'handed-off'): void {
    for (const settle of this.#unsettled) settle();
    for (const { branch } of this.#active) if (branch.isOpen) branch.end(status);
    this.#closeTogether();
    this.#host?.branch.end(status);
  }

  fail(error: unknown): void {
    const isBlamed = [...this.#active].some(({ branch }) => branch.activation?.status === 'failed');
    if (this.session.isCapError(error) || !isBlamed)
      for (const seat of this.#active) if (this.session.isCapError(error) || seat.branch.isOpen) seat.fail(error);
    this.#closeTogether();
    this.#host?.fail(error);
  }

  #activate(seat: Seat): void {
    seat.take();
    this.#active.add(seat);
  }

  #seatFor(name: string, sources: Seat[], task: string | undefined): Seat {
    const earlier = this.#seats.get(task);
    const last = earlier?.branch.activation;
    // A retry starts afresh, so that the failure stays in the trace. A failed step keeps its own errors.
    const hasCrashed =
      last?.status === 'failed' && !last.work.some((item) => item.kind === 'step' && item.status === 'error');
    let seat = hasCrashed ? undefined : earlier;
    // An agent that left only for its tools goes on in the same activation.
    seat ??= sources.find((source) => source.name === name && source.branch.activation?.status === 'handed-off');
    seat ??= this.#newSeat(name, hasCrashed && earlier ? [earlier] : sources);
    this.#seats.set(task, seat);
    return seat;
  }

  #newSeat(name: string, sources: Seat[]): Seat {
    const branch = new BranchRecorder(this.session, this.#parent);
    branch.input = this.#input;
    return new Seat(branch, name, sources);
  }

  /** Other nodes, such as a review, ran since the model made this call. It runs after them, in a new activation. */
  #returnTo(request: Request, sources: Seat[]): Seat {
    const { name } = request.seat;
    const seat = [...this.#active].find((other) => other.name === name) ?? this.#newSeat(name, sources);
    seat.inherit(request);
    return seat;
  }

  /** A node may turn its model's transfer call into a `Command` without running the tool. */
  #claimTransfers(targets: string[]): void {
    for (const request of this.requests.open) {
      const to = peerOf(request.call.span.name, this.shape.tools, this.peers);
      if (to !== undefined && targets.includes(to)) this.requests.asTransfer(request, to).accept();
    }
  }

  #advance(superstep: number | undefined): void {
    if (superstep === this.#superstep) return;
    this.#superstep = superstep;
    for (const { branch } of this.#active) if (branch.isOpen) branch.end('handed-off');
    this.#closeTogether();
    this.#previous = [...this.#active];
    this.#active.clear();
    this.#unsettled.clear();
    this.#edges.advance();
  }

  #closeTogether(): void {
    BranchRecorder.endTogether(
      this.session,
      [...this.#active].map(({ branch }) => branch),
    );
  }

  #declare(graph: Graph, peers: string[]): void {
    const { agents, tools } = shapeOf(graph);
    for (const name of agents) {
      const inner = subgraphsOf(graph.nodes[name]);
      const own = [...tools, ...inner.flatMap((subgraph) => shapeOf(subgraph).tools)];
      declareTools(name, own, (tool) => peerOf(tool, own, peers), this.session);
      for (const subgraph of inner) {
        if (!shapeOf(subgraph).isAgent && shapeOf(subgraph).agents.length > 1)
          this.#declare(subgraph, [...shapeOf(subgraph).agents, ...peers]);
      }
    }
  }
}
