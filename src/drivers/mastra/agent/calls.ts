import { DENIED } from '../../../session/approval.ts';
import type { CallRecorder } from '../../../session/call-recorder.ts';
import { perSession } from '../../../session/session.ts';
import { StepRecorder } from '../../../session/step-recorder.ts';
import { messageOf } from '../../../trace/capture.ts';
import { promptText } from '../../../trace/message-text.ts';
import { asText } from '../../../trace/print.ts';
import { printName } from '../../../trace/text.ts';
import { type Fields, isObject } from '../../../trace/values.ts';
import { partsOf } from '../../kit/sdk/messages.ts';
import type { ModelMessage } from '../../kit/sdk/types.ts';
import { callWithoutStep } from '../../kit/tool-call.ts';
import { MASTRA } from '../private-api.ts';
import { approvalIn, type Question, questionsIn } from '../questions.ts';
import { isValidationError } from '../tool-body.ts';
import type { StepOutcome } from '../types.ts';
import type { Invocation } from './invocation.ts';

export interface Resumption {
  data: unknown;
  toolCallId: string | undefined;
}

/** What Mastra's step for a tool call gets. */
export interface CallInput {
  toolCallId: string;
  toolName: string;
  args: unknown;
  providerExecuted?: boolean;
}

/** Some models give every call one id, so the tool's gate and Mastra's step each claim a call once. */
interface OpenCall {
  call: CallRecorder;
  claims: Set<'gate' | 'step'>;
}

/** Calls to tools without `execute`, whose results the app sends in a later call of the agent. */
const leftToApp = perSession('mastra-client-calls', () => new Map<string, CallRecorder>());

/** The tool calls of one invocation, from the model's reply to what Mastra made of each. */
export class AgentCalls {
  /** The latest model call. */
  step: StepRecorder | undefined;
  /** Set from a resumption until the call that it answers goes on. */
  resumption: Resumption | undefined;
  /** Whether a call waits for the app, or for an approval at the provider. */
  isWaiting = false;
  /** Whether the latest step made calls that Mastra has carried out. */
  awaitsResults = false;
  readonly questions: Map<CallRecorder, Question> = new Map();
  readonly atProvider: Map<string, CallRecorder> = new Map();
  readonly #invocation: Invocation;
  readonly #open = new Set<OpenCall>();
  /** Calls that Mastra took up before the model's stream had their whole part. */
  readonly #early = new Set<CallRecorder>();
  #earlierStep: StepRecorder | undefined;

  constructor(invocation: Invocation) {
    this.#invocation = invocation;
  }

  /** A model call begins, whose prompt may bring the results of calls that the app has run. */
  startStep(step: StepRecorder, prompt: ModelMessage[]): void {
    const left = leftToApp(this.#invocation.session);
    this.dropUnrun();
    this.step = step;
    this.resumption = undefined;
    this.awaitsResults = false;
    for (const part of left.size > 0 ? prompt.flatMap(partsOf) : []) {
      if (part.type !== 'tool-result') continue;
      left.get(String(part.toolCallId))?.finishUnseen(promptText([part]));
      left.delete(String(part.toolCallId));
    }
  }

  /** Whether these messages name a call that waits for the app. */
  isAnsweredIn(input: unknown): boolean {
    const { session, activation } = this.#invocation;
    const own = this.isWaiting ? [...leftToApp(session).values()].filter((call) => call.activation === activation) : [];
    return own.some(({ id }) => asText(input).includes(id));
  }

  /** Records a call of the model's, unless Mastra has started it already from its streamed input. */
  add(step: StepRecorder, id: string, name: string, input: unknown): void {
    const { session, tools } = this.#invocation;
    const stubbedAt = session.stubs.labelOf(id);
    // Mastra has decided which tools it runs before the model replies.
    if (stubbedAt && tools[name] && !tools[name].execute)
      session.refuse(
        `${stubbedAt}: ${printName(name)} has no \`execute\`, so on Mastra a single call cannot be stubbed. Use tools: { ${printName(name)}: () => ... }.`,
      );
    const isStarted = ({ call, claims }: OpenCall): boolean =>
      call.id === id && claims.has('gate') && this.#early.delete(call);
    if (![...this.#open].some(isStarted)) this.#track(step.call(id, name, input));
  }

  /** The call that a tool's gate is to run. A model may call a tool by its id, and the stub goes by its name. */
  claim(id: string, name: string, input: unknown): CallRecorder {
    const entry = this.#claim('gate', { toolCallId: id, toolName: name, args: input });
    const { call } = entry;
    if (call.span.name === name) return call;
    const step = this.step ?? this.#earlierStep;
    if (!step?.withdraw(call)) return MASTRA.mismatch('It ran another tool than the one that its model called.');
    entry.call = step.call(id, name, input);
    if (call.span.approval) entry.call.noteApproval(call.span.approval);
    return entry.call;
  }

  /** Follows Mastra's step for one call, which may deny, refuse or suspend it without running the tool. */
  async carryOut(input: CallInput, execute: () => Promise<StepOutcome>): Promise<void> {
    if (input.providerExecuted && ![...this.#open].some(({ call }) => call.id === input.toolCallId))
      return void (await execute());
    const entry = this.#claim('step', input);
    this.#takeAnswer(entry.call);
    const outcome = await execute();
    if (outcome.status === 'suspended') {
      entry.claims.clear();
      this.questions.set(entry.call, this.#questionOf(entry.call, outcome.suspendPayload ?? {}));
      return;
    }
    this.#open.delete(entry);
    this.awaitsResults = true;
    this.#settle(entry.call, isObject(outcome.output) ? outcome.output : { error: outcome.error ?? outcome.status });
  }

  /** Mastra leaves out the calls of a reply that failed, or that a processor turned down. */
  dropUnrun(): void {
    for (const { call } of this.#open)
      if (call.span.status === 'pending') call.reject('denied', 'Mastra dropped the reply that made this call');
    this.#open.clear();
  }

  #track(call: CallRecorder): OpenCall {
    const { tools, wrappers } = this.#invocation;
    const entry: OpenCall = { call, claims: new Set() };
    if (wrappers.has(String(tools[call.span.name]?.id))) call.markWrapper();
    this.#open.add(entry);
    return entry;
  }

  #claim(by: 'gate' | 'step', input: CallInput): OpenCall {
    const alike = [...this.#open].filter(({ call, claims }) => call.id === input.toolCallId && !claims.has(by));
    const entry = alike.find(({ call }) => call.span.name === input.toolName) ?? alike[0] ?? this.#unseen(input);
    entry.claims.add(by);
    return entry;
  }

  /** A call that no reply has shown: it is from before this run, from a cache, or still streaming. */
  #unseen({ toolCallId: id, toolName: name, args }: CallInput): OpenCall {
    const { session, branch, activation } = this.#invocation;
    if (this.resumption) this.#earlierStep ??= StepRecorder.ofEarlierRun(branch, activation);
    const step = this.step ?? this.#earlierStep;
    session.recorder.declare(activation.agent, [name]);
    const entry = this.#track(step?.call(id, name, args) ?? callWithoutStep(session, activation, id, name, args));
    this.#early.add(entry.call);
    return entry;
  }

  #takeAnswer(call: CallRecorder): void {
    const { resumption } = this;
    if (!resumption || (resumption.toolCallId ?? call.id) !== call.id) return;
    this.resumption = undefined;
    this.questions.delete(call);
    // The question under a wrapper is its sub-agent's.
    if (!call.span.wrapper || call.span.approval) call.noteApproval(approvalIn(resumption.data));
  }

  #questionOf(call: CallRecorder, suspended: Fields): Question {
    const target = { toolCallId: call.id };
    const request = { name: call.span.name, by: call.agent, input: call.span.input };
    const [inner] = (call.span.wrapper && questionsIn(this.#invocation.session).get(call)) || [];
    if (inner) return { ...inner, target };
    if ('toolCallSuspended' in suspended) {
      const payload = suspended.toolCallSuspended;
      call.requestApproval({ payload });
      return { target, request: { ...request, payload }, isApproval: false };
    }
    if (!('requireToolApproval' in suspended)) MASTRA.missing('toolCallSuspended');
    call.requestApproval();
    return { target, request, isApproval: true };
  }

  /** Says why a call has not reached its tool. */
  #settle(call: CallRecorder, output: Fields): void {
    const { approval, error, result, args, aborted } = output;
    const { session, tools } = this.#invocation;
    const { name } = call.span;
    if (isObject(approval)) call.noteApproval(approval.approved ? 'granted' : 'denied');
    if (call.span.status !== 'pending' || aborted) return;
    if (isObject(approval) && !approval.approved) call.reject('denied', approval.reason ?? DENIED);
    else if (isValidationError(result)) call.reject('invalid input', result.message);
    else if ('result' in output) call.reject('denied', `A hook answered in place of the tool: ${asText(result)}`);
    else if (error === undefined) {
      this.isWaiting = true;
      leftToApp(session).set(call.id, call);
    } else if (!(this.step?.span.tools ?? Object.keys(tools)).includes(name))
      call.reject('not available', messageOf(error));
    else call.reject(isObject(args) ? 'denied' : 'invalid input', messageOf(error));
  }
}
