import { relative } from 'node:path';
import { type Frame, failureOf, framesIn, withoutRepeats } from './failure.ts';
import type { Failure, TestStatus } from './model.ts';
import { OUTSIDE_TESTS, type TestRuns } from './options.ts';
import { type Collected, sortCollected, VITEST_KEY } from './records.ts';

export interface TaskError {
  message?: string;
  diff?: string;
  stack?: string;
  /** The stack, after Vitest has applied its source maps. */
  stacks?: Frame[];
  VITEST_TEST_PATH?: string;
}

export interface Task {
  name: string;
  type: string;
  projectName?: string;
  /** For `test.fails`. */
  fails?: boolean;
  meta?: { [VITEST_KEY]?: Collected[] };
  result?: { state: string; retryCount?: number; errors?: TaskError[] };
  tasks?: Task[];
}

/** A file's tests, and an entry for the file or a suite where that has runs or errors of its own. */
export function testsOfFile(task: Task, root: string): TestRuns[] {
  const file = task.projectName ? `${task.name} (${task.projectName})` : task.name;
  const walk = (own: Task, names: string[]): TestRuns[] => {
    const collected = sortCollected(own.meta?.[VITEST_KEY] ?? []);
    const failures = failuresOf(own.result?.errors ?? [], root);
    if (own.type === 'test') return [{ file, name: names.join(' > '), status: statusOf(own), failures, ...collected }];
    const children = (own.tasks ?? []).flatMap((child) => walk(child, [...names, child.name]));
    if (collected.runs.length + failures.length === 0) return children;
    const status = failures.length > 0 ? statusOfErrors(own) : 'passed';
    return [
      { file, name: [...names, OUTSIDE_TESTS].join(' > '), status, isOutside: true, failures, ...collected },
      ...children,
    ];
  };
  return walk(task, []);
}

/** Such errors fail the suite, although each of its tests may have passed. */
export function unhandledErrorsAsTests(errors: TaskError[], root: string): TestRuns[] {
  return errors.map((error) => ({
    file: error.VITEST_TEST_PATH ? relative(root, error.VITEST_TEST_PATH) : '',
    name: '(unhandled error)',
    status: 'failed',
    isOutside: true,
    failures: failuresOf([error], root),
    runs: [],
  }));
}

function statusOf(task: Task): TestStatus {
  const { state, retryCount = 0 } = task.result ?? {};
  if (state === 'fail') return statusOfErrors(task);
  if (state !== 'pass') return 'skipped';
  return retryCount > 0 && !task.fails ? 'flaky' : 'passed';
}

function statusOfErrors({ result }: Task): TestStatus {
  return /^(Test|Hook) timed out in \d+ms/.test(String(result?.errors?.at(-1)?.message)) ? 'timed out' : 'failed';
}

function failuresOf(errors: TaskError[], root: string): Failure[] {
  return withoutRepeats(
    errors.map((error) => {
      const { message = JSON.stringify(error), diff, stacks, stack = '' } = error;
      return failureOf(
        String(message),
        typeof diff === 'string' ? diff : undefined,
        stacks ?? framesIn(String(stack)),
        root,
      );
    }),
  );
}
