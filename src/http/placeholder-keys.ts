import type { ModelRequest } from '../session/replayer.ts';
import { scopes } from '../session/scope.ts';
import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';

export const PREFIX = 'placeholder-for-';
/** The AI SDK's providers read a key with this function only where they cannot do without it. */
const NEEDS_KEY = /\bloadApiKey\b/;
/** Other clients may sign in another way. Each of these keys is supplied unless a variable beside it says that they do. */
const OPTIONAL_KEYS: Record<string, string[]> = {
  AI_GATEWAY_API_KEY: ['VERCEL_OIDC_TOKEN'],
  OPENAI_API_KEY: ['AZURE_OPENAI_API_KEY'],
  ANTHROPIC_API_KEY: ['ANTHROPIC_AUTH_TOKEN'],
  GEMINI_API_KEY: ['GOOGLE_API_KEY', 'GOOGLE_CLOUD_PROJECT'],
  GROQ_API_KEY: [],
};

const hooked = shared('placeholder-keys', () => new WeakSet<object>());

/**
 * Gives a provider's client a placeholder for a key that is not set, within a run that answers its requests. A variable
 * that is not set is looked up on the prototype of `process.env`, so nothing is added that the app or a child could list.
 */
export function supplyPlaceholderKeys(): void {
  if (hooked.has(process.env)) return;
  hooked.add(process.env);
  const get = (base: object, name: string | symbol, env: object): unknown =>
    typeof name === 'string' && name.endsWith('_KEY') && wantsPlaceholder(name, get)
      ? PREFIX + name
      : Reflect.get(base, name, env);
  Object.setPrototypeOf(process.env, new Proxy(Object.getPrototypeOf(process.env) ?? {}, { get }));
}

function wantsPlaceholder(name: string, trap: (...args: never[]) => unknown): boolean {
  const { replies, replayer } = scopes.getStore()?.session ?? {};
  if (!replies && !replayer) return false;
  const trace = { stack: '' };
  Error.captureStackTrace(trace, trap);
  // The app's own code must see the variable as it is, since it may branch on that.
  const reader = trace.stack.split('\n')[1] ?? '';
  if (NEEDS_KEY.test(reader)) return true;
  const mayGoOut = replayer?.mayRecord && name !== 'AI_GATEWAY_API_KEY';
  return (
    !mayGoOut &&
    reader.includes('node_modules') &&
    OPTIONAL_KEYS[name]?.every((other) => !Object.hasOwn(process.env, other)) === true
  );
}

/** Throws if a request that is about to go out has a placeholder for its key. */
export function refusePlaceholderKey({ url, headers }: ModelRequest): void {
  const [, name] = new RegExp(`${PREFIX}(\\w+)`).exec(`${url.search} ${[...new Headers(headers).values()]}`) ?? [];
  if (name)
    throw new UsageError(`A model request to ${url.pathname} was not sent, since its client has no key. Set ${name}.`);
}
