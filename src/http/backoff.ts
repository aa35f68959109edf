import { type Asking, scopes } from '../session/scope.ts';
import { intercept, release } from '../support/intercept.ts';

const awaitingRetry = new Set<Asking>();

/**
 * Cuts short the next timer that a model sets, after a failure that no provider sent. Only the global `setTimeout` can
 * do that: LangChain retries with a private copy of p-retry, which takes no option for its delay and waits at least a
 * second whatever the response says. Replacing that loop would leave the app's real retry rules untested.
 */
export function skipBackoff(asking: Asking): void {
  const forget = (): void => {
    awaitingRetry.delete(asking);
    if (awaitingRetry.size === 0) release(globalThis, 'setTimeout');
  };
  awaitingRetry.add(asking);
  asking.step.branch.session.beforeSeal.push(forget);
  intercept(globalThis, 'setTimeout', (proceed, [callback, delay, ...rest]) => {
    const here = scopes.getStore()?.asking;
    return proceed(callback, here && awaitingRetry.delete(here) ? 1 : delay, ...rest);
  });
}
