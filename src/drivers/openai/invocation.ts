import type { BranchRecorder } from '../../session/branch-recorder.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import { branchFor, underActivation } from '../../session/parent.ts';
import { activeScope, type Scope } from '../../session/scope.ts';
import { perSession } from '../../session/session.ts';
import { StepRecorder } from '../../session/step-recorder.ts';
import { withInstructions } from '../../trace/message-text.ts';
import { printName } from '../../trace/print.ts';
import { lastUserText } from '../../trace/prompts.ts';
import type { Activation } from '../../trace/types.ts';
import { isError } from '../../trace/values.ts';
import { stepOrRetry } from '../kit/retries.ts';
import { callWithoutStep, pendingCalls } from '../kit/tool-call.ts';
import { idOf, inputOf, messagesOf } from './items.ts';
import { OPENAI_AGENTS } from './private-api.ts';
import { rejectAsDenied } from './provider-calls.ts';
import { declareTeam, nameOfRequest } from './team.ts';
import { Turn, type TurnSetup } from './turn.ts';
import type { Agent, Approval, Item, ModelRequest, RunResult, RunState } from './types.ts';

const BRAND = Symbol.for('agent-matchers.openai-invocation');

const interruptedIn = perSession('openai-interrupted', () => new Set<Invocation>());

/** One call of `Runner.run`, with any later calls that resume it, as a branch of the trace. */
export class Invocation {
  readonly [BRAND] = true;
  readonly scope: Scope;
  readonly branch: BranchRecorder;
  readonly setup: TurnSetup = { tools: [], handoffs: [], waiting: [] };
  /** The agent for which the framework is putting a request together. */
  agent: Agent;
  /** The calls of the latest turn, or before the first turn those that a saved state holds. */
  calls = pendingCalls();
  /** The agents that may get control here. Any other that starts in this scope is on another copy of the framework. */
  readonly knownAgents: Set<string> = new Set();
  /** The requests for approval that were made before this run, and that the trace does not hold yet. */
  #inherited: Approval[] = [];
  #turn: Turn | undefined;
  #isHandingOff = false;
  #isCapped = false;

  private constructor(outer: Scope, agent: Agent, input: string | Item[]) {
    const { session } = outer;
    declareTeam(agent, session);
    [this.branch] = branchFor(outer, agent.name);
    this.branch.input = lastUserText(messagesOf(input));
    this.branch.enter(agent.name);
    this.agent = agent;
    this.knownAgents.add(agent.name);
    this.scope = { session, parent: underActivation(() => this.activation), frame: this };
  }

  static current(): Invocation | undefined {
    const frame = activeScope()?.frame;
    return frame && BRAND in frame ? (frame as Invocation) : undefined;
  }

  /** A state may have been saved and restored in between, so it is known by the calls that it waits for. */
  static startOrResume(scope: Scope, agent: Agent, input: string | Item[] | RunState): Invocation {
    if (typeof input === 'string' || Array.isArray(input)) return new Invocation(scope, agent, input);
    const interrupted = interruptedIn(scope.session);
    const waiting = input.getInterruptions();
    const ids = idsOf(waiting);
    const resumed = [...interrupted].find(
      (other) =>
        other.branch.parent === scope.parent &&
        (ids.length === 0 || idsOf(other.setup.waiting).some((id) => ids.includes(id))),
    );
    OPENAI_AGENTS.require(input, '_currentAgent');
    if (resumed) {
      interrupted.delete(resumed);
      resumed.branch.reopen();
      return resumed;
    }
    const current = input._currentAgent ?? agent;
    const invocation = new Invocation(scope, current, []);
    invocation.setup.waiting = waiting;
    // A sub-agent resumes from a state of its own, and the answer to a provider's request shows in the next prompt.
    invocation.#inherited = waiting.filter(
      ({ agent: asker, rawItem }) => asker.name === current.name && rawItem.type !== 'hosted_tool_call',
    );
    return invocation;
  }

  get activation(): Activation {
    return this.branch.activation as Activation;
  }

  /** Records a call that no step of this run asked for. */
  addCall(item: Item, name: string): CallRecorder {
    const call = callWithoutStep(this.scope.session, this.activation, idOf(item), name, inputOf(item));
    if (this.#inherited.some(({ rawItem }) => idOf(rawItem) === call.id)) call.requestApproval();
    this.#inherited = this.#inherited.filter(({ rawItem }) => idOf(rawItem) !== call.id);
    this.calls.add(call);
    return call;
  }

  /** An error handler can turn the cap, a refusal or an invalid output into an answer, and only it sees the error. */
  watchingErrors(options: { errorHandlers?: object } | undefined): object | undefined {
    if (!options?.errorHandlers) return options;
    const handlers = Object.entries(options.errorHandlers).map(([kind, handle]) => [
      kind,
      handle &&
        (async (failure: { error: unknown }): Promise<unknown> => {
          const isCap = this.branch.session.options.isCapError?.(failure.error) === true;
          this.#isCapped ||= isCap;
          const handled = await handle(failure);
          if (handled && !isCap && this.#turn?.step.span.status === 'ok') this.#turn.step.noteError(failure.error);
          return handled;
        }),
    ]);
    return { ...options, errorHandlers: Object.fromEntries(handlers) };
  }

  turnFor(request: ModelRequest, model: string | undefined): Turn {
    this.#turn?.abandonIfUnanswered();
    if (this.#turn && this.agent.name !== this.activation.agent && !this.#isHandingOff)
      OPENAI_AGENTS.missing('agent_handoff');
    this.#settle();
    const { systemInstructions: instructions } = request;
    const messages = messagesOf(request.input);
    const step = stepOrRetry(this.scope.session, this, withInstructions(instructions, messages), () =>
      StepRecorder.start(this.branch, this.agent.name, instructions, messages),
    );
    this.#turn = new Turn(step, request, this.setup);
    this.calls = this.#turn.calls;
    step.noteSettings(model, this.#turn.available.tools, request.modelSettings?.toolChoice);
    this.#isHandingOff = false;
    return this.#turn;
  }

  /** The framework carries out the first transfer of a turn, and drops the others. */
  handOff(to: Agent): void {
    this.#isHandingOff = true;
    this.knownAgents.add(to.name);
    const [first, ...dropped] = this.#turn?.transfers ?? [];
    for (const transfer of dropped) transfer.accept();
    first?.accept(to.name);
  }

  answer(agent: Agent, output: string): void {
    this.#settle();
    if (!this.#turn && this.activation.work.length === 0)
      OPENAI_AGENTS.mismatch('An agent answered without a call to its model that we could see.');
    try {
      this.branch.answer(agent.processFinalOutput(output));
    } catch (error) {
      this.branch.fail(error);
    }
  }

  end(result: RunResult): void {
    if (this.#isCapped) return void this.branch.end('step-limit');
    // A test's mock of the runner gives a result with no turn behind it.
    if (result.cancelled || (!this.#turn && !result.lastAgent)) return;
    if (result.interruptions.length === 0 && this.branch.isOpen) OPENAI_AGENTS.missing('agent_end');
    const { name = '' } = result.lastAgent ?? {};
    if (!this.#isHandingOff && name !== this.activation.agent)
      OPENAI_AGENTS.mismatch(`Its result comes from ${printName(name)}, which it never reported.`);
    if (!this.branch.isOpen) return;
    this.setup.waiting = result.interruptions;
    const ids = idsOf(this.setup.waiting);
    this.#settle(ids);
    for (const call of this.calls.items)
      if (call.span.status === 'pending' && ids.includes(call.id)) call.requestApproval();
    this.branch.end('interrupted');
    interruptedIn(this.scope.session).add(this);
  }

  fail(error: unknown): void {
    if (this.branch.session.options.isCapError?.(error)) {
      this.#settle();
      return void this.branch.end('step-limit');
    }
    // The framework tells of a transfer's bad input only by throwing.
    const isBadTransfer = isError(error) && /^(Invalid JSON provided|Handoff function expected)/.test(error.message);
    const [transfer] = this.#isHandingOff ? [] : (this.#turn?.transfers ?? []);
    if (isBadTransfer && transfer?.span.status === 'unfinished') transfer.reject('invalid input', error);
    this.branch.fail(error);
  }

  /** The framework has gone on, so each call that has not started is rejected, unless it is still `waiting`. */
  #settle(waiting: string[] = []): void {
    for (const request of this.#inherited) this.addCall(request.rawItem, nameOfRequest(request));
    for (const call of this.calls.items.filter(({ id }) => !waiting.includes(id))) {
      const { status, input } = call.span;
      if (this.#turn && status === 'unfinished' && !call.isInterrupted) OPENAI_AGENTS.missing('agent_tool_end');
      if (status !== 'pending') continue;
      if (this.#turn && typeof input === 'string') call.reject('invalid input', 'Its arguments are not JSON');
      else rejectAsDenied(call);
    }
  }
}

function idsOf(requests: Approval[]): string[] {
  return requests.map(({ rawItem }) => idOf(rawItem));
}
