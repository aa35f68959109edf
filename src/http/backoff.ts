import { type Asking, scopes } from '../session/scope.ts';
import { intercept, release } from '../support/intercept.ts';

const awaitingRetry = new Set<Asking>();

/**
 * LangChain waits a second or more before a retry, whatever the response says. So after a failure that no provider
 * sent, the next timer that the model sets is cut short.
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
