import { activeScope } from '../../session/scope.ts';
import { type Interceptor, intercept } from '../../support/intercept.ts';
import { shared } from '../../support/shared.ts';
import { UsageError } from '../../support/usage-error.ts';
import { printName } from '../../trace/print.ts';
import { hasMiddleware, modelBehind, usesHttp } from '../kit/sdk/models.ts';
import { ModelCall } from './model-call.ts';
import { objectCall } from './objects.ts';
import { AI } from './private-api.ts';
import type { Model, ModelOptions } from './types.ts';

/** The models of agents. Any other model with a gate belongs to a bare `generateText` or `streamText` call. */
const agentModels = shared('ai-sdk-agent-models', () => new WeakSet<object>());

/** The ids of the models that `observeModel` has gated. In ai 6, a step's event shows only the id of its model. */
export const observedIds = shared('ai-sdk-observed-models', () => new Set<string>());

const GATES = Object.entries({ doGenerate: gate(false), doStream: gate(true) });

/** Gates a model that a bare call uses, or that is below middleware. Returns false for one that is frozen. */
export function observeModel(model: Model): boolean {
  const [isGated = false] = GATES.map(([method, interceptor]) => intercept(model, method, interceptor));
  if (isGated) observedIds.add(model.modelId);
  return isGated;
}

/** Gates the model below a model's middleware, so that the middleware runs before a script answers. */
export function observeBehind(model: Model | undefined): void {
  const inner = model && hasMiddleware(model) ? modelBehind(model) : undefined;
  if (inner) observeModel(inner);
}

/** Gates the model object itself, for a framework that holds on to models that it read before any hook. */
export function gateModel(model: object, agent: string): void {
  agentModels.add(model);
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
    if (!scope) return proceed(...args);
    const { session, frame } = scope;
    observeBehind(model);
    const forObject = objectCall(scope, isStream, args[0], proceed, model);
    if (forObject) return forObject;
    if (ModelCall.is(frame) && frame.isOpen) return frame.attempt(isStream, args[0], proceed, model);
    // The script can answer a provider's model over HTTP.
    if (!agentModels.has(model) || !session.replies || usesHttp(model)) return proceed(...args);
    return (async () =>
      session.refuse(
        "The app called an agent's model outside any agent, where a script cannot answer. It was not called. " +
          'Stub the tool that calls it, or run without a script.',
      ))();
  };
}

/** A stand-in for one step's model, which leaves the model object as it is. */
export function standIn(model: Model, call: () => ModelCall): Model {
  const attempt = (method: 'doGenerate' | 'doStream', options: ModelOptions): unknown => {
    observeBehind(model);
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
