import { capture, captureFailure } from '../trace/capture.ts';
import { printName } from '../trace/print.ts';
import type { Refusal, Transfer } from '../trace/types.ts';
import { isObject } from '../trace/values.ts';
import type { BranchRecorder } from './branch-recorder.ts';

/** Records a model's request to hand off. */
export class TransferRecorder {
  readonly span: Transfer;
  readonly id: string;
  readonly #branch: BranchRecorder;

  constructor(branch: BranchRecorder, id: string, tool: string, to: string, input: unknown) {
    this.#branch = branch;
    this.id = id;
    this.span = { kind: 'transfer', tool, to, status: 'unfinished' };
    if (isObject(input) && Object.keys(input).length > 0) this.span.input = capture(input);
  }

  /** The framework took the request. It is a handoff only once the agent `to` starts. */
  accept(to: string = this.span.to): void {
    this.span.to = to;
    const { session } = this.#branch;
    session.enforce(() => session.replies?.accepted(this.id));
    const { tool } = this.span;
    if (session.stubs.get(tool, this.id))
      session.refuse(`The stub tools.${printName(tool)} names a transfer tool, which cannot be replaced. Remove it.`);
    this.#branch.accept(this.span);
  }

  fail(error: unknown): void {
    this.span.status = 'rejected';
    this.span.error = captureFailure(error);
  }

  reject(_refusal: Refusal, why: unknown): void {
    const { session } = this.#branch;
    this.fail(why);
    session.enforce(() => session.replies?.refused(this.id, why));
  }
}
