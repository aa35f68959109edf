import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';

export interface Runner {
  describe(name: string, body: () => void): unknown;
  test(name: string, body: () => Promise<void>, timeoutMs?: number): unknown;
}

/** Our set-up entries put their runner here, since tests must be declared before an import could finish. */
export const registered: { runner?: Runner } = shared('runner', () => ({}));

export function currentRunner(): Runner {
  const globals = globalThis as Partial<Runner> & { __vitest_index__?: Runner };
  const ofGlobals = globals.describe && globals.test && (globals as Runner);
  const runner = registered.runner ?? globals.__vitest_index__ ?? ofGlobals;
  if (runner) return runner;
  throw new UsageError(
    'describeScenarios() found neither Vitest nor Jest. Without a runner, use loadScenarios() and runScenario().',
  );
}
