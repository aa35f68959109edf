import { privateFieldsOf } from '../../patches/inspector.ts';
import { scopes } from '../../session/scope.ts';
import { intercept } from '../../support/intercept.ts';
import { type Fields, isObject, isPlainObject } from '../../trace/values.ts';
import { callModel, type ModelAdapter, streamModel } from '../kit/model-call.ts';
import { Invocation } from './invocation.ts';
import { OPENAI_AGENTS } from './private-api.ts';
import { checkModelWithoutDriver, sessionWithoutDriver } from './requests-only.ts';
import { scriptedEvents, scriptedResponse } from './scripted.ts';
import { checkSocketModel } from './sockets.ts';
import type { Turn } from './turn.ts';
import type { Framework, ModelResponse, ModelSettings, StreamEvent } from './types.ts';

type Real = ModelAdapter<never, never>['real'];

const GATES = Object.entries({ getResponse: respond, getStreamedResponse: stream });

/** Gates a model object. A model's name is left to `gateProvider`. */
export function gateModel(model: unknown): void {
  if (!isObject(model)) return;
  if (!('getStreamedResponse' in model)) OPENAI_AGENTS.require(model, 'getResponse');
  for (const [method, answer] of GATES) {
    const isGated = intercept(model, method, (proceed, args) => {
      const invocation = Invocation.current();
      const real: Real = (withRun) => {
        checkSocketModel(model);
        return proceed({ ...args[0], signal: withRun(args[0].signal) }) as never;
      };
      if (!invocation) checkModelWithoutDriver(model);
      return invocation ? answer(() => invocation.turnFor(args[0], modelIdOf(model)), real) : proceed(...args);
    });
    const session = !isGated && method in model ? scopes.getStore()?.session : undefined;
    session?.refuse("An agent's model is frozen, so it can be neither traced nor scripted. Leave it unfrozen.");
  }
}

const modelIds = new WeakMap<object, string | undefined>();

/** The Responses model has its id in `_model`. The Chat Completions model and the AI SDK's adapter keep theirs private. */
function modelIdOf(model: Fields): string | undefined {
  if (!modelIds.has(model)) {
    const fields = model._model || isPlainObject(model) ? {} : privateFieldsOf(model);
    // An app's own class need not have that field, but the framework's must.
    if (Object.keys(fields).length > 0 && model.constructor.name === 'OpenAIChatCompletionsModel')
      OPENAI_AGENTS.require(fields, '#model');
    const field = model._model ?? fields['#model'];
    const id = isObject(field) ? field.modelId : field;
    modelIds.set(model, typeof id === 'string' ? id : undefined);
  }
  return modelIds.get(model);
}

/** Under a script the provider is not asked, since it would want a key. */
export function gateProvider(provider: object, { getDefaultModel }: Framework): void {
  OPENAI_AGENTS.require(provider, 'getModel');
  intercept(provider, 'getModel', (proceed, args) => {
    const session = Invocation.current()?.scope.session;
    if (!session && !sessionWithoutDriver()) return proceed(...args);
    const found = session?.answersInProcess
      ? { _model: args[0] || getDefaultModel?.(), getResponse() {}, getStreamedResponse() {} }
      : proceed(...args);
    return Promise.resolve(found).then((model) => {
      gateModel(model);
      return model;
    });
  });
}

/** Under a script no retry needs to wait, whatever the runner's policy and backoff say. */
export function shortenRetries(settings: ModelSettings | undefined): void {
  if (!settings?.retry) return;
  intercept(settings.retry, 'policy', (proceed, args) => {
    if (!scopes.getStore()?.session.replies) return proceed(...args);
    // A decision has hidden marks of the framework's, which a copy would lose.
    return Promise.resolve(proceed(...args)).then((decision) =>
      Object.create(isObject(decision) ? decision : { retry: decision }, { delayMs: { value: 1 } }),
    );
  });
}

async function respond(start: () => Turn, real: Real): Promise<ModelResponse> {
  const turn = start();
  try {
    return await callModel<ModelResponse>(turn, {
      scripted: (answer) => scriptedResponse(answer, turn),
      real,
      record: (response) => turn.respond(response),
      failedTokens: () => turn.failedTokens,
    });
  } catch (error) {
    turn.readError(error);
    throw error;
  }
}

async function* stream(start: () => Turn, real: Real): AsyncGenerator<StreamEvent> {
  const turn = start();
  const events = streamModel<StreamEvent>(turn, {
    scripted: (answer) => scriptedEvents(answer, turn),
    real,
    record({ type, response, event }) {
      if (type === 'model') turn.readEnding(event);
      else if (type === 'response_done' && response) turn.respond(response);
    },
    failedTokens: () => turn.failedTokens,
  });
  try {
    yield* events;
  } catch (error) {
    turn.readError(error);
    throw error;
  }
}
