import { partsIn } from '../../http/formats/format.ts';
import { tokensIn } from '../../http/formats/responses-reply.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { scopes } from '../../session/scope.ts';
import { perSession } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import type { TransferRecorder } from '../../session/transfer-recorder.ts';
import { messageOf } from '../../trace/capture.ts';
import { cutOffBy, sdkFinishReason } from '../../trace/endings.ts';
import { spokenText } from '../../trace/message-text.ts';
import { addTokens, tokensFrom } from '../../trace/tokens.ts';
import type { Tokens } from '../../trace/types.ts';
import { at } from '../../trace/values.ts';
import { pendingCalls } from '../kit/tool-call.ts';
import { type Available, availableCalls, runsAtProvider } from './available-calls.ts';
import { inputOf } from './items.ts';
import { OPENAI_AGENTS } from './private-api.ts';
import { readProviderInput, readProviderOutput } from './provider-calls.ts';
import { keepHistory, noteRequest } from './sent.ts';
import { isSubAgentTool, nameOf, TRANSFER_PREFIX } from './team.ts';
import type { Approval, Handoff, Item, ModelRequest, ModelResponse, Tool } from './types.ts';

const NO_CALLS = ['message', 'reasoning', 'compaction'];
const BUILT_IN_CALLS = ['shell_call', 'computer_call', 'apply_patch_call'];

/** Where Chat Completions, Responses and the AI SDK's adapter say why a reply ended. */
const FINISH_REASONS = ['choices.0.finish_reason', 'incomplete_details.reason', 'finishReason'];

const turnsIn = perSession('openai-turns', () => new Map<StepRecorder, Turn>());

/** What the framework has gathered by the time that it calls a model. */
export interface TurnSetup {
  tools: Tool[];
  handoffs: Handoff[];
  /** Why this version's tools cannot be traced, if they cannot. The run stops once a model asks for one. */
  toolProblem?: string;
  /** The requests for approval at which the agent last stopped. */
  waiting: Approval[];
}

/** One call of a model: its request, its reply, and the calls in that reply. A retry is another turn of the same step. */
export class Turn {
  readonly step: StepRecorder;
  readonly available: Available;
  readonly setup: TurnSetup;
  /** The provider's requests for approval that this request grants. */
  readonly approved: Item[];
  /** The calls that the framework is to carry out. */
  readonly calls = pendingCalls();
  readonly transfers: TransferRecorder[] = [];
  /** Replies that the framework turned into errors, or their spans. Only these show what a failure has cost. */
  readonly failedReplies: { usage?: unknown }[] = [];
  readonly #request: ModelRequest;
  #isAbandoned = false;

  constructor(step: StepRecorder, request: ModelRequest, setup: TurnSetup) {
    const { session } = step.branch;
    this.step = step;
    this.setup = { ...setup };
    this.#request = request;
    this.available = availableCalls(request, setup.tools, setup.handoffs, session);
    turnsIn(session).set(step, this);
    noteRequest(step, request);
    this.approved = typeof request.input === 'string' ? [] : readProviderInput(step, request.input, setup.waiting);
  }

  /** The turn whose model is running. */
  static current(): Turn | undefined {
    const step = scopes.getStore()?.modelCall?.step;
    return step && turnsIn(step.branch.session).get(step);
  }

  get failedTokens(): Tokens | undefined {
    return this.failedReplies.map(({ usage }) => tokensIn(usage)).reduce((sum, one) => addTokens(sum, one), undefined);
  }

  /** The framework drops why a reply ended. Reads that from a reply or a chunk in the provider's own terms. */
  readEnding(reply: unknown): void {
    for (const path of FINISH_REASONS) this.step.noteCutOff(cutOffBy(sdkFinishReason(at(reply, path))));
  }

  /** Reads what a model's error says of the reply for which it threw. */
  readError(error: unknown): void {
    const message = messageOf(error);
    if (message.includes("finish_reason='length'")) this.step.noteCutOff('length');
    if (!message.includes('unsuccessful terminal state') || this.failedReplies.length > 0) return;
    const reason = OPENAI_AGENTS.tooOld('does not show the tokens of a reply that failed', '0.17.2');
    this.step.branch.session.recorder.noteGap({ affects: ['tokens'], reason }, this.step.span);
  }

  /** The framework does not wait for a model that ignores the signal of its timeout, if that model streams. */
  abandonIfUnanswered(): void {
    if (this.step.span.status !== 'unfinished') return;
    this.#isAbandoned = true;
    this.step.fail('The framework gave up on this attempt');
  }

  respond(response: ModelResponse): void {
    if (this.#isAbandoned) return;
    const { step, setup } = this;
    const { output, usage } = response;
    const said = output.filter(({ role }) => role === 'assistant').map(({ content }) => spokenText(content));
    const tokens = tokensFrom(usage?.inputTokens, usage?.outputTokens, usage?.totalTokens, usage);
    const { signal, modelSettings } = this.#request;
    // The framework throws away a reply that comes after its timeout.
    if (modelSettings?.timeoutMs && signal?.aborted) return void step.fail(signal.reason, tokens);
    // A model may hide a failed reply behind a fallback of its own.
    step.respond({ text: said.join(''), tokens: tokens && addTokens(tokens, this.failedTokens) });
    this.readEnding(response.providerData);
    // Before 0.17.2 the framework goes on after such a reply.
    if (response.providerData?.status === 'failed' && step.span.status === 'ok')
      step.failUnnoticed(response.providerData.error?.message ?? 'The reply failed');
    if (output.some((item) => partsIn(item, 'refusal').length > 0)) step.noteCutOff('refusal');
    keepHistory(step, this.#request, response);
    for (const item of output) {
      const { type = 'message' } = item;
      const tool = setup.tools.find((other) => `${other.type}_call` === type);
      if (type === 'function_call') this.#addFunctionCall(item);
      else if (BUILT_IN_CALLS.includes(type) && !(tool && runsAtProvider(tool)))
        this.#addCall(item, tool?.name ?? type.replace(/_call$/, ''), tool !== undefined);
      else if (!NO_CALLS.includes(type)) readProviderOutput(step, item, setup.tools);
    }
  }

  #addFunctionCall(item: Item): void {
    const { step, available, setup } = this;
    const callId = item.callId ?? '';
    const name = nameOf(item);
    const isOffered = available.tools.includes(name);
    if (typeof item.arguments === 'string') step.noteArguments(callId, item.arguments);
    const [to] = [...available.handoffs].find(([, transfer]) => transfer.name === name) ?? [];
    if (to !== undefined) this.transfers.push(step.transfer(callId, name, to));
    else if (!isOffered && name.startsWith(TRANSFER_PREFIX))
      step.transfer(callId, name, name.slice(TRANSFER_PREFIX.length)).reject('not available', `Tool ${name} not found`);
    else {
      if (isOffered && setup.toolProblem) OPENAI_AGENTS.mismatch(setup.toolProblem);
      const call = this.#addCall(item, name, isOffered);
      if (isOffered && isSubAgentTool(setup.tools.find((tool) => nameOf(tool) === name))) call.markWrapper();
    }
  }

  #addCall(item: Item, name: string, isOffered: boolean): CallRecorder {
    const call = this.step.call(item.callId ?? '', name, inputOf(item));
    if (isOffered) this.calls.add(call);
    else call.reject('not available', `Tool ${name} not found`);
    return call;
  }
}
