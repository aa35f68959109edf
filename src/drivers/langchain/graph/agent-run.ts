import { branchFor } from '../../../session/parent.ts';
import type { Scope } from '../../../session/scope.ts';
import { peerOf } from '../model/available-calls.ts';
import { lastHumanText, textOf } from '../model/messages.ts';
import type { Config, Graph, GraphNode } from '../types.ts';
import { noteWiring } from '../wiring/record.ts';
import { GraphRun, type Task } from './graph-run.ts';
import { Seat } from './node-activation.ts';
import { declareTools } from './shape.ts';
import type { Update } from './state.ts';

/** These end the loop at its cap without an error. */
const CAP_NODE = 'ModelCallLimitMiddleware.before_model';
const CAP_NODE_TEXT = 'Model call limits exceeded';
const CAP_TEXT = 'Sorry, need more steps to process this request.';

/** A graph whose nodes are the parts of one agent's loop. */
export class AgentRun extends GraphRun {
  readonly #seat: Seat;
  #isCapped = false;

  constructor(scope: Scope, graph: Graph, name: string | undefined, input: unknown) {
    super(scope, graph);
    this.#seat = new Seat(...branchFor(scope, name));
    this.#seat.branch.input = lastHumanText(input) ?? this.#seat.branch.input;
    const { tools } = this.shape;
    declareTools(this.#seat.name, tools, (tool) => peerOf(tool, tools, this.peers), this.session);
    noteWiring(this.session, graph, this.#seat.name, this.peers);
    this.#seat.take();
  }

  protected begin(name: string, _node: GraphNode, _input: unknown, config: Config): Task {
    return { seat: this.#seat, config, serve() {}, end: (update) => this.#note(name, update), fail() {} };
  }

  resume(): void {
    this.#seat.take();
  }

  finish(): void {
    this.#seat.take();
    if (this.#isCapped || this.#seat.answer === CAP_TEXT) this.#seat.branch.end('step-limit');
    else this.#seat.finish();
  }

  stop(status: 'interrupted' | 'handed-off'): void {
    this.#seat.branch.end(status);
  }

  fail(error: unknown): void {
    this.#seat.fail(error);
  }

  #note(node: string, update: Update): void {
    if (node === '__start__') return;
    if (update.fields.jumpTo === 'end')
      this.#isCapped ||=
        node === CAP_NODE || update.messages.some((message) => textOf(message).startsWith(CAP_NODE_TEXT));
    // A schema's title names the tool for structured output, which only now shows what it is.
    if (update.fields.structuredResponse !== undefined && node === 'model_request') {
      for (const request of this.requests.open) {
        if (update.messages.some(({ tool_call_id: id }) => id === request.call.id)) this.requests.withdraw(request);
      }
    }
    this.requests.settle(update.messages);
    this.#seat.note(update);
  }
}
