import { capture, captureFailure } from '../trace/capture.ts';
import { asText } from '../trace/print.ts';
import type { Activation, CallSpan, Refusal } from '../trace/types.ts';
import { jsonIn } from '../trace/values.ts';
import type { BranchRecorder } from './branch-recorder.ts';
import type { Parent } from './parent.ts';
import { type Scope, scopes } from './scope.ts';
import type { Session } from './session.ts';

/** Records one tool call, from the model's request on. */
export class CallRecorder implements Parent {
  readonly span: CallSpan;
  readonly id: string;
  readonly activation: Activation;
  readonly agent: string;
  /** A stub or a recording has taken the place of the body. */
  isReplaced = false;
  /** What a cassette must return in place of the body. Absent where no plain value will do. */
  result: { value: unknown } | undefined;
  readonly #session: Session;
  readonly #subAgents: BranchRecorder[] = [];

  constructor(session: Session, activation: Activation, id: string, name: string, input: unknown) {
    session.count('tool calls');
    this.#session = session;
    this.activation = activation;
    this.agent = activation.agent;
    this.id = id;
    this.span = {
      kind: 'call',
      name,
      status: 'pending',
      input: capture(input),
      branches: [],
      ...session.recorder.clock.point(),
    };
  }

  /** Runs the tool's stub, its recording or else `body`, in this call's scope. Throws, without running any, if it must not run. */
  run(input: unknown, context: unknown, body: () => unknown): unknown {
    const session = this.#session;
    const stub = session.stubs.get(this.span.name);
    const knownTools = (): Set<string> => session.recorder.toolNames();
    let standIn = stub && (() => stub(input, { agent: this.agent, context, signal: session.signal }));
    session.checkpoint();
    session.enforce(() => {
      session.replies?.accepted(this.id);
      if (!stub) session.stubs.checkSpelling([this.span.name], knownTools);
      standIn ??= session.replayer?.standIn(this, knownTools);
    });
    this.start();
    this.isReplaced = standIn !== undefined;
    // What a stub returns is the user's own value, with no wrapping to hide.
    if (stub) delete this.span.wrapper;
    return scopes.run(this.scope, standIn ?? body);
  }

  get scope(): Scope {
    return { session: this.#session, parent: this, call: this };
  }

  /** Whether a sub-agent has stopped for a human. */
  get isInterrupted(): boolean {
    return this.#subAgents.some(({ activation }) => activation?.status === 'interrupted');
  }

  start(): void {
    Object.assign(this.span, this.#session.recorder.clock.open(), { status: 'unfinished' });
  }

  finish(output: unknown): void {
    this.span.status = 'ok';
    this.span.output = capture(output);
    if (this.#session.replayer) this.result = { value: replayable(output, this.span.output) };
    this.#session.recorder.clock.close(this.span);
  }

  fail(error: unknown): void {
    for (const branch of this.#subAgents) if (branch.isOpen) branch.fail(error);
    this.span.status = 'error';
    this.span.error = captureFailure(error);
    this.#session.recorder.clock.close(this.span);
  }

  reject(refusal: Refusal, why: unknown): void {
    Object.assign(this.span, { status: 'rejected', refusal, error: captureFailure(why) });
    if (refusal !== 'denied') this.#session.enforce(() => this.#session.replies?.refused(this.id, why));
  }

  adopt(branch: BranchRecorder): Activation {
    this.#subAgents.push(branch);
    this.span.branches.push(branch.branch);
    return this.activation;
  }

  delegatedTo(agent: string): void {
    this.#session.enforce(() => this.#session.replies?.delegated(this.id, agent));
  }
}

/** A replay must send the model the same JSON, which a copy of an instance with `toJSON`, such as a decimal, would not. */
function replayable(output: unknown, copy: unknown): unknown {
  const json = asText(output);
  return json === asText(copy) ? copy : (jsonIn(json) ?? copy);
}
