import { capture, captureFailure } from '../trace/capture.ts';
import type { Activation, ActivationStatus, Branch, CallSpan, HandoffVia, StepSpan, Transfer } from '../trace/types.ts';
import { isObject, jsonIn } from '../trace/values.ts';
import { OPEN } from './clock.ts';
import { checkLimit } from './limits.ts';
import type { Session } from './session.ts';

/** What a sub-agent runs under: a tool call, or an agent's own code, such as a graph node or a guardrail. */
export interface Parent {
  /** Returns the activation that the branch is then under. */
  adopt(branch: BranchRecorder): Activation;
  delegatedTo?(agent: string): void;
  /** Whether a graph around this code has such a tool, which then takes its stub. */
  hasTool?(tool: string): boolean;
  /** A graph's node may run an agent that is unnamed, or has the node's name. That agent is the node, and gets its branch. */
  ownBranchFor?(agent: string | undefined): BranchRecorder | undefined;
}

/** Records one invocation of a framework: an agent, and those that it hands off to. */
export class BranchRecorder {
  readonly session: Session;
  readonly branch: Branch;
  readonly parent: Parent | undefined;
  /** The latest user text, or a sub-agent's task. */
  input = '';
  /**
   * True where another branch hands control to this one, as a graph's node does to the next. It is then no new
   * delegation.
   */
  isContinuation = false;
  /** Transfers that the framework carried out in the last step. Which one won shows when the next agent starts. */
  #accepted: Transfer[] = [];
  readonly #depth: number;

  constructor(session: Session, parent: Parent | undefined) {
    this.session = session;
    this.parent = parent;
    this.branch = { kind: 'branch', activations: [], ...session.recorder.clock.open() };
    if (!parent) session.recorder.branches.push(this.branch);
    this.#depth = parent ? (session.recorder.depths.get(parent.adopt(this)) ?? 0) + 1 : 0;
    session.enforce(() => checkLimit('levels of sub-agents', this.#depth));
  }

  get activation(): Activation | undefined {
    return this.branch.activations.at(-1);
  }

  get isOpen(): boolean {
    return this.branch.end === OPEN;
  }

  /** Gives `agent` control. If another had it, this is a handoff. */
  enter(agent: string): Activation {
    const previous = this.activation;
    const taken = previous?.agent === agent ? undefined : this.#accepted.findLast(({ to }) => to === agent);
    for (const transfer of this.#accepted)
      if (transfer.status !== 'taken') transfer.status = transfer === taken ? 'taken' : 'overridden';
    this.#accepted = [];
    this.reopen();
    if (previous?.agent === agent) return previous;

    const { recorder } = this.session;
    this.session.count('activations');
    if (previous) {
      previous.status = 'handed-off';
      recorder.clock.close(previous);
    } else if (!this.isContinuation) {
      this.parent?.delegatedTo?.(agent);
    }
    const activation = recorder.activation(agent, recorder.clock.open());
    activation.input = this.input;
    if (this.#depth > 0) recorder.depths.set(activation, this.#depth);
    this.session.replies?.reserve(agent, activation);
    if (previous) activation.arrivals.push({ from: previous.id, via: taken ? 'model' : 'code' });
    this.branch.activations.push(activation);
    return activation;
  }

  /** Gives control to the agent of a loop's next request. If the last reply held a call, the model chose that handoff. */
  continueAs(agent: string): Activation {
    const previous = this.activation;
    const hasCalled = Boolean(previous?.work.findLast((item) => item.kind === 'step')?.requests.length);
    const activation = this.enter(agent);
    if (previous && activation !== previous && hasCalled) activation.arrivals = [{ from: previous.id, via: 'model' }];
    return activation;
  }

  /** Sets the task, also for an activation that began before its task was known. */
  setInput(input: string): void {
    this.input = input;
    if (this.activation?.input === '') this.activation.input = input;
  }

  /**
   * For a graph: control came to this branch's agent along an edge from `source`, or by a transfer that a model asked
   * for.
   */
  arriveFrom(source: { activation: Activation | undefined }, via: HandoffVia): void {
    const { activation } = this;
    // What a graph passes along is its state, not a message to this node.
    delete activation?.input;
    this.session.recorder.reachedByEdge.add(this.branch);
    if (source.activation) activation?.arrivals.push({ from: source.activation.id, via });
  }

  /** Starts another activation of this branch's agent beside it, to which the same handoffs have led. */
  fork(): BranchRecorder {
    const { agent, arrivals } = this.activation as Activation;
    const sibling = new BranchRecorder(this.session, this.parent);
    sibling.input = this.input;
    sibling.isContinuation = true;
    sibling.enter(agent).arrivals.push(...arrivals);
    this.session.recorder.reachedByEdge.add(sibling.branch);
    return sibling;
  }

  /** A hand-written loop goes on, so it has waited for the top-level work that began and ended since its last reply. */
  markInterludes(): void {
    const { branches } = this.session.recorder;
    for (const other of branches.slice(branches.findLastIndex(({ start }) => start < this.branch.end) + 1))
      if (other.end !== OPEN) other.isInterlude = true;
  }

  /** Moves a call from an earlier activation's step to the start of this one, once the call can change no more. */
  inherit(call: CallSpan, step: StepSpan): void {
    const activation = this.activation as Activation;
    this.session.onSeal('arrange', () => {
      if (!step.requests.includes(call)) return;
      step.requests = step.requests.filter((other) => other !== call);
      call.askedAt = step.start;
      insertAt(activation, activation.start, [call]);
    });
  }

  /** Ends the branches that are over at one tick, so that none of them counts as earlier than another. */
  static endTogether(session: Session, branches: BranchRecorder[]): void {
    const { end } = session.recorder.clock.point();
    for (const { branch, isOpen } of branches) if (!isOpen) branch.end = end;
  }

  accept(transfer: Transfer): void {
    this.#accepted.push(transfer);
  }

  /** For a graph, where the agent starts in a branch of its own. Returns whether this agent's model asked for it. */
  claimTransfer(to: string): boolean {
    const taken = this.#accepted.findLast((transfer) => transfer.to === to);
    if (!taken) return false;
    for (const transfer of this.#accepted) if (transfer.status !== 'taken') transfer.status = 'overridden';
    taken.status = 'taken';
    return true;
  }

  answer(answer: unknown): void {
    const activation = this.end('answered');
    if (activation) activation.answer = capture(answer);
  }

  /** Answers with the JSON of an object that the app asked for. */
  answerJson(json: string): void {
    this.answer(json);
    if (this.activation && isObject(jsonIn(json))) this.activation.isJson = true;
  }

  fail(error: unknown): void {
    this.session.lastFailure = error;
    const activation = this.end('failed');
    if (activation) activation.error = captureFailure(error);
  }

  /** The agent's own code threw, and the framework runs it again. */
  noteRetry(error: unknown): void {
    const { activation } = this;
    if (activation) activation.failedAttempts = [...(activation.failedAttempts ?? []), captureFailure(error)];
  }

  end(status: ActivationStatus): Activation | undefined {
    const { activation } = this;
    const { clock } = this.session.recorder;
    if (activation) {
      this.reopen();
      activation.status = status;
      clock.close(activation);
    }
    clock.close(this.branch);
    return activation;
  }

  /** A hand-written loop has ended without sending the results that its agent waited for. */
  giveUpWaiting(): void {
    if (this.activation) this.activation.status = 'answered';
  }

  /** Frameworks do not always say whether they will go on after an error or an answer, so an ending can be undone. */
  reopen(): void {
    const { activation } = this;
    if (this.isOpen) return;
    this.branch.end = OPEN;
    if (!activation) return;
    activation.end = OPEN;
    activation.status = 'unfinished';
    delete activation.error;
    delete activation.answer;
  }
}

/** Adds work to an activation at one tick, which makes all of it parallel. */
export function insertAt({ work }: Activation, tick: number, items: (CallSpan | Branch)[]): void {
  work.push(...items.map((item) => Object.assign(item, { start: tick, end: tick })));
  work.sort((a, b) => a.start - b.start);
}
