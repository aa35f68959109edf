import type { Offer, Reply } from '../script/types.ts';
import { captureFailure } from '../trace/capture.ts';
import { printName } from '../trace/print.ts';
import type { Activation, Message, StepSpan, Tokens } from '../trace/types.ts';
import type { BranchRecorder } from './branch-recorder.ts';
import { CallRecorder } from './call-recorder.ts';
import { type Scope, scopes } from './scope.ts';
import { TransferRecorder } from './transfer-recorder.ts';

/** Records one model call, retries included, and what the model asked for. */
export class StepRecorder {
  readonly span: StepSpan;
  readonly activation: Activation;
  readonly branch: BranchRecorder;
  readonly #prompt: Message[];
  /** The script's last reply, less the calls that the framework has told of. */
  #played: { calls: Reply['calls']; hasTokens: boolean } | undefined;

  constructor(branch: BranchRecorder, activation: Activation, instructions: string | undefined, messages: Message[]) {
    const { clock, prompts } = branch.session.recorder;
    branch.session.count('steps');
    this.branch = branch;
    this.activation = activation;
    this.#prompt = instructions ? [{ role: 'system', content: instructions }, ...messages] : messages;
    // A point on the logical clock: the steps of one activation are never parallel.
    this.span = { kind: 'step', status: 'unfinished', text: '', errors: [], requests: [], ...clock.point() };
    if (instructions) this.span.instructions = prompts.text(instructions);
    if (messages.length > 0) this.span.lastMessage = prompts.history(messages);
    activation.work.push(this.span);
  }

  /** Starts an attempt. Throws if the run has ended. */
  begin(): void {
    this.branch.session.checkpoint();
    this.branch.reopen();
  }

  /** Calls the real model, in a scope that tells what it is answering. */
  ask<Result>(offer: (tools: string[]) => Offer, real: () => Result): Result {
    return scopes.run(this.askingScope(offer), real);
  }

  askingScope(offer: (tools: string[]) => Offer): Scope {
    return { session: this.branch.session, asking: { step: this, offer } };
  }

  /** The script's reply to this step. */
  async play(offer: Offer, isOverHttp = false): Promise<Reply> {
    const { activation, branch } = this;
    const { agent } = activation;
    const reply = await branch.session.play({
      agent,
      activation,
      input: branch.input,
      messages: this.#prompt,
      offer,
      isOverHttp,
    });
    this.#played = {
      calls: [...reply.calls],
      hasTokens: reply.tokens !== undefined || (!isOverHttp && this.#played?.hasTokens === true),
    };
    return reply;
  }

  /** May be called again as more becomes known. */
  respond({ text, tokens }: { text?: string; tokens?: Tokens }): void {
    const { session } = this.branch;
    if (session.replies && !this.#played) {
      session.refuse(
        `${printName(this.activation.agent)}'s model answered by itself, without an HTTP request that the script could answer. ` +
          "Remove `transport`, or use 'agent-matchers/msw' for a client that does not use fetch.",
      );
    }
    if (this.span.status !== 'ok') this.span.endMs = session.recorder.clock.elapsedMs();
    this.span.status = 'ok';
    if (text !== undefined) this.span.text = text;
    // Some wire formats must have a count, so a scripted reply without one has zeros.
    if (tokens && this.#played?.hasTokens !== false) this.span.tokens = tokens;
  }

  /** The agent fails too, until another attempt begins. */
  fail(error: unknown): void {
    this.span.status = 'error';
    this.span.endMs = this.branch.session.recorder.clock.elapsedMs();
    this.noteError(error);
    this.branch.fail(error);
  }

  /** For an error that did not end the step. */
  noteError(error: unknown): void {
    this.span.errors.push(captureFailure(error));
  }

  call(id: string, name: string, input: unknown): CallRecorder {
    this.#pair(id, name);
    const call = new CallRecorder(this.branch.session, this.activation, id, name, input);
    this.span.requests.push(call.span);
    return call;
  }

  transfer(id: string, tool: string, to: string): TransferRecorder {
    this.#pair(id, tool);
    const transfer = new TransferRecorder(this.branch, id, tool, to);
    this.span.requests.push(transfer.span);
    return transfer;
  }

  /** The script must recognise its call, even under an id that a Gemini client made up. */
  #pair(id: string, name: string): void {
    const calls = this.#played?.calls ?? [];
    const played = calls.find((call) => call.id === id) ?? calls.find((call) => call.name === name);
    if (!played) return;
    calls.splice(calls.indexOf(played), 1);
    if (played.id !== id) this.branch.session.replies?.rename(played.id, id);
  }
}
