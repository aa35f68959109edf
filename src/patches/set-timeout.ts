// Patches the global `setTimeout`, from a scripted or replayed failure until its run ends. LangChain and @google/genai
// retry with p-retry, which waits at least a second whatever the response says. Replacing that loop would leave the
// app's real retry rules untested.
import { type Scope, scopes } from '../session/scope.ts';
import { type Interceptor, intercept, release } from '../support/intercept.ts';
import { callersOf } from './stack-trace.ts';

/** Where clients wait between attempts. They set other timers after a failure too, such as one for reading its body. */
const RETRY_MODULE = /node_modules.*[\\/]((p-|middleware-|util-)?retry|internal[\\/]utils[\\/]sleep)[\\/.]/;

/** The scopes in which a request has failed, with how many retries may follow there. */
const awaitingRetry = new Map<object, number>();

/** Cuts short the wait before a client retries, after a failure that no provider sent. */
export function skipBackoff(scope: Scope): void {
  const key = keyOf(scope);
  if (!awaitingRetry.has(key))
    scope.session.onSeal('release', () => {
      awaitingRetry.delete(key);
      if (awaitingRetry.size === 0) release(globalThis, 'setTimeout');
    });
  awaitingRetry.set(key, (awaitingRetry.get(key) ?? 0) + 1);
  intercept(globalThis, 'setTimeout', shorten);
}

const shorten: Interceptor = (proceed, [callback, delay, ...rest]) => {
  const here = scopes.getStore();
  const count = (here && awaitingRetry.get(keyOf(here))) || 0;
  if (!here || count === 0) return proceed(callback, delay, ...rest);
  // The first frame is our proxy.
  if (!RETRY_MODULE.test(callersOf(shorten, 2)[1]?.getFileName() ?? '')) return proceed(callback, delay, ...rest);
  awaitingRetry.set(keyOf(here), count - 1);
  return proceed(callback, 1, ...rest);
};

function keyOf({ modelCall, call, session }: Scope): object {
  return modelCall ?? call ?? session;
}
