import { toolsOnly } from '../../script/resolve-call.ts';
import type { AvailableCalls } from '../../script/types.ts';
import { type Scope, scopes } from '../../session/scope.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { sourceTest } from '../../support/intercept.ts';
import { isObject, jsonIn } from '../../trace/values.ts';
import type { ModelAdapter } from '../kit/model-call.ts';
import { callModel } from '../kit/model-call.ts';
import type { StepAgent } from './extension.ts';
import { tokensIn, unreadIn } from './messages.ts';
import { scriptedResult } from './scripted-model.ts';
import { isHosted } from './tool-kinds.ts';
import type { Model, ModelOptions, ModelResult, StartEvent, StreamPart } from './types.ts';

const BRAND = Symbol.for('agent-matchers.model-call');

/** `wrapLanguageModel` leaves no mark on its model, so we know it by its body. */
const runsMiddleware = sourceTest('wrapGenerate');

/** The step that the SDK is about to ask a model for. */
export class ModelCall {
  readonly [BRAND] = true;
  readonly step: StepRecorder;
  readonly #agent: StepAgent | undefined;
  readonly #event: StartEvent;

  constructor(step: StepRecorder, agent: StepAgent | undefined, event: StartEvent) {
    this.step = step;
    this.#agent = agent;
    this.#event = event;
  }

  static is(frame: object | undefined): frame is ModelCall {
    return frame !== undefined && BRAND in frame;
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
    // Unlike the step's event in ai 6, this prompt holds the files that the SDK has downloaded.
    step.noteSent(unreadIn(options.prompt ?? []));
    if (model?.doGenerate && runsMiddleware(model.doGenerate)) step.noteMiddleware();
    const available = this.available((options.tools ?? []).map(({ name }) => name));
    const specification = model?.specificationVersion;
    const adapter: ModelAdapter<ModelResult, ModelResult> = {
      canBreakOff: isStream,
      scripted: (answer) => scriptedResult(answer, isStream, specification, session.options.mode === 'swarm'),
      real: (withRun) => real({ ...options, abortSignal: withRun(options.abortSignal) }) as ModelResult,
      record: ({ stream, usage }) => stream ?? step.respond({ tokens: tokensIn(usage) }),
    };
    const result = await callModel({ step, available }, adapter).catch((error: unknown) => {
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
    return result.stream ? { ...result, stream: watched(result.stream, step) } : result;
  }

  /** Records one try at the step, where a script answers over HTTP if at all. */
  async observe(
    options: ModelOptions,
    real: (options: ModelOptions) => unknown,
    scope: Scope,
    model: Model,
  ): Promise<unknown> {
    const { step } = this;
    step.begin();
    if (model.doGenerate && runsMiddleware(model.doGenerate)) step.noteMiddleware();
    step.noteSent(unreadIn(options.prompt ?? []));
    try {
      // Without the frame, a model that this one wraps is not recorded again.
      const result = (await scopes.run({ ...scope, frame: undefined }, real, options)) as ModelResult;
      if (result.stream) return { ...result, stream: watched(result.stream, step) };
      step.respond({ tokens: tokensIn(result.usage) });
      return result;
    } catch (error) {
      step.fail(error);
      throw error;
    }
  }

  readonly available = (tools: string[]): AvailableCalls => {
    const available = this.#agent?.available?.(tools) ?? toolsOnly(tools);
    const { tools: all = {}, toolChoice, output } = this.#event;
    return {
      ...available,
      hosted: tools.filter((name) => isHosted(all[name])),
      forbidsCalls: (isObject(toolChoice) ? toolChoice.type : toolChoice) === 'none',
      wrapOutput: (json) => wrapped(json, output?.name),
    };
  };
}

/** `Output.array` and `Output.choice` ask the model for an object around their value. A script may give either. */
function wrapped(json: string, kind: string | undefined): string {
  const value = jsonIn(json);
  if (kind === 'array' && Array.isArray(value)) return JSON.stringify({ elements: value });
  return kind === 'choice' && typeof value === 'string' ? JSON.stringify({ result: value }) : json;
}

function watched(stream: ReadableStream<StreamPart>, step: StepRecorder): ReadableStream<StreamPart> {
  const reader = stream.getReader();
  let hasFailed = false;
  return new ReadableStream({
    async pull(controller) {
      const { done, value: part } = await reader.read().catch((error: unknown) => {
        step.fail(error);
        throw error;
      });
      if (done) return controller.close();
      if (part.type === 'error') {
        hasFailed = true;
        step.fail(part.error);
      }
      if (part.type === 'finish' && hasFailed) step.noteTokens(tokensIn(part.usage));
      else if (part.type === 'finish') step.respond({ tokens: tokensIn(part.usage) });
      controller.enqueue(part);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
