import type { BranchRecorder, Parent } from '../../../session/branch-recorder.ts';
import type { CallRecorder } from '../../../session/call-recorder.ts';
import { underActivation } from '../../../session/parent.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import type { Activation } from '../../../trace/types.ts';
import { roleOf, textOf } from '../model/messages.ts';
import { directResultIn } from '../tools/direct-results.ts';
import type { ChatMessage } from '../types.ts';
import type { Update } from './state.ts';

/** What the agents of the subgraph that a node has run have answered. */
const relayed = new WeakMap<BranchRecorder, unknown[]>();

/**
 * One turn of a graph's node as an agent. It enters the trace only once it does something, since a hand-written node
 * may turn out to be a tool node.
 */
export class NodeActivation implements Parent {
  readonly branch: BranchRecorder;
  /** The `agents` option may name an unnamed agent before it starts. */
  name: string;
  /** Called just before the agent enters the trace, when its name is final. */
  onStart: (() => void) | undefined;
  /** The last thing that the agent said, or its structured output. Set it with `setAnswer`. */
  answer: unknown;
  hasTool: Parent['hasTool'];
  /** The nodes whose edges led to this one. */
  readonly #sources: NodeActivation[];
  /** Branches of sub-agents and earlier turns whose transfer calls count as this node's. */
  readonly #transferSources: BranchRecorder[] = [];
  #isStructured = false;
  #directResult: ChatMessage | undefined;

  constructor(branch: BranchRecorder, name: string, sources: NodeActivation[] = []) {
    this.branch = branch;
    this.name = name;
    this.#sources = sources;
    branch.isContinuation ||= sources.length > 0;
  }

  get hasStarted(): boolean {
    return this.branch.activation !== undefined;
  }

  /** Gives the agent control, and records the handoffs that led to it. */
  activate(): Activation {
    const isFirst = !this.hasStarted;
    if (isFirst) this.onStart?.();
    const activation = this.branch.enter(this.branch.activation?.agent ?? this.name);
    for (const source of isFirst ? this.#sources : []) {
      const isChosen = [source.branch, ...source.#transferSources].some((branch) => branch.claimTransfer(this.name));
      this.branch.arriveFrom(source.branch, isChosen ? 'model' : 'code');
    }
    return activation;
  }

  adopt(subAgent: BranchRecorder): Activation {
    this.#transferSources.push(subAgent);
    return underActivation(() => this.activate()).adopt(subAgent);
  }

  /** Takes over a call of an earlier activation, as the first work of this one. */
  inherit(call: CallRecorder, step: StepRecorder): void {
    this.activate();
    this.#transferSources.push(step.branch);
    this.branch.inherit(call.span, step.span);
  }

  ownBranchFor(agent: string | undefined): BranchRecorder | undefined {
    if (agent !== undefined && agent !== this.name) return undefined;
    this.activate();
    return this.branch;
  }

  /** Sets the node's answer so far. `undefined` takes it back, for a reply that calls tools. */
  setAnswer(answer: unknown, isStructured = false): void {
    this.answer = answer;
    this.#isStructured = isStructured;
    this.#directResult = undefined;
  }

  /** Takes the answer from what the node wrote to the state, which overrides its model's reply. */
  note({ messages, fields }: Update): void {
    const last = messages.findLast((message) => roleOf(message) === 'assistant');
    if (fields.structuredResponse !== undefined) this.setAnswer(fields.structuredResponse, true);
    else if (last && !this.#isStructured && !last.tool_calls?.length) this.setAnswer(textOf(last));
    else this.noteResults(messages);
  }

  /** The result of a `returnDirect` tool is the answer, unless the model speaks again. */
  noteResults(messages: ChatMessage[]): void {
    const result = directResultIn(this.#directResult ? [this.#directResult, ...messages] : messages);
    if (result) this.setAnswer(textOf(result));
    this.#directResult = result;
  }

  /** Ends the activation with what it said. If another framework's agent ran as this node, that has ended it already. */
  finish(): void {
    const answers = relayed.get(this.branch);
    const hasNewAnswer = answers && this.answer !== undefined && !answers.includes(this.answer);
    if (!this.branch.isOpen && !hasNewAnswer) return;
    if (this.answer !== undefined) this.branch.answer(this.answer);
    else this.branch.end('answered');
  }

  /** Ends the activation with the last of its subgraph's answers, unless its node goes on to write one of its own. */
  relay(answers: unknown[]): void {
    this.setAnswer(answers.findLast((answer) => answer !== undefined));
    this.finish();
    // A structured answer may reach the state as a message, so only text can be told from the node's own.
    if (answers.every((answer) => typeof (answer ?? '') === 'string')) relayed.set(this.branch, answers);
  }

  fail(error: unknown): void {
    this.activate();
    if (this.branch.session.options.isCapError?.(error)) this.branch.end('step-limit');
    else this.branch.fail(error);
  }
}
