import { adoptingScope } from '../../session/lost-context.ts';
import { activeScope, scopes } from '../../session/scope.ts';
import { runsInProgress } from '../../session/session.ts';
import { type Interceptor, intercept } from '../../support/intercept.ts';
import { shared } from '../../support/shared.ts';
import { UsageError } from '../../support/usage-error.ts';
import { printName } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import { hasMiddleware, modelBehind, sendsRequests, skipCredentialProvider } from '../kit/sdk/models.ts';
import { ModelCall } from './model-call.ts';
import { objectCall } from './objects.ts';
import { AI } from './private-api.ts';
import type { Model, ModelOptions } from './types.ts';

/** The ids of the models that `observeModel` has gated. In ai 6, a step's event shows only the id of its model. */
export const observedIds = shared('ai-sdk-observed-models', () => new Set<string>());

const GATES = Object.entries({ doGenerate: gate(false), doStream: gate(true) });

/** Gates a model that a bare call uses, or that is below middleware. Returns false for one that is frozen. */
export function observeModel(model: Model): boolean {
  const [isGated = false] = GATES.map(([method, interceptor]) => intercept(model, method, interceptor));
  if (isGated) observedIds.add(model.modelId);
  return isGated;
}

/** Gates a bare call's model. One that is given by its id is made later, by the app's default provider if it has one. */
export function observeChosen(model: Model | string | undefined): void {
  if (typeof model === 'object') observeModel(model);
  const provider: unknown = typeof model === 'string' && Reflect.get(globalThis, 'AI_SDK_DEFAULT_PROVIDER');
  if (!isObject(provider)) return;
  intercept(provider, 'languageModel', (proceed, args) => {
    const made = proceed(...args) as Model;
    if (runsInProgress.size > 0) observeModel(made);
    return made;
  });
}

/** Gates the model below a model's middleware, so that the middleware runs before a script answers. */
export function observeBehind(model: Model | undefined): void {
  const inner = model && hasMiddleware(model) ? modelBehind(model) : undefined;
  if (inner) observeModel(inner);
}

/** Gates the model object itself, for a framework that holds on to models that it read before any hook. */
export function gateModel(model: object, agent: string): void {
  const methods = GATES.filter(([method]) => method in model);
  if (methods.length === 0) AI.mismatch(`The model of ${printName(agent)} has neither doGenerate() nor doStream().`);
  if (methods.every(([method, interceptor]) => intercept(model, method, interceptor))) return;
  throw new UsageError(
    `The model of ${printName(agent)} is frozen, so it can be neither traced nor scripted. Leave it unfrozen.`,
  );
}

function gate(isStream: boolean): Interceptor<Model> {
  return (proceed, args, model) => {
    const scope = activeScope();
    if (scope || runsInProgress.size > 0) observeBehind(model);
    skipCredentialProvider(model);
    const forObject = objectCall(isStream, args[0], proceed, model);
    if (forObject) return forObject;
    if (!scope) {
      const adopted =
        scopes.getStore() || sendsRequests(model) ? undefined : adoptingScope(() => ({ input: args[0]?.prompt }));
      return adopted ? scopes.run(adopted, gate(isStream), proceed, args, model) : proceed(...args);
    }
    const { session, frame } = scope;
    if (ModelCall.is(frame) && frame.isOpen) return frame.attempt(isStream, args[0], proceed, model);
    // Such a call is traced from its request.
    if (sendsRequests(model)) return proceed(...args);
    if (!session.replies) {
      session.recorder.noteUnobserved(
        `The app called the model ${printName(model.modelId)} itself, outside any agent.`,
      );
      return proceed(...args);
    }
    return (async () =>
      session.refuse(
        'The app called a model itself, outside any agent, where a script cannot answer. It was not called. ' +
          'Stub the tool that calls it, or run without a script.',
      ))();
  };
}

/** A stand-in for one step's model, which leaves the model object as it is. */
export function standIn(model: Model, call: () => ModelCall): Model {
  const attempt = (method: 'doGenerate' | 'doStream', options: ModelOptions): unknown => {
    observeBehind(model);
    skipCredentialProvider(model);
    return call().attempt(method === 'doStream', options, (passed) => model[method](passed), model);
  };
  return {
    specificationVersion: model.specificationVersion,
    provider: model.provider,
    modelId: model.modelId,
    supportedUrls: model.supportedUrls,
    doGenerate: (options) => attempt('doGenerate', options),
    doStream: (options) => attempt('doStream', options),
  };
}
