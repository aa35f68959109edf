interface Task {
  tasks?: Task[];
  result?: { state: string; retryCount?: number; repeatCount?: number };
  context?: { signal?: AbortSignal };
}

/**
 * Gives a function that tells whether Vitest's current test has ended or timed out. Under `test.concurrent` Vitest cannot
 * say which test is calling, so it waits for all that are running now.
 */
export function watchTestEnd(): () => boolean {
  const { current } = (Reflect.get(globalThis, '__vitest_worker__') ?? {}) as { current?: { file?: Task } };
  const attemptOf = ({ result }: Task): string =>
    `${result?.state} ${result?.retryCount ?? 0} ${result?.repeatCount ?? 0}`;
  const running = testsIn(current?.file ?? {})
    .filter(({ result }) => result?.state === 'run')
    .map((test) => ({ test, attempt: attemptOf(test), wasAborted: test.context?.signal?.aborted }));
  return () =>
    running.length > 0 &&
    running.every(
      ({ test, attempt, wasAborted }) => attemptOf(test) !== attempt || test.context?.signal?.aborted !== wasAborted,
    );
}

function testsIn(task: Task): Task[] {
  return task.tasks?.flatMap(testsIn) ?? [task];
}
