import { tokensIn } from '../../http/formats/gateway.ts';
import { toolsOnly } from '../../script/resolve-call.ts';
import type { AvailableCalls } from '../../script/types.ts';
import { type Scope, scopes } from '../../session/scope.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { originalOf } from '../../support/intercept.ts';
import { isObject } from '../../trace/values.ts';
import { callModel, type ModelAdapter } from '../kit/model-call.ts';
import { messagesOf, promptOptions, unreadIn } from '../kit/sdk/messages.ts';
import { hasMiddleware, modelBehind, usesHttp } from '../kit/sdk/models.ts';
import { recordStream } from '../kit/sdk/reply.ts';
import { scriptedResult, wrappedOutput } from '../kit/sdk/scripted-model.ts';
import { isHosted } from '../kit/sdk/tool-kinds.ts';
import type { Model, ModelOptions, ModelResult, StartEvent, StopCondition, StreamPart } from './types.ts';

const BRAND = Symbol.for('agent-matchers.model-call');

/** The agent behind a step. The AI SDK itself knows only calls. */
export interface StepAgent {
  name: string | undefined;
  stopWhen?: StopCondition | StopCondition[];
  /** Routes the agent's next model call through `call`. */
  answerWith(call: ModelCall, scope: Scope): void;
  /** The agent that this tool would hand off to, if it is a transfer tool. Absent where there are no handoffs. */
  transferTarget?(tool: string): string | undefined;
  available?(tools: string[]): AvailableCalls;
  /** The app, or the framework, asked the model to stream. */
  onStream?(): void;
}

/** How a step gets to its model. */
interface Route {
  /** A script answers a provider's model over HTTP, whatever `transport` says. */
  prefersHttp?: boolean;
  isBelowMiddleware?: boolean;
}

/** The step that the SDK is about to ask a model for. */
export class ModelCall {
  readonly [BRAND] = true;
  readonly step: StepRecorder;
  readonly #agent: StepAgent | undefined;
  readonly #event: StartEvent;
  readonly #route: Route;

  constructor(step: StepRecorder, agent: StepAgent | undefined, event: StartEvent, route: Route = {}) {
    this.step = step;
    this.#agent = agent;
    this.#event = event;
    this.#route = route;
  }

  static is(frame: object | undefined): frame is ModelCall {
    return frame !== undefined && BRAND in frame;
  }

  /** Whether a call of a model belongs to this step. Middleware may call its model again after a reply. */
  get isOpen(): boolean {
    return this.step.span.status !== 'ok' || this.#route.isBelowMiddleware === true;
  }

  /** The scope for a model that we may have no gate on. Its HTTP request is then this step's. */
  scopeWithin(scope: Scope): Scope {
    return { ...scope, frame: this, nextModelCall: { step: this.step, available: this.available } };
  }

  /** One try at the step, by the script or else by `real`. */
  async attempt(
    isStream: boolean,
    options: ModelOptions,
    real: (options: ModelOptions) => unknown,
    model?: Model,
  ): Promise<unknown> {
    const { step } = this;
    const { session } = step.branch;
    if (isStream) this.#agent?.onStream?.();
    if (model && hasMiddleware(model)) {
      const inner = modelBehind(model);
      const isGated = inner && originalOf(inner.doGenerate) !== inner.doGenerate;
      if (isGated) return this.#throughMiddleware(() => real(options));
      step.noteMiddleware();
    }
    if (this.#route.isBelowMiddleware) this.#notePassed(options, model);
    // Unlike the step's event in ai 6, this prompt holds the files that the SDK has downloaded.
    step.prompt.add(unreadIn(options.prompt ?? []));
    const names = (options.tools ?? []).map(({ name }) => name);
    const available = this.available(names, () => options);
    const isOverHttp = this.#route.prefersHttp && model && usesHttp(model);
    const specification = model?.specificationVersion;
    const adapter: ModelAdapter<ModelResult, ModelResult> = {
      canBreakOff: isStream,
      scripted: (answer) => scriptedResult(answer, isStream, specification, session.options.mode === 'swarm'),
      real: (withRun) => real({ ...options, abortSignal: withRun(options.abortSignal) }) as ModelResult,
      record({ stream, usage, content }) {
        if (!stream) step.respond({ tokens: tokensIn(usage) });
        for (const part of (content ?? []) as StreamPart[]) noteArguments(part, step);
      },
    };
    const result = await callModel({ step, available, isOverHttp }, adapter).catch((error: unknown) => {
      // A broken connection has no header to tell the SDK not to wait.
      if (
        (session.replies || session.replayer) &&
        isObject(error) &&
        error.isRetryable &&
        Number(error.statusCode ?? 0) < 400
      )
        error.responseHeaders = { 'retry-after-ms': '1' };
      // @deepagents/agent sends a sub-agent's error to the model as JSON, where headers such as `date` would never replay.
      if (session.replayer && isObject(error) && 'responseHeaders' in error)
        Reflect.defineProperty(error, 'responseHeaders', { enumerable: false });
      throw error;
    });
    return result.stream
      ? { ...result, stream: recordStream(result.stream, step, (part) => noteArguments(part, step)) }
      : result;
  }

  /** Runs the app's middleware. The gate on the model below it comes back to `attempt`. */
  async #throughMiddleware(real: () => unknown): Promise<unknown> {
    const { step } = this;
    const { session } = step.branch;
    const below = new ModelCall(step, this.#agent, this.#event, { ...this.#route, isBelowMiddleware: true });
    const failures = step.span.errors.length;
    session.checkpoint();
    step.prompt.hold();
    try {
      const result = await scopes.run(below.scopeWithin(scopes.getStore() ?? { session }), real);
      if (step.span.status === 'error') step.recover();
      if (step.prompt.isHeld) step.markUnscripted();
      return result;
    } catch (error) {
      if (step.span.status !== 'error' || step.span.errors.length === failures) step.fail(error);
      throw error;
    }
  }

  #notePassed({ prompt, providerOptions, tools = [], toolChoice }: ModelOptions, model: Model | undefined): void {
    const { step } = this;
    step.prompt.pass(messagesOf({ messages: prompt }));
    step.prompt.add(promptOptions(step.branch.session, { providerOptions }));
    step.noteSettings(
      model?.modelId,
      tools.map(({ name }) => name),
      toolChoice,
    );
  }

  readonly available = (tools: string[], request?: AvailableCalls['request']): AvailableCalls => {
    const available = this.#agent?.available?.(tools) ?? toolsOnly(tools);
    const { tools: all = {}, toolChoice, output } = this.#event;
    return {
      ...available,
      request,
      hosted: tools.filter((name) => isHosted(all[name])),
      forbidsCalls: (isObject(toolChoice) ? toolChoice.type : toolChoice) === 'none',
      wrapOutput: (json: string) => wrappedOutput(json, output?.name),
    };
  };
}

/** The SDK's events show a call's input only after its schema has transformed it. */
function noteArguments({ type, toolCallId, input }: StreamPart, step: StepRecorder): void {
  if (type === 'tool-call' && typeof input === 'string') step.noteArguments(String(toolCallId), input);
}
