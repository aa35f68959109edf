import { capture, captureFailure } from '../trace/capture.ts';
import type { Activation, ActivationStatus, Branch, Message, Transfer } from '../trace/types.ts';
import { OPEN } from './clock.ts';
import { checkLimit } from './limits.ts';
import type { Parent } from './parent.ts';
import type { Session } from './session.ts';
import { StepRecorder } from './step-recorder.ts';

/** Records one invocation of a framework: an agent, and those that it hands off to. */
export class BranchRecorder {
  readonly session: Session;
  readonly branch: Branch;
  readonly parent: Parent | undefined;
  /** The latest user text, or a sub-agent's task. */
  input = '';
  /** Control comes from another branch, as between a graph's nodes, and so this is no new delegation. */
  follows = false;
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
    } else if (!this.follows) {
      this.parent?.delegatedTo(agent);
    }
    const activation = recorder.activation(agent, recorder.clock.open());
    activation.input = this.input;
    if (this.#depth > 0) recorder.depths.set(activation, this.#depth);
    this.session.replies?.reserve(agent, activation);
    if (previous) activation.arrivals.push({ from: previous.id, via: taken ? 'model' : 'code' });
    this.branch.activations.push(activation);
    return activation;
  }

  step(agent: string, instructions: string | undefined, messages: Message[]): StepRecorder {
    return new StepRecorder(this, this.enter(agent), instructions, messages);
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

  fail(error: unknown): void {
    this.session.lastFailure = error;
    const activation = this.end('failed');
    if (activation) activation.error = captureFailure(error);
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
