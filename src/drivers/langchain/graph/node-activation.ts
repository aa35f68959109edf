import type { BranchRecorder } from '../../../session/branch-recorder.ts';
import type { Parent } from '../../../session/parent.ts';
import type { Activation } from '../../../trace/types.ts';
import { roleOf, textOf } from '../model/messages.ts';
import type { Request } from '../tools/open-calls.ts';
import type { Update } from './state.ts';

/**
 * An agent's place in a graph. It becomes an activation only once something is done in it, since a hand-written node
 * may turn out to be a tool node.
 */
export class Seat implements Parent {
  readonly branch: BranchRecorder;
  readonly name: string;
  /** Those whose edges lead here. */
  readonly sources: Seat[];
  /** Other branches whose transfers move control on from here. */
  readonly #speakers: BranchRecorder[] = [];
  /** The last thing that the agent said, or its structured output. */
  #said: { answer: unknown } | undefined;
  #isStructured = false;

  constructor(branch: BranchRecorder, name: string, sources: Seat[] = []) {
    this.branch = branch;
    this.name = name;
    this.sources = sources;
    branch.follows ||= sources.length > 0;
  }

  get isTaken(): boolean {
    return this.branch.activation !== undefined;
  }

  /** Gives the agent control, and records the handoffs that led to it. */
  take(): Activation {
    const isFirst = !this.isTaken;
    const activation = this.branch.enter(this.branch.activation?.agent ?? this.name);
    if (!isFirst || this.sources.length === 0) return activation;
    // What a graph passes along is its state, not a message to this node.
    delete activation.input;
    for (const source of this.sources) {
      const from = source.branch.activation?.id;
      const isChosen = [source.branch, ...source.#speakers].some((branch) => branch.claimTransfer(this.name));
      if (from !== undefined) activation.arrivals.push({ from, via: isChosen ? 'model' : 'code' });
    }
    return activation;
  }

  adopt(subAgent: BranchRecorder): Activation {
    const activation = this.take();
    activation.work.push(subAgent.branch);
    this.#speakers.push(subAgent);
    return activation;
  }

  delegatedTo(): void {}

  /** Takes over a call of an earlier activation, as the first work of this one. */
  inherit({ call: { span }, step }: Request): void {
    const activation = this.take();
    this.#speakers.push(step.branch);
    this.branch.session.beforeSeal.push(() => {
      const index = step.span.requests.indexOf(span);
      if (index < 0) return;
      step.span.requests.splice(index, 1);
      // One tick for all calls of a turn, which are parallel.
      activation.work.push({ ...span, start: activation.start, end: activation.start });
      activation.work.sort((a, b) => a.start - b.start);
    });
  }

  lend(agent: string | undefined): BranchRecorder | undefined {
    if (agent !== undefined && agent !== this.name) return undefined;
    this.take();
    return this.branch;
  }

  /** A model's reply, which is the answer unless it has calls or the state says otherwise. */
  hear(answer: unknown, isStructured = false): void {
    this.#said = answer === undefined ? undefined : { answer };
    this.#isStructured = isStructured;
  }

  /** What a node wrote to the state is what the agent said. */
  note({ messages, fields }: Update): void {
    const last = messages.findLast((message) => roleOf(message) === 'assistant');
    if (fields.structuredResponse !== undefined) this.hear(fields.structuredResponse, true);
    else if (last && !this.#isStructured && !last.tool_calls?.length) this.hear(textOf(last));
  }

  get answer(): unknown {
    return this.#said?.answer;
  }

  /** Ends the activation with what it said. An agent of another framework that filled the seat has ended it already. */
  finish(): void {
    if (!this.branch.isOpen) return;
    if (this.#said) this.branch.answer(this.#said.answer);
    else this.branch.end('answered');
  }

  fail(error: unknown): void {
    this.take();
    if (this.branch.session.isCapError(error)) this.branch.end('step-limit');
    else this.branch.fail(error);
  }
}
