import { needsNoCredentials, PREFIX } from '../../../http/placeholder-keys.ts';
import { closureOf } from '../../../patches/inspector.ts';
import { intercept, originalOf, sourceTest } from '../../../support/intercept.ts';
import { at, isObject } from '../../../trace/values.ts';
import type { Model } from './types.ts';

/** `wrapLanguageModel` leaves no mark on its model, so we know it by its body. */
const isWrapper = sourceTest('wrapGenerate');

/** Whether a model is known to send HTTP requests: the providers' packages give theirs the headers for those. */
export function sendsRequests(model: Model): boolean {
  return at(hasMiddleware(model) ? modelBehind(model) : model, 'config.headers') !== undefined;
}

/** Whether a script can answer a model over HTTP, without the model looking for credentials. */
export function isScriptableOverHttp(model: Model): boolean {
  return sendsRequests(model) && (!model.provider.includes('bedrock') || bedrockSettingsOf(model) !== undefined);
}

/** Keeps a Bedrock model from asking the app's `credentialProvider`, within any run that sends nothing. */
export function skipCredentialProvider(model: unknown): void {
  const settings =
    needsNoCredentials() && /bedrock/.test(String(at(model, 'provider'))) && bedrockSettingsOf(model as Model);
  if (!settings) return;
  const placeholders = { accessKeyId: `${PREFIX}AWS_ACCESS_KEY_ID`, secretAccessKey: `${PREFIX}AWS_SECRET_ACCESS_KEY` };
  intercept(settings, 'credentialProvider', (proceed, args) =>
    needsNoCredentials() ? placeholders : proceed(...args),
  );
}

/** What the app gave `createAmazonBedrock`, which only the provider's closures hold. */
function bedrockSettingsOf(model: Model): object | undefined {
  const config = at(hasMiddleware(model) ? modelBehind(model) : model, 'config');
  const getter = [at(config, 'baseUrl'), at(config, 'headers')].find((value) => typeof value === 'function');
  return [getter && closureOf(getter).options].find(isObject);
}

export function hasMiddleware(model: Model): boolean {
  return typeof model.doGenerate === 'function' && isWrapper(model.doGenerate);
}

/** The model below all of a model's middleware, or `undefined` if it is out of reach. */
export function modelBehind(wrapped: Model): Model | undefined {
  const inner = Object.values(closureOf(originalOf(wrapped.doGenerate))).find(isModel);
  return inner && (hasMiddleware(inner) || isAdapter(inner)) ? modelBehind(inner) : inner;
}

function isModel(value: unknown): value is Model {
  return isObject(value) && typeof value.doGenerate === 'function';
}

/** The SDK adapts a model of an older specification with a proxy, which makes its methods anew each time. */
function isAdapter(model: Model): boolean {
  const first = model.doGenerate;
  return model.doGenerate !== first;
}
