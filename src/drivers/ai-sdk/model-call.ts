import { toolsOnly } from '../../script/resolve-call.ts';
import type { AvailableCalls } from '../../script/types.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { isObject } from '../../trace/values.ts';
import type { ModelAdapter } from '../kit/model-call.ts';
import { callModel } from '../kit/model-call.ts';
import type { StepAgent } from './extension.ts';
import { tokensIn } from './messages.ts';
import { scriptedResult } from './scripted-model.ts';
import type { ModelOptions, ModelResult, StreamPart, ToolSet } from './types.ts';

const BRAND = Symbol.for('agent-matchers.model-call');

/** The step that the SDK is about to ask a model for. */
export class ModelCall {
  readonly [BRAND] = true;
  readonly step: StepRecorder;
  readonly #agent: StepAgent | undefined;
  readonly #tools: ToolSet;

  constructor(step: StepRecorder, agent: StepAgent | undefined, tools: ToolSet) {
    this.step = step;
    this.#agent = agent;
    this.#tools = tools;
  }

  static is(frame: object | undefined): frame is ModelCall {
    return frame !== undefined && BRAND in frame;
  }

  /** One try at the step, by the script or else by `real`. */
  async attempt(
    isStream: boolean,
    options: ModelOptions,
    real: (options: ModelOptions) => unknown,
    specification?: string,
  ): Promise<unknown> {
    const { step } = this;
    const { session } = step.branch;
    if (isStream) this.#agent?.onStream?.();
    const available = this.available((options.tools ?? []).map(({ name }) => name));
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
      throw error;
    });
    return result.stream ? { ...result, stream: watched(result.stream, step) } : result;
  }

  readonly available = (tools: string[]): AvailableCalls => {
    const available = this.#agent?.available?.(tools) ?? toolsOnly(tools);
    return { ...available, hosted: this.#hosted(tools) };
  };

  #hosted(names: string[]): string[] {
    return names.filter((name) => this.#tools[name]?.type === 'provider' && !this.#tools[name].execute);
  }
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
      if (part.type === 'finish' && !hasFailed) step.respond({ tokens: tokensIn(part.usage) });
      controller.enqueue(part);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
