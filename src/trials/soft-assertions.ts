import { AsyncLocalStorage } from 'node:async_hooks';
import { intercept } from '../support/intercept.ts';
import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';

/** What Vitest writes a failed `expect.soft` to, in place of throwing. Its errors are plain copies. */
interface TestResult {
  errors?: { name?: string; message?: string; stack?: string }[];
}

interface Assertion {
  __flags?: { 'vitest-test'?: object };
}

interface VitestExpect {
  (value: unknown): object;
  soft?: unknown;
  getState(): { assertionCalls: number };
  setState(state: { assertionCalls: number }): void;
}

/** `result` is gone once the trial has ended, so that an assertion that nobody awaited still fails the test. */
const current = shared('soft-assertions', () => new AsyncLocalStorage<{ result?: TestResult }>());

/** Runs a trial, and throws its first failed `expect.soft`, which then does not fail the test around the batch. */
export async function withSoftAssertions(trial: () => unknown): Promise<unknown> {
  const result: TestResult = {};
  const store: { result?: TestResult } = { result };
  const [outcome] = await Promise.allSettled([current.run(store, async () => trial())]);
  delete store.result;
  const errors = (result.errors ?? []).map(({ name = 'Error', message = '', stack }) =>
    Object.assign(name === 'UsageError' ? new UsageError(message) : new Error(message), { name, stack }),
  );
  const misuse = errors.find((error) => error instanceof UsageError);
  if (outcome.status === 'rejected') throw misuse ?? outcome.reason;
  if (errors.length > 0) throw misuse ?? errors[0];
  return outcome.value;
}

/** Makes each `expect.soft` within a trial report to that trial. Only Vitest has soft assertions. */
export function interceptSoftAssertions(): void {
  const expect = Reflect.get(globalThis, Symbol.for('expect-global')) as VitestExpect | undefined;
  if (!expect?.soft) return;
  const { assertionCalls } = expect.getState();
  const prototype: object = Object.getPrototypeOf(expect(undefined));
  expect.setState({ assertionCalls });
  // `expect.soft` marks its assertion through this method.
  intercept<Assertion>(prototype, 'withContext', (proceed, args, { __flags: flags }) => {
    const store = current.getStore();
    const test = flags?.['vitest-test'];
    if (!store || !test || !args[0]?.soft) return proceed(...args);
    const standIn = new Proxy(test, {
      get: (_test, key) => (key === 'result' && store.result) || Reflect.get(test, key),
    });
    return proceed({ ...args[0], 'vitest-test': standIn });
  });
}
