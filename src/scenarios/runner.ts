import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';

export interface Runner {
  describe(name: string, body: () => void): unknown;
  test(name: string, body: () => Promise<void>, timeoutMs?: number): unknown;
}

/** Our set-up entries put their runner here, since tests must be declared before an import could finish. */
export const registered: { runner?: Runner } = shared('runner', () => ({}));

export function currentRunner(): Runner {
  const { __vitest_index__: vitest } = globalThis as { __vitest_index__?: Runner };
  const runner =
    registered.runner ??
    vitest ??
    ('describe' in globalThis && 'test' in globalThis ? (globalThis as unknown as Runner) : undefined);
  if (runner) return runner;
  throw new UsageError(
    'describeScenarios() found neither Vitest nor Jest. Without a runner, use loadScenarios() and runScenario().',
  );
}
