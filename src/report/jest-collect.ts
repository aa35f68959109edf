import { createHash } from 'node:crypto';
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { collectRuns } from './collect.ts';
import { followJestTests, type JestGlobals } from './jest-tests.ts';
import { type Collected, JEST_SETTINGS, JEST_VARIABLE } from './records.ts';
import { applySettings } from './worker-settings.ts';

export type { JestGlobals };

/** One line of a sidecar file. */
export interface SidecarLine {
  /** The full name. Absent outside any test. */
  test?: string;
  /** How many tests of that name had started before this one, retries included. */
  earlierStarts: number;
  record: Collected;
}

export function sidecarOf(folder: string, testPath: string): string {
  return join(folder, `${createHash('sha256').update(testPath).digest('hex')}.jsonl`);
}

/** Jest carries nothing of a test's own to reporters, so each test file gets a file beside the run. */
export function collectInJest(globals: JestGlobals): void {
  const { expect, beforeEach, afterAll } = globals;
  const tests = followJestTests(globals);
  const { [JEST_VARIABLE]: folder, [JEST_SETTINGS]: settings } = process.env;
  if (!folder || !settings) return;
  applySettings(settings);
  const currentTest = tests.current;
  const starts = new Map<string | undefined, number>();
  const { endTest, endFile } = collectRuns(() => {
    const [sidecar, test] = [sidecarOf(folder, expect.getState().testPath ?? ''), currentTest()];
    const earlierStarts = (starts.get(test) ?? 1) - 1;
    return (record) => {
      // A run that outlasts the whole suite finds the folder gone.
      if (existsSync(folder)) appendFileSync(sidecar, `${JSON.stringify({ test, earlierStarts, record })}\n`);
    };
  }, currentTest);
  beforeEach(() => {
    starts.set(currentTest(), (starts.get(currentTest()) ?? 0) + 1);
  });
  tests.onEnd = endTest;
  afterAll(endFile);
}
