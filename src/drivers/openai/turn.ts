import type { AvailableCalls } from '../../script/types.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import type { PendingCalls } from '../../session/pending-calls.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import type { TransferRecorder } from '../../session/transfer-recorder.ts';
import { spokenText } from '../../trace/message-text.ts';
import { addTokens, tokensFrom } from '../../trace/tokens.ts';
import { pendingCalls } from '../kit/tool-call.ts';
import { ModelAttempt } from './attempt.ts';
import { type HostedMcpTool, hostedMcpTools, runsAtProvider } from './hosted-tools.ts';
import { inputOf } from './items.ts';
import { OPENAI_AGENTS } from './private-api.ts';
import { readProviderInput, readProviderOutput, turnDown } from './provider-calls.ts';
import { keepHistory, noteRequest } from './sent.ts';
import { availableCalls, isSubAgentTool, nameOf, TRANSFER_PREFIX } from './team.ts';
import type { Approval, Handoff, Item, ModelRequest, ModelResponse, Tool } from './types.ts';

const NO_CALLS = ['message', 'reasoning', 'compaction'];
const BUILT_IN_CALLS = ['shell_call', 'computer_call', 'apply_patch_call'];

/** What the framework has gathered by the time that it calls a model. */
export interface TurnSetup {
  tools: Tool[];
  handoffs: Handoff[];
  /** Why this version's tools cannot be traced, if they cannot. The run stops once a model asks for one. */
  toolProblem: string | undefined;
  /** The requests for approval at which the agent last stopped. */
  waiting: Approval[];
}

/** One attempt at a step, and what became of the calls that its model made. */
export class Turn {
  readonly step: StepRecorder;
  readonly attempt: ModelAttempt;
  readonly available: AvailableCalls;
  readonly tools: Tool[];
  readonly mcpTools: Map<string, HostedMcpTool>;
  /** The provider's requests for approval that this request grants. */
  readonly approved: Item[];
  /** The calls that the framework is to carry out. */
  readonly calls: PendingCalls<CallRecorder> = pendingCalls();
  readonly #request: ModelRequest;
  readonly #toolProblem: string | undefined;
  readonly #transfers: TransferRecorder[] = [];
  #isAbandoned = false;

  constructor(step: StepRecorder, request: ModelRequest, { tools, handoffs, toolProblem, waiting }: TurnSetup) {
    const { session } = step.branch;
    this.step = step;
    this.attempt = new ModelAttempt(step);
    this.tools = tools;
    this.mcpTools = hostedMcpTools(request.tools, session);
    this.#request = request;
    this.#toolProblem = toolProblem;
    const available = availableCalls(request, tools, handoffs);
    const hosted = request.tools.filter(runsAtProvider).map(({ name }) => name);
    for (const [name, { needsApproval }] of this.mcpTools) {
      if (session.answersInProcess) available.tools.push(name);
      // A request for approval ends the provider's reply, as a call to one of the app's tools does.
      if (!needsApproval) hosted.push(name);
    }
    this.available = { ...available, hosted };
    noteRequest(step, request);
    const input = typeof request.input === 'string' ? [] : request.input;
    const asked = waiting.map(({ rawItem }) => rawItem);
    this.approved = readProviderInput(step, input, asked);
  }

  /** The framework does not wait for a model that ignores the signal of its timeout, if that model streams. */
  abandonIfUnanswered(): void {
    if (this.step.span.status !== 'unfinished') return;
    this.#isAbandoned = true;
    this.step.fail('The framework gave up on this attempt');
  }

  respond(response: ModelResponse): void {
    if (this.#isAbandoned) return;
    const { step, attempt } = this;
    const { output, usage } = response;
    const said = output.filter(({ role }) => role === 'assistant').map(({ content }) => spokenText(content));
    const tokens = tokensFrom(usage?.inputTokens, usage?.outputTokens, usage?.totalTokens, usage);
    const { signal } = this.#request;
    // The framework throws away a reply that comes after its timeout.
    if (this.#request.modelSettings?.timeoutMs && signal?.aborted) return void step.fail(signal.reason, tokens);
    // A model may hide a failed reply behind a fallback of its own.
    step.respond({ text: said.join(''), tokens: tokens && addTokens(tokens, attempt.failedTokens) });
    attempt.readEnding(response.providerData);
    keepHistory(step, this.#request, response);
    for (const item of output) {
      const { type = 'message' } = item;
      const tool = this.tools.find((other) => `${other.type}_call` === type);
      if (type === 'function_call') this.#functionCall(item);
      else if (BUILT_IN_CALLS.includes(type) && !(tool && runsAtProvider(tool))) this.#builtInCall(item, tool);
      else if (!NO_CALLS.includes(type)) readProviderOutput(step, item, this.tools);
    }
  }

  /** The framework carries out the first transfer of a turn, and drops the others. */
  handOff(to: string): void {
    const [first, ...dropped] = this.#transfers;
    for (const transfer of dropped) transfer.accept();
    first?.accept(to);
  }

  /** The framework tells of a transfer's bad input only by throwing. */
  failTransfer(error: unknown): void {
    const [first] = this.#transfers;
    if (first?.span.status === 'unfinished') first.reject('invalid input', error);
  }

  /** Rejects the calls that are still pending. The framework has gone on, so they will never run, unless they are `waiting`. */
  settle(waiting: string[] = []): void {
    for (const call of this.calls.items.filter(({ id }) => !waiting.includes(id))) {
      if (call.span.status === 'unfinished' && !call.isInterrupted) OPENAI_AGENTS.missing('agent_tool_end');
      if (call.span.status !== 'pending') continue;
      if (typeof call.span.input === 'string') call.reject('invalid input', 'Its arguments are not JSON');
      else turnDown(call);
    }
  }

  #functionCall(item: Item): void {
    const callId = item.callId ?? '';
    const name = nameOf(item);
    const isOffered = this.available.tools.includes(name);
    if (typeof item.arguments === 'string') this.step.noteArguments(callId, item.arguments);
    const [to] = [...this.available.handoffs].find(([, transfer]) => transfer.name === name) ?? [];
    if (to !== undefined) return void this.#transfers.push(this.step.transfer(callId, name, to));
    if (!isOffered) {
      const request = name.startsWith(TRANSFER_PREFIX)
        ? this.step.transfer(callId, name, name.slice(TRANSFER_PREFIX.length))
        : this.step.call(callId, name, inputOf(item));
      request.reject('not available', `Tool ${name} not found`);
      return;
    }
    if (this.#toolProblem) OPENAI_AGENTS.mismatch(this.#toolProblem);
    const call = this.step.call(callId, name, inputOf(item));
    if (isSubAgentTool(this.tools.find((tool) => nameOf(tool) === name))) call.markWrapper();
    this.calls.add(call);
  }

  #builtInCall(item: Item, tool: Tool | undefined): void {
    const name = tool?.name ?? (item.type ?? '').replace(/_call$/, '');
    const call = this.step.call(item.callId ?? '', name, inputOf(item));
    if (tool) this.calls.add(call);
    else call.reject('not available', `Tool ${name} not found`);
  }
}
