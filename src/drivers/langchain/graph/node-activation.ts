import type { BranchRecorder } from '../../../session/branch-recorder.ts';
import type { Parent } from '../../../session/parent.ts';
import { underActivation } from '../../../session/parent.ts';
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
    for (const source of isFirst ? this.sources : []) {
      const isChosen = [source.branch, ...source.#speakers].some((branch) => branch.claimTransfer(this.name));
      this.branch.arriveFrom(source.branch, isChosen ? 'model' : 'code');
    }
    return activation;
  }

  adopt(subAgent: BranchRecorder): Activation {
    this.#speakers.push(subAgent);
    return underActivation(() => this.take()).adopt(subAgent);
  }

  delegatedTo(): void {}

  /** Takes over a call of an earlier activation, as the first work of this one. */
  inherit({ call, step }: Request): void {
    this.take();
    this.#speakers.push(step.branch);
    this.branch.inherit(call, step);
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
