import { AsyncLocalStorage } from 'node:async_hooks';
import * as vitest from 'vitest';
import { collectRuns } from './collect.ts';
import { type Collected, inRetry, type TaskMeta, VITEST_KEY } from './records.ts';
import { applySettings } from './worker-settings.ts';

type Task = vitest.RunnerTask & { meta: TaskMeta };
type Body = () => Promise<void>;

/** Puts each run in the `meta` of its test, which Vitest carries to reporters and into a shard's blob. */
export function collectInVitest(): void {
  const settings = (vitest.inject as (key: string) => string | undefined)(VITEST_KEY);
  if (!settings) return;
  applySettings(settings);
  // Under `test.concurrent`, Vitest's own idea of the current test is wrong.
  const tests = new AsyncLocalStorage<Task>();
  const outsideTests: Collected[] = [];
  /** Before 4.1 only: the test whose hooks are running, unless it is concurrent. */
  let soleTest: Task | undefined;
  const currentTest = (): Task | undefined => tests.getStore() ?? soleTest;
  const { endTest, endFile } = collectRuns(() => {
    const { meta, result } = currentTest() ?? {};
    const retry = result?.retryCount;
    if (meta) meta[VITEST_KEY] ??= [];
    return (record) => (meta?.[VITEST_KEY] ?? outsideTests).push(inRetry(record, retry));
  }, currentTest);
  const enterFile = (file: object): void => {
    (file as Task).meta[VITEST_KEY] = outsideTests;
  };
  vitest.afterAll(endFile);

  if ('aroundEach' in vitest) {
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads this pattern to learn which fixtures a hook needs.
    vitest.beforeAll(({}, file) => enterFile(file));
    vitest.aroundEach((runTest, { task }) => tests.run(task as Task, runTest).finally(() => endTest(task)));
    return;
  }
  const { beforeAll, beforeEach } = vitest as typeof import('vitest');
  beforeAll(enterFile);
  // Before 4.1 a hook cannot wrap its test, but it can replace the test's function.
  beforeEach(async ({ task, onTestFinished }) => {
    soleTest = task.concurrent ? undefined : (task as Task);
    onTestFinished(() => {
      soleTest = undefined;
      endTest(task);
    });
    // Vitest 5 lacks this entry, and Vite refuses a file that names it. The bundler would inline a constant.
    const suite = ['vitest', 'suite'].join('/');
    const { getFn, setFn }: { getFn(task: object): Body; setFn(task: object, body: Body): void } = await import(
      /* @vite-ignore */ suite
    );
    const body = getFn(task);
    setFn(task, () => tests.run(task as Task, body));
  });
}
