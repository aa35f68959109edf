import type { AvailableCalls, Reply } from '../script/types.ts';
import { capture, captureFailure } from '../trace/capture.ts';
import { possibleCalls, UNSEEN_MIDDLEWARE } from '../trace/gap-causes.ts';
import { asText, isSameValue, printName } from '../trace/print.ts';
import { addTokens, tierIn, totalOf } from '../trace/tokens.ts';
import { toolChoiceFrom } from '../trace/tool-choice.ts';
import type { Activation, Charge, CutOff, Message, StepSpan, Tokens } from '../trace/types.ts';
import { at, jsonIn } from '../trace/values.ts';
import { type BranchRecorder, insertAt } from './branch-recorder.ts';
import { CallRecorder } from './call-recorder.ts';
import { checkParent } from './owners.ts';
import { StepPrompt } from './step-prompt.ts';
import { type ReplyUsage, StepTokens } from './step-tokens.ts';
import { TransferRecorder } from './transfer-recorder.ts';

/** Records one model call, retries included, and what the model asked for. */
export class StepRecorder {
  readonly span: StepSpan;
  readonly activation: Activation;
  readonly branch: BranchRecorder;
  readonly prompt: StepPrompt;
  readonly #tokens = new StepTokens();
  /** The JSON that the model wrote for each call, where a driver or the wire shows it. */
  readonly #arguments = new Map<string, string>();
  /** The script's reply to this attempt. A call is removed once the framework has reported it. */
  #played: { calls: Reply['calls']; tokens: Tokens | undefined } | undefined;
  /** Whether we have read this attempt's HTTP reply, which shows more of its ending than a framework does. */
  #hasWireEnding = false;

  constructor(branch: BranchRecorder, activation: Activation, instructions: string | undefined, messages: Message[]) {
    const { clock, prompts } = branch.session.recorder;
    branch.session.count('steps');
    this.branch = branch;
    this.activation = activation;
    // A point on the logical clock: the steps of one activation are never parallel.
    this.span = { kind: 'step', status: 'unfinished', text: '', errors: [], requests: [], ...clock.point() };
    this.prompt = new StepPrompt(this.span, prompts, instructions, messages);
    activation.work.push(this.span);
  }

  /** Starts a step of `agent`, which gets control of the branch if another has it. */
  static start(
    branch: BranchRecorder,
    agent: string,
    instructions: string | undefined,
    messages: Message[],
  ): StepRecorder {
    return new StepRecorder(branch, branch.enter(agent), instructions, messages);
  }

  /** Stands for a step of the run that this one resumes. Only its calls are in the trace, at the start of their agent. */
  static ofEarlierRun(branch: BranchRecorder, activation: Activation): StepRecorder {
    const step = new StepRecorder(branch, activation, undefined, []);
    activation.work.pop();
    branch.session.onSeal('resume', () => {
      const calls = step.span.requests.filter((request) => request.kind === 'call');
      insertAt(activation, activation.start, calls);
    });
    return step;
  }

  /** Whether its agent has started no other step since. */
  get isLatest(): boolean {
    return this.activation.work.findLast(({ kind }) => kind === 'step') === this.span;
  }

  /** Starts an attempt. Throws if the run has ended. */
  begin(): void {
    this.branch.session.beforeModelCall(this.activation.agent);
    checkParent(this.branch, this.activation.agent);
    this.branch.reopen();
    this.#played = undefined;
    this.#tokens.nextAttempt();
    this.#hasWireEnding = false;
    this.clearCutOff();
  }

  /** The script's reply to this step. */
  async play(available: AvailableCalls, isOverHttp = false): Promise<Reply> {
    const { activation, branch } = this;
    // A client that retries inside the model sends a new request without a new `begin`.
    if (isOverHttp) this.#tokens.nextAttempt();
    const reply = await branch.session.play({
      agent: activation.agent,
      activation,
      input: branch.input,
      messages: this.prompt.messages,
      available,
      isOverHttp,
      step: this.span,
    });
    for (const { id, input } of reply.calls) this.#arguments.set(id, asText(input));
    if (reply.isOutput && available.outputToolFor) available.outputTool = available.outputToolFor(reply.text);
    this.#played = {
      calls: [...reply.calls],
      // In process, the turns around a provider's tool are one model call.
      tokens: isOverHttp ? reply.tokens : addTokens(this.#played?.tokens, reply.tokens),
    };
    const tier = reply.tokens && !isOverHttp ? tierAskedBy(available.request?.()) : undefined;
    this.#tokens.setAttempt({ ...this.#asked(), tokens: this.#played.tokens, tier });
    return reply;
  }

  /** Records the model's reply. May be called again as more of it becomes known. */
  respond({ text, cutOff, ...usage }: ReplyUsage & { text?: string; cutOff?: CutOff }): void {
    const { session } = this.branch;
    if (session.replies && !this.#played && !this.prompt.isHeld) {
      session.refuse(
        `${printName(this.activation.agent)}'s model answered by itself, without an HTTP request that the script could answer. ` +
          "Remove `transport`, or use 'agent-matchers/msw' for a client that does not use fetch.",
      );
    }
    if (this.span.status !== 'ok') this.span.endMs = session.recorder.clock.elapsedMs();
    this.span.status = 'ok';
    if (text !== undefined) this.span.text = text;
    this.noteCutOff(cutOff);
    this.noteUsage(usage);
  }

  /** Records a failed attempt. The agent counts as failed too, until another attempt begins. */
  fail(error: unknown, tokens?: Tokens): void {
    this.span.status = 'error';
    this.noteUsage({ tokens });
    this.span.endMs = this.branch.session.recorder.clock.elapsedMs();
    this.noteError(error);
    this.branch.fail(error);
  }

  /** Records what one HTTP reply says of its cost, whatever the framework makes of that reply. */
  noteWireUsage(usage: ReplyUsage): void {
    this.#tokens.addReply({ ...this.#asked(), ...usage, ...(this.#played && { tokens: undefined }) });
    this.noteUsage({});
  }

  /** Records what the framework says of this attempt's cost. A script's own figures are exact, whatever it makes of them. */
  noteUsage(usage: ReplyUsage): void {
    if (!this.#played) this.#tokens.setAttempt({ ...this.#asked(), ...usage });
    const { span } = this;
    const charges = this.#tokens.charges(span.status === 'ok');
    if (charges.length > 0) Object.assign(span, { charges, tokens: totalOf(charges) });
    else for (const key of ['charges', 'tokens'] as const) delete span[key];
  }

  /** A fallback may give each attempt another model. */
  #asked(): Pick<Charge, 'asked' | 'provider'> {
    return { asked: this.span.model, provider: this.span.provider };
  }

  /** Middleware has caught this step's failure, and answered all the same. */
  recover(): void {
    this.span.status = 'unfinished';
    this.branch.reopen();
  }

  /** Records the model that the app chose, and what that may call. */
  noteSettings(model: string | undefined, tools: string[], choice: unknown): void {
    const toolChoice = toolChoiceFrom(choice);
    if (model) this.span.model = model;
    this.span.tools = tools;
    if (toolChoice !== 'auto') this.span.toolChoice = toolChoice;
    else if (this.span.toolChoice) delete this.span.toolChoice;
  }

  /** Records who serves the model, by the name that a framework has for it or by the address of its API. */
  noteProvider(provider: string | undefined): void {
    if (provider) this.span.provider = provider;
  }

  noteAvailable(available: AvailableCalls): void {
    if (available.hosted?.length) this.span.hosted = available.hosted;
    this.branch.session.offers.set(this.activation, available);
  }

  noteArguments(callId: string, json: string): void {
    this.#arguments.set(callId, json);
  }

  /** Records structured output that the model gave through a tool. */
  noteOutput(output: unknown): void {
    if (output === undefined) delete this.span.output;
    else this.span.output = capture(output);
  }

  /** The reply is not the structured output that the app asked for. */
  noteOutputError(error: unknown): void {
    this.span.outputError ??= captureFailure(error);
  }

  /** Middleware answered this step, or it repaired a call, so a script has no turn for it. */
  markUnscripted(): void {
    this.span.isUnscripted = true;
  }

  /** The model has middleware that we cannot get behind, so only a request can show the prompt. */
  noteMiddleware(): void {
    this.branch.session.recorder.noteGap(UNSEEN_MIDDLEWARE, this.span);
  }

  /** Records the text of a request as it went on the wire. */
  noteRequest(sent: unknown, model: string | undefined): void {
    this.branch.session.recorder.closeGaps('prompts', this.span);
    if (model) this.span.model ??= model;
    this.prompt.add(sent);
  }

  /** Records why the reply is not whole, as a framework tells it. */
  noteCutOff(cutOff: CutOff | undefined): void {
    // The AI SDK says `other` where it got no finish reason, also for a stream that has its end mark.
    if (cutOff && !(cutOff === 'other' && this.#hasWireEnding)) this.span.cutOff ??= cutOff;
  }

  /** Records the ending of an HTTP reply in a format that we read. `undefined` is a clean one. */
  noteWireEnding(cutOff: CutOff | undefined): void {
    this.#hasWireEnding = true;
    if (cutOff) this.span.cutOff = cutOff;
    else if (this.span.cutOff === 'other') this.clearCutOff();
  }

  /** The reply that was cut off has been asked for again, or resumed. */
  clearCutOff(): void {
    if (this.span.cutOff) delete this.span.cutOff;
  }

  /** The request came from code that no driver sees. */
  markRaw(): void {
    this.span.raw = true;
  }

  /** Code that no driver sees may have run these tools, though the step lists no call to them. */
  notePossibleCalls(tools: string[]): void {
    this.branch.session.recorder.closeGaps('tool calls', this.span);
    if (tools.length > 0) this.branch.session.recorder.noteGap(possibleCalls(tools), this.span);
  }

  /** Records a failed reply that the framework took for a good one, so that its agent went on. */
  failUnnoticed(error: unknown): void {
    this.span.status = 'error';
    this.noteError(error);
  }

  /** Records an error that did not end the step. */
  noteError(error: unknown): void {
    this.span.errors.push(captureFailure(error));
  }

  call(id: string, name: string, input: unknown): CallRecorder {
    this.#pair(id, name);
    const call = new CallRecorder(this.branch.session, this.activation, id, name, input);
    const json = this.#arguments.get(id);
    const asked = json && json !== asText(input) ? jsonIn(json) : undefined;
    if (asked !== undefined && !isSameValue(asked, call.span.input)) call.span.asked = asked;
    this.span.requests.push(call.span);
    return call;
  }

  /** The framework runs a failed call again, and it is still one call. */
  retry(call: CallRecorder): CallRecorder {
    const next = call.nextAttempt();
    this.withdraw(call, next);
    return next;
  }

  transfer(id: string, tool: string, to: string): TransferRecorder {
    this.#pair(id, tool);
    const transfer = new TransferRecorder(this.branch, id, tool, to, jsonIn(this.#arguments.get(id) ?? '{}'));
    this.span.requests.push(transfer.span);
    return transfer;
  }

  /** Puts the requests in the model's own order, where the framework told of them in another. */
  reorder(requests: (CallRecorder | TransferRecorder)[]): void {
    this.span.requests = requests.map(({ span }) => span);
  }

  /** Takes a call out of the step, or puts another request in its place. Returns whether the step still had it. */
  withdraw(call: CallRecorder, replacement?: CallRecorder | TransferRecorder): boolean {
    const index = this.span.requests.indexOf(call.span);
    if (index >= 0) this.span.requests.splice(index, 1, ...(replacement ? [replacement.span] : []));
    return index >= 0;
  }

  /** A call has turned out to be a request to hand off. */
  convertToTransfer(call: CallRecorder, to: string): TransferRecorder {
    const transfer = new TransferRecorder(this.branch, call.id, call.span.name, to, call.span.input);
    this.branch.session.recorder.undeclareTool(call.agent, call.span.name);
    this.withdraw(call, transfer);
    return transfer;
  }

  /** Tells the script under which id its call is known, since Gemini's clients make up their own. */
  #pair(id: string, name: string): void {
    const calls = this.#played?.calls ?? [];
    const played = calls.find((call) => call.id === id) ?? calls.find((call) => call.name === name);
    if (!played) return;
    calls.splice(calls.indexOf(played), 1);
    if (played.id === id) return;
    this.#arguments.set(id, asText(played.input));
    this.branch.session.replies?.rename(played.id, id);
    this.branch.session.stubs.rename(played.id, id);
  }
}

/** The service tier in a model's options, wherever its framework keeps that. */
function tierAskedBy(options: unknown): string | undefined {
  const byProvider = Object.values(at(options, 'providerOptions') ?? {});
  return [options, ...byProvider, at(options, 'modelSettings.providerData')].map(tierIn).find(Boolean);
}
