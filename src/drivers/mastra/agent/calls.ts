import { argumentsIn } from '../../../http/formats/format.ts';
import { hostedResultIn } from '../../../http/formats/gateway.ts';
import { DENIED } from '../../../session/approval.ts';
import type { BranchRecorder } from '../../../session/branch-recorder.ts';
import type { CallRecorder } from '../../../session/call-recorder.ts';
import { PendingCalls } from '../../../session/pending-calls.ts';
import type { Session } from '../../../session/session.ts';
import { StepRecorder } from '../../../session/step-recorder.ts';
import { messageOf } from '../../../trace/capture.ts';
import { asText, printName } from '../../../trace/print.ts';
import type { Activation } from '../../../trace/types.ts';
import { at, type Fields, isObject } from '../../../trace/values.ts';
import { finishHosted, HostedCalls } from '../../kit/hosted-calls.ts';
import { clientCallsIn, finishClientCalls, leaveToClient } from '../../kit/sdk/client-calls.ts';
import type { ModelMessage, StreamPart } from '../../kit/sdk/types.ts';
import { callWithoutStep, keyOfCall } from '../../kit/tool-call.ts';
import { MASTRA } from '../private-api.ts';
import { approvalIn, type Question, questionsIn } from '../questions.ts';
import { isValidationError, runCall } from '../tool-body.ts';
import type { StepExecution, StepReturn, Tool, ToolContext, Tools } from '../types.ts';

export interface Resumption {
  data: unknown;
  toolCallId: string | undefined;
}

type CallKey = { id: string; name: string; input: unknown };

/** Some models give every call one id, so the tool's gate and Mastra's step each claim a call once. */
interface OpenCall {
  call: CallRecorder;
  claims: Set<'gate' | 'step'>;
  /** Mastra started the call from its streamed input, before the model's stream reported it. */
  isEarly?: boolean;
}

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
  /** The tools of the current step. */
  tools: Tools = {};
  /** The ids of the tools that Mastra puts around sub-agents and workflows, each with the name of its agent. */
  readonly wrappers: Map<string, string | undefined> = new Map();
  readonly #session: Session;
  readonly #branch: BranchRecorder;
  readonly #activation: Activation;
  readonly #open = new PendingCalls<OpenCall>(({ call }) => keyOfCall(call));
  #prompt: ModelMessage[] = [];
  #earlierStep: StepRecorder | undefined;

  constructor(branch: BranchRecorder, activation: Activation) {
    this.#session = branch.session;
    this.#branch = branch;
    this.#activation = activation;
  }

  /** A model call begins, whose prompt may bring the results of calls that the app has run. */
  startStep(step: StepRecorder, prompt: ModelMessage[]): void {
    this.rejectDropped();
    this.step = step;
    this.resumption = undefined;
    this.awaitsResults = false;
    this.#prompt = prompt;
    finishClientCalls(this.#session, prompt);
  }

  /** Whether these messages name a call that waits for the app. */
  isAnsweredIn(input: unknown): boolean {
    const waiting = this.isWaiting ? clientCallsIn(this.#session).items : [];
    return waiting.some(({ call }) => call.activation === this.#activation && asText(input).includes(call.id));
  }

  /** Records what a part of the model's reply says of a call. */
  readPart(step: StepRecorder, part: StreamPart): void {
    const hosted = HostedCalls.in(this.#session);
    const [id, name] = [String(part.toolCallId), String(part.toolName)];
    if (part.type === 'tool-call') {
      const json = asText(part.input) || '{}';
      if (part.providerExecuted) hosted.record(step, { id, name, json, isHosted: true });
      else this.#add(step, { id, name, input: argumentsIn(json) });
    } else if (part.type === 'tool-result' && !part.preliminary) {
      const result = hostedResultIn(part);
      // Its call may have been made before this run.
      if (!hosted.finish(result))
        finishHosted(callWithoutStep(this.#session, this.#activation, id, name, undefined), result);
    } else if (part.type === 'tool-approval-request') {
      hosted.find({ id })?.requestApproval().suspend();
      this.isWaiting = true;
    }
  }

  /** Runs the model's call to a tool that a processor has added. Gives nothing for any other execution of that tool. */
  runAddedTool(tool: Tool, input: unknown, context: ToolContext | undefined, body: () => unknown): unknown {
    const name = Object.keys(this.tools).find((key) => this.tools[key] === tool);
    const id = (context?.agent ?? context)?.toolCallId;
    if (name === undefined || id === undefined) return undefined;
    const call = this.claim(id, name, input);
    call.setInput(input);
    return runCall(call, input, context, body);
  }

  /** Records a call of the model's, unless Mastra has started it already from its streamed input. */
  #add(step: StepRecorder, key: CallKey): void {
    const { id, name, input } = key;
    const stubbedAt = this.#session.stubs.labelOf(id);
    // Mastra has decided which tools it runs before the model replies.
    if (stubbedAt && this.tools[name] && !this.tools[name].execute)
      this.#session.refuse(
        `${stubbedAt}: ${printName(name)} has no \`execute\`, so on Mastra a single call cannot be stubbed. Use tools: { ${printName(name)}: () => ... }.`,
      );
    const started = this.#open.find(key, ({ claims, isEarly }) => claims.has('gate') && isEarly === true);
    if (started) started.isEarly = false;
    else this.#track(step.call(id, name, input));
  }

  /** The call that a tool's gate is to run. A model may call a tool by its id, and the stub goes by its name. */
  claim(id: string, name: string, input: unknown): CallRecorder {
    const entry = this.#claim('gate', { id, name, input });
    const { call } = entry;
    if (call.span.name === name) return call;
    const step = this.step ?? this.#earlierStep;
    if (!step?.withdraw(call)) return MASTRA.mismatch('It ran another tool than the one that its model called.');
    entry.call = step.call(id, name, input);
    if (call.span.approval) entry.call.noteApproval(call.span.approval);
    return entry.call;
  }

  /** Follows Mastra's step for one call, which may deny, refuse or suspend it without running the tool. */
  async runToolCallStep(execution: StepExecution, execute: () => Promise<StepReturn>): Promise<StepReturn> {
    const { toolCallId: id, toolName: name, args: input, providerExecuted } = execution.prevOutput;
    if (providerExecuted && !this.#open.find({ id })) return execute();
    const entry = this.#claim('step', { id, name, input });
    this.#takeAnswer(entry.call, execution);
    const returned = await execute();
    const { status, output, error, suspendPayload } = returned.result;
    if (status === 'suspended') {
      entry.claims.clear();
      this.questions.set(entry.call, this.#questionOf(entry.call, suspendPayload ?? {}));
    } else {
      this.#open.delete(entry);
      this.awaitsResults = true;
      this.#settle(entry.call, isObject(output) ? output : { error: error ?? status });
    }
    return returned;
  }

  /** Mastra leaves out the calls of a reply that failed, or that a processor turned down. */
  rejectDropped(): void {
    for (const entry of this.#open.items) {
      this.#open.delete(entry);
      if (entry.call.span.status === 'pending')
        entry.call.reject('denied', 'Mastra dropped the reply that made this call');
    }
  }

  #track(call: CallRecorder): OpenCall {
    const entry: OpenCall = { call, claims: new Set() };
    if (this.wrappers.has(String(this.tools[call.span.name]?.id))) call.markWrapper();
    this.#open.add(entry);
    return entry;
  }

  #claim(by: 'gate' | 'step', key: CallKey): OpenCall {
    const entry = this.#open.find(key, ({ claims }) => !claims.has(by)) ?? this.#addUnseen(key);
    entry.claims.add(by);
    return entry;
  }

  /** A call that no reply has shown: it is from before this run, from a cache, or still streaming. */
  #addUnseen({ id, name, input }: CallKey): OpenCall {
    const [session, activation] = [this.#session, this.#activation];
    if (this.resumption) this.#earlierStep ??= StepRecorder.ofEarlierRun(this.#branch, activation);
    const step = this.step ?? this.#earlierStep;
    session.recorder.declare(activation.agent, [name]);
    const entry = this.#track(step?.call(id, name, input) ?? callWithoutStep(session, activation, id, name, input));
    return Object.assign(entry, { isEarly: true });
  }

  #takeAnswer(call: CallRecorder, { step, stepResults, executionContext }: StepExecution): void {
    const { resumption } = this;
    if (!resumption || (resumption.toolCallId ?? call.id) !== call.id) return;
    this.resumption = undefined;
    this.questions.delete(call);
    // The question under a wrapper is its sub-agent's.
    if (call.span.wrapper && !call.span.approval) return;
    // If the tool suspended before this run, only Mastra's snapshot shows that the tool itself asked.
    const snapshot = at(stepResults, `${step.id}.suspendPayload.__workflow_meta`);
    if (isObject(snapshot)) MASTRA.require(snapshot, 'foreachOutput');
    const { foreachIndex } = executionContext;
    // Older releases keep only the payload of the first call that suspended.
    const asked = [
      at(snapshot, `foreachOutput.${foreachIndex}.suspendPayload`),
      at(snapshot, 'foreachIndex') === foreachIndex && at(stepResults, `${step.id}.suspendPayload`),
    ].find((payload): payload is Fields => isObject(payload) && 'toolCallSuspended' in payload);
    if (asked) call.requestApproval({ payload: asked.toolCallSuspended });
    call.noteApproval(approvalIn(resumption.data));
  }

  #questionOf(call: CallRecorder, suspended: Fields): Question {
    const target = { toolCallId: call.id };
    const request = { name: call.span.name, by: call.agent, input: call.span.input };
    const [inner] = (call.span.wrapper && questionsIn(this.#session).get(call)) || [];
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

  /** Records the answer to a request for approval, and why a call has not reached its tool. */
  #settle(call: CallRecorder, output: Fields): void {
    const { approval, error, result, args, aborted } = output;
    const { name } = call.span;
    if (isObject(approval)) call.noteApproval(approval.approved ? 'granted' : 'denied');
    if (call.span.status !== 'pending' || aborted) return;
    if (isObject(approval) && !approval.approved) call.reject('denied', approval.reason ?? DENIED);
    else if (call.span.approval === 'denied') call.reject('denied', DENIED);
    else if (isValidationError(result)) call.reject('invalid input', result.message);
    else if ('result' in output) call.reject('denied', `A hook answered in place of the tool: ${asText(result)}`);
    else if (error === undefined) {
      this.isWaiting = true;
      leaveToClient(call, this.#branch, this.#prompt);
    } else if (!(this.step?.span.tools ?? Object.keys(this.tools)).includes(name))
      call.reject('not available', messageOf(error));
    else call.reject(isObject(args) ? 'denied' : 'invalid input', messageOf(error));
  }
}
