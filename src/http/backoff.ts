import { type ModelCallScope, scopes } from '../session/scope.ts';
import { intercept, release } from '../support/intercept.ts';

const awaitingRetry = new Set<ModelCallScope>();

/**
 * Cuts short the next timer that a model sets, after a failure that no provider sent. Only the global `setTimeout` can
 * do that: LangChain retries with a private copy of p-retry, which takes no option for its delay and waits at least a
 * second whatever the response says. Replacing that loop would leave the app's real retry rules untested.
 */
export function skipBackoff(modelCall: ModelCallScope): void {
  const forget = (): void => {
    awaitingRetry.delete(modelCall);
    if (awaitingRetry.size === 0) release(globalThis, 'setTimeout');
  };
  awaitingRetry.add(modelCall);
  modelCall.step.branch.session.beforeSeal.push(forget);
  intercept(globalThis, 'setTimeout', (proceed, [callback, delay, ...rest]) => {
    const here = scopes.getStore()?.modelCall;
    return proceed(callback, here && awaitingRetry.delete(here) ? 1 : delay, ...rest);
  });
}
