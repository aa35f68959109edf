import { UsageError } from '../../input/usage-error.ts';
import { scopes } from '../../run/scope.ts';
import type { Session } from '../../run/session.ts';
import type { StepRecorder } from '../../run/step-recorder.ts';
import { printName } from '../../trace/print.ts';
import { type Interceptor, intercept } from '../intercept.ts';
import type { Role } from './dialect.ts';
import { tokensIn } from './messages.ts';
import { scriptedGenerate, scriptedStream } from './scripted-model.ts';
import type { Model, ModelOptions, StreamPart, ToolSet, Usage } from './types.ts';

const BRAND = Symbol.for('agent-matchers.model-call');

/** The step that the SDK is about to ask a model for. */
export class ModelCall {
  readonly [BRAND] = true;
  readonly step: StepRecorder;
  readonly role: Role;
  readonly tools: ToolSet;

  constructor(step: StepRecorder, role: Role, tools: ToolSet) {
    this.step = step;
    this.role = role;
    this.tools = tools;
  }

  static is(frame: object | undefined): frame is ModelCall {
    return frame !== undefined && BRAND in frame;
  }
}

/** Marks the scope inside a real model, where a wrapped model's own gate must not count the call again. */
const INSIDE_MODEL = Symbol.for('agent-matchers.inside-model');

/** Gates the model object itself, since the framework holds on to models that it read before any hook. */
export function gateModel(model: object, agent: string): void {
  if (intercept(model, 'doGenerate', gate(false)) && intercept(model, 'doStream', gate(true))) return;
  throw new UsageError(
    `The model of ${printName(agent)} is frozen, so it can be neither traced nor scripted. Leave it unfrozen.`,
  );
}

function gate(isStream: boolean): Interceptor<Model> {
  return (proceed, args, model) => {
    const scope = scopes.getStore();
    if (!scope || (scope.frame && INSIDE_MODEL in scope.frame)) return proceed(...args);
    const { session, call, frame } = scope;
    const options = args[0] as ModelOptions;
    const real = (): unknown => {
      const abortSignal = withRunSignal(options.abortSignal, session);
      return scopes.run({ session, call, frame: { [INSIDE_MODEL]: true } }, proceed, { ...options, abortSignal });
    };
    if (ModelCall.is(frame)) return attempt(frame, isStream, options, model, real);
    if (!session.script) return real();
    const error = new UsageError(
      "The app called an agent's model outside any agent, where a script cannot answer. It was not called. " +
        'Stub the tool that calls it, or run without a script.',
    );
    session.stop(error);
    return Promise.reject(error);
  };
}

function withRunSignal(own: AbortSignal | undefined, { signal }: Session): AbortSignal {
  return own === undefined || own === signal ? signal : AbortSignal.any([own, signal]);
}

async function attempt(
  call: ModelCall,
  isStream: boolean,
  options: ModelOptions,
  model: Model,
  real: () => unknown,
): Promise<unknown> {
  const { step } = call;
  const { session } = step.branch;
  const fail = (error: unknown): void => {
    step.fail(error);
    step.branch.fail(error);
  };
  session.checkpoint();
  step.branch.reopen();
  if (isStream) call.role.onStream?.();
  try {
    if (!session.script) session.enforce(() => checkProviderStubs(call, options));
    const scripted = isStream ? scriptedStream : scriptedGenerate;
    const result = (await (session.script ? scripted(call, options, model) : real())) as {
      usage?: Usage;
      stream: ReadableStream<StreamPart>;
    };
    if (isStream) return { ...result, stream: watched(result.stream, step, fail) };
    step.respond({ tokens: tokensIn(result.usage) });
    return result;
  } catch (error) {
    fail(error);
    throw error;
  }
}

function checkProviderStubs({ step, tools }: ModelCall, options: ModelOptions): void {
  for (const { name } of options.tools ?? []) {
    if (tools[name]?.type !== 'provider' || tools[name].execute || !step.branch.session.stubs.get(name)) continue;
    throw new UsageError(
      `The stub tools.${printName(name)} cannot replace a tool that runs at the provider. Add a script, or remove the stub.`,
    );
  }
}

function watched(
  stream: ReadableStream<StreamPart>,
  step: StepRecorder,
  fail: (error: unknown) => void,
): ReadableStream<StreamPart> {
  const reader = stream.getReader();
  let hasFailed = false;
  return new ReadableStream({
    async pull(controller) {
      const { done, value: part } = await reader.read().catch((error: unknown) => {
        fail(error);
        throw error;
      });
      if (done) return controller.close();
      if (part.type === 'error') {
        hasFailed = true;
        fail(part.error);
      }
      if (part.type === 'finish' && !hasFailed) step.respond({ tokens: tokensIn(part.usage) });
      controller.enqueue(part);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
