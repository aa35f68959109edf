import { AsyncLocalStorage } from 'node:async_hooks';
import * as vitest from 'vitest';
import { collectRuns, type RunRecord, VITEST_KEY } from './collect.ts';

interface Task {
  meta: { [VITEST_KEY]?: RunRecord[] };
  file: Task;
}
type Body = () => Promise<void>;

/** Puts each run in the `meta` of its test, which Vitest carries to reporters and into a shard's blob. */
export function collectInVitest(): void {
  if (!(vitest.inject as (key: string) => unknown)(VITEST_KEY)) return;
  // Under `test.concurrent`, Vitest's own idea of the current test is wrong.
  const tests = new AsyncLocalStorage<Task>();
  const outsideTests: RunRecord[] = [];
  collectRuns(() => {
    const meta = tests.getStore()?.meta;
    if (meta) meta[VITEST_KEY] ??= [];
    return (record) => (meta?.[VITEST_KEY] ?? outsideTests).push(record);
  });

  const enter = (task: Task, body: Body): Promise<void> => {
    task.file.meta[VITEST_KEY] = outsideTests;
    return tests.run(task, body);
  };
  if ('aroundEach' in vitest) {
    vitest.aroundEach((runTest, { task }) => enter(task as Task, runTest));
    return;
  }
  // Before 4.1 a hook cannot wrap its test, but it can replace the test's function.
  (vitest as typeof import('vitest')).beforeEach(async ({ task }) => {
    const suite = 'vitest/suite';
    const { getFn, setFn }: { getFn(task: object): Body; setFn(task: object, body: Body): void } = await import(
      /* @vite-ignore */ suite
    );
    const body = getFn(task);
    setFn(task, () => enter(task as Task, body));
  });
}
