import type { Offer } from '../../script/types.ts';
import type { Session } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { isObject } from '../../trace/values.ts';
import { checkHostedStubs } from '../kit/scripted-answer.ts';
import type { Role } from './dialect.ts';
import { tokensIn } from './messages.ts';
import { scriptedResult } from './scripted-model.ts';
import type { ModelOptions, StreamPart, ToolSet, Usage } from './types.ts';

const BRAND = Symbol.for('agent-matchers.model-call');

/** The step that the SDK is about to ask a model for. */
export class ModelCall {
  readonly [BRAND] = true;
  readonly step: StepRecorder;
  readonly #role: Role | undefined;
  readonly #tools: ToolSet;

  constructor(step: StepRecorder, role: Role | undefined, tools: ToolSet) {
    this.step = step;
    this.#role = role;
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
    const { step, offer } = this;
    const { session } = step.branch;
    const names = (options.tools ?? []).map(({ name }) => name);
    step.begin();
    if (isStream) this.#role?.onStream?.();
    try {
      checkHostedStubs(session, this.#hosted(names));
      const result = (await (session.answersInProcess
        ? scriptedResult(step, offer(names), isStream, specification)
        : step.ask(offer, () => real(withSignal(options, session))))) as {
        usage?: Usage;
        stream: ReadableStream<StreamPart>;
      };
      if (isStream) return { ...result, stream: watched(result.stream, step) };
      step.respond({ tokens: tokensIn(result.usage) });
      return result;
    } catch (error) {
      // A broken connection has no header to tell the SDK not to wait.
      if (
        (session.replies || session.replayer) &&
        isObject(error) &&
        error.isRetryable &&
        Number(error.statusCode ?? 0) < 400
      )
        error.responseHeaders = { 'retry-after-ms': '1' };
      step.fail(error);
      throw error;
    }
  }

  readonly offer = (tools: string[]): Offer => {
    const offer = this.#role?.offer?.(tools) ?? { tools, handoffs: new Map(), delegates: new Map() };
    return { ...offer, hosted: this.#hosted(tools) };
  };

  #hosted(names: string[]): string[] {
    return names.filter((name) => this.#tools[name]?.type === 'provider' && !this.#tools[name].execute);
  }
}

function withSignal(options: ModelOptions, session: Session): ModelOptions {
  const abortSignal = session.signals.with(options.abortSignal);
  return abortSignal === options.abortSignal ? options : { ...options, abortSignal };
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
