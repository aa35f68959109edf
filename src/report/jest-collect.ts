import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOf } from '../trace/digest.ts';
import { collectRuns } from './collect.ts';
import { jestPosition } from './jest-state.ts';
import { followJestTests, type JestGlobals } from './jest-tests.ts';
import { type Collected, inRetry, JEST_PROJECT, JEST_SETTINGS, JEST_VARIABLE } from './records.ts';
import { applySettings } from './worker-settings.ts';

export type { JestGlobals };

/** One line of a sidecar file. */
export interface SidecarLine {
  /** The full name. Absent outside any test. */
  test?: string;
  /** The test's index in its file's results. Absent where Jest does not tell which test of that name is running. */
  position?: number;
  record: Collected;
}

export function sidecarOf(folder: string, project: unknown, testPath: string): string {
  return join(folder, `${digestOf(JSON.stringify([project, testPath]))}.jsonl`);
}

/** Jest carries nothing of a test's own to reporters, so each test file gets a file beside the run. */
export function collectInJest(globals: JestGlobals): void {
  const { expect, afterAll } = globals;
  const tests = followJestTests(globals);
  const { [JEST_VARIABLE]: folder, [JEST_SETTINGS]: settings } = process.env;
  if (!folder || !settings) return;
  applySettings(settings);
  const sidecar = sidecarOf(folder, Reflect.get(globalThis, JEST_PROJECT), expect.getState().testPath ?? '');
  const append = (text: string): void => {
    try {
      appendFileSync(sidecar, text);
    } catch {
      // A run that outlasts the whole suite finds the folder gone, and no test may fail for the report's sake.
    }
  };
  // An empty file tells the reporter that the set-up file has loaded.
  append('');
  const { endTest, endFile } = collectRuns(
    () => {
      const test = tests.current();
      const { position, retry } =
        test === undefined ? {} : jestPosition(test, expect.getState().currentTestIdentity?.());
      return (record) => append(`${JSON.stringify({ test, position, record: inRetry(record, retry) })}\n`);
    },
    tests.current,
    folder,
  );
  tests.onEnd = endTest;
  afterAll(endFile);
}
