import * as vitest from 'vitest';
import { collectRuns } from './collect.ts';
import { type Collected, inRetry, type TaskMeta, VITEST_FOLDER, VITEST_KEY } from './records.ts';
import { followVitestTests } from './vitest-tests.ts';
import { applySettings } from './worker-settings.ts';

/** Puts each run in the `meta` of its test, which Vitest carries to reporters and into a shard's blob. */
export function collectInVitest(): void {
  const tests = followVitestTests();
  const inject = vitest.inject as (key: string) => string | undefined;
  const settings = inject(VITEST_KEY);
  if (!settings) return;
  applySettings(settings);
  const outsideTests: Collected[] = [];
  const { endTest, endFile } = collectRuns(
    () => {
      const test = tests.current();
      const meta = test?.meta as TaskMeta | undefined;
      const retry = test?.result?.retryCount;
      if (meta) meta[VITEST_KEY] ??= [];
      return (record) => (meta?.[VITEST_KEY] ?? outsideTests).push(inRetry(record, retry));
    },
    tests.current,
    inject(VITEST_FOLDER),
  );
  tests.onStartOfFile = (file) => Object.assign(file.meta, { [VITEST_KEY]: outsideTests });
  tests.onEnd = endTest;
  vitest.afterAll(endFile);
}
