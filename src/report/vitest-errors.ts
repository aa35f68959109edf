import type { RunnerTask } from 'vitest';
import type { TestModule, Vitest } from 'vitest/node';
import type { Redaction } from '../trace/masking.ts';
import { type Fields, isObject } from '../trace/values.ts';
import { secretsOfAll } from './opened-run.ts';
import { sortCollected, type TaskMeta, VITEST_KEY } from './records.ts';
import { decryptSecrets } from './worker-settings.ts';

const tasksIn = (task: RunnerTask): RunnerTask[] => [task, ...('tasks' in task ? task.tasks.flatMap(tasksIn) : [])];

/**
 * Masks the errors of a file that has made runs, and the unhandled ones so far, where Vitest keeps them. A shard's blob holds
 * those errors, and the reporter that merges it does not know the secrets.
 */
export function maskErrors({ state }: Vitest, { moduleId }: TestModule, redact: Redaction): void {
  const tasks = state.getFiles([moduleId]).flatMap(tasksIn);
  const errors = new Set([...tasks.flatMap(({ result }) => result?.errors ?? []), ...state.getUnhandledErrors()]);
  const { runs } = sortCollected(tasks.flatMap(({ meta }) => (meta as TaskMeta | undefined)?.[VITEST_KEY] ?? []));
  if (errors.size === 0 || runs.length === 0) return;
  const secrets = secretsOfAll(
    runs.map((run) => ({ secrets: decryptSecrets(run.secrets) })),
    redact,
  );
  for (const holder of errors)
    for (const [key, value] of Object.entries(holder ?? {})) {
      if (isObject(value)) errors.add(value);
      else if (typeof value === 'string') (holder as Fields)[key] = secrets.maskMessage(value);
    }
}
