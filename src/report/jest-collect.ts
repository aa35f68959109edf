import { createHash } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { collectRuns, JEST_VARIABLE, type RunRecord } from './collect.ts';

export interface JestHooks {
  expect: {
    getState(): { testPath?: string; currentTestName?: string; currentConcurrentTestName?(): string | undefined };
  };
  beforeEach(hook: () => void): void;
  afterEach(hook: () => void): void;
}

/** One line of a sidecar file. `test` is the full name, and is absent for a run outside any test. */
export type SidecarLine = RunRecord & { test?: string };

export function sidecarOf(folder: string, testPath: string): string {
  return join(folder, `${createHash('sha256').update(testPath).digest('hex')}.jsonl`);
}

/** Jest carries nothing of a test's own to reporters, so each test file gets a file beside the run. */
export function collectInJest({ expect, beforeEach, afterEach }: JestHooks): void {
  const folder = process.env[JEST_VARIABLE];
  if (!folder) return;
  // Jest keeps the last test's name after it has ended.
  let running = 0;
  beforeEach(() => void running++);
  afterEach(() => void running--);
  collectRuns(() => {
    const { testPath = '', currentTestName, currentConcurrentTestName } = expect.getState();
    const test = currentConcurrentTestName?.() ?? (running > 0 ? currentTestName : undefined);
    return (record) => appendFileSync(sidecarOf(folder, testPath), `${JSON.stringify({ test, ...record })}\n`);
  });
}
