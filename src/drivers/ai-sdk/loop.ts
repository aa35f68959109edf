import { isUsageError, UsageError } from '../../input/usage-error.ts';
import { BranchRecorder } from '../../run/branch-recorder.ts';
import { CallRecorder } from '../../run/call-recorder.ts';
import { type Scope, scopes } from '../../run/scope.ts';
import { StepRecorder } from '../../run/step-recorder.ts';
import { printName } from '../../trace/print.ts';
import { lastUserText } from '../../trace/prompts.ts';
import type { Dialect, Role } from './dialect.ts';
import { instructionsText, messagesOf, tokensIn } from './messages.ts';
import { gateModel, ModelCall } from './model-gate.ts';
import { StepRequests } from './requests.ts';
import { expectExecution, gateTools } from './tool-gate.ts';
import type { OutputSpec, StartEvent, StepResult, ToolSet, ToolStartEvent } from './types.ts';

/** The SDK swallows what a listener throws. Never answering is the only way to keep it from going on. */
const never = (): Promise<never> => new Promise(() => {});

/** Translates the events of one `generateText` or `streamText` call into a branch of the trace. */
export class Loop {
  readonly #scope: Scope;
  readonly #dialect: Dialect;
  readonly #branch: BranchRecorder;
  #tools: ToolSet = {};
  #output: OutputSpec | undefined;
  #role: Role | undefined;
  #name = 'agent';
  #step: StepRecorder | undefined;
  #requests: StepRequests | undefined;
  /** The step whose tool call this call mends. */
  #repairing: StepRecorder | undefined;

  constructor(scope: Scope, dialect: Dialect) {
    this.#scope = scope;
    this.#dialect = dialect;
    this.#branch = new BranchRecorder(scope.session, scope.call);
  }

  started(event: StartEvent): unknown {
    const loading = this.#dialect.load();
    return loading ? loading.then(() => this.started(event)) : this.#guarded(() => this.#start(event));
  }

  stepStarted(event: StartEvent): unknown {
    return this.#guarded(() => (this.#repairing ? this.#startRepair(event, this.#repairing) : this.#startStep(event)));
  }

  toolStarting({ toolCall, messages }: ToolStartEvent): void {
    const request = this.#requests?.add(toolCall) ?? this.#approvedEarlier(toolCall);
    expectExecution(messages, request, this.#dialect);
  }

  async stepFinished(result: StepResult): Promise<void> {
    const step = this.#step;
    if (!step) return;
    if (result.finishReason === 'error' && step.span.status !== 'error') {
      const error = new Error('The model ended its reply with an error');
      step.fail(error);
      this.#branch.fail(error);
    }
    if (step.span.status === 'error') return;
    step.respond({ text: this.#repairing ? '' : result.text, tokens: tokensIn(result.usage) });
    if (this.#repairing || this.#requests?.settle(result.content)) return;
    try {
      // The SDK parses the output only after its last event, or in a stream only if the app asks for it.
      this.#branch.answer(
        this.#output ? await this.#output.parseCompleteOutput({ text: result.text }, result) : result.text,
      );
    } catch (error) {
      this.#branch.fail(error);
    }
  }

  /** The loop ended although its last step asked for tools: one of them waits, or a stop condition was met. */
  finished(): void {
    if (this.#branch.isOpen) this.#branch.end(this.#requests?.isWaiting ? 'interrupted' : 'step-limit');
  }

  #guarded(action: () => void): Promise<never> | undefined {
    try {
      action();
      return undefined;
    } catch (error) {
      this.#scope.session.stop(
        isUsageError(error) ? error : new UsageError(`Could not trace this agent: ${error}`, { cause: error }),
      );
      return never();
    }
  }

  #start(event: StartEvent): void {
    const { session, call, frame } = this.#scope;
    if (ModelCall.is(frame) && this.#dialect.isRepair(event)) {
      this.#repairing = frame.step;
      return;
    }
    this.#tools = event.tools ?? {};
    this.#output = event.output?.name === 'text' ? undefined : event.output;
    this.#name = event.functionId ?? this.#name;
    const task = call?.span.wrapper ? this.#dialect.taskOf(call.span.input) : undefined;
    this.#branch.input = task ?? lastUserText(messagesOf(event));
    gateTools(this.#tools);
    this.#role = this.#dialect.roleAt(event, session, undefined);
    if (this.#role) this.#branch.enter(this.#role.name);
  }

  #startStep(event: StartEvent): void {
    const { session, call } = this.#scope;
    const role = this.#dialect.roleAt(event, session, this.#role) ?? this.#role;
    this.#role = role;
    if (!role) {
      this.#dialect.checkUnclaimed(event, call);
      session.recorder.declare(this.#name, Object.keys(this.#tools));
    }
    const step = this.#branch.step(role?.name ?? this.#name, instructionsText(event.system), messagesOf(event));
    this.#step = step;
    this.#requests = new StepRequests(step, role, this.#tools, this.#dialect);
    if (role?.model) {
      gateModel(role.model, role.name);
      // From here the SDK goes straight on to the model, whose gate finds the step in the scope.
      scopes.enterWith({ session, call, frame: new ModelCall(step, role, this.#tools) });
    } else if (session.script) {
      throw new UsageError(
        `${printName(step.activation.agent)} is a bare generateText or streamText call, whose model a script cannot replace. ` +
          'It was not made. Stub the tool that makes it, or run without a script.',
      );
    }
  }

  /** A repair costs a model call, so it is a step of the agent that needed it. A script leaves the call unrepaired. */
  #startRepair(event: StartEvent, broken: StepRecorder): void {
    const { session, call } = this.#scope;
    if (session.script && event.output) {
      // The SDK awaits this just before it calls the model, which the framework chose before any hook could.
      const refusal = Promise.reject(new Error('a scripted call is not repaired'));
      refusal.catch(() => {});
      event.output.responseFormat = refusal;
      return;
    }
    this.#step = new StepRecorder(broken.branch, broken.activation, undefined, messagesOf(event));
    scopes.enterWith({ session, call });
  }

  /** A call that the app had approved runs before the first step. */
  #approvedEarlier({ toolCallId, toolName, input }: ToolStartEvent['toolCall']): CallRecorder {
    const activation = this.#branch.enter(this.#role?.name ?? this.#name);
    const call = new CallRecorder(this.#scope.session, activation.agent, toolCallId, toolName, input);
    activation.work.push(call.span);
    return call;
  }
}
