import { relative, sep } from 'node:path';
import { trackTests } from '../support/current-test.ts';
import { jestProject } from './jest-state.ts';

export type JestGlobals = Pick<typeof import('@jest/globals'), 'expect' | 'beforeEach' | 'afterEach' | 'afterAll'>;

export interface JestTests {
  /** The full name. */
  current(): string | undefined;
  onEnd?(test: string | undefined): void;
}

/** Follows which test is running, for cassettes and the reporter. */
export function followJestTests({ expect, beforeEach, afterEach }: JestGlobals): JestTests {
  // Jest keeps the last test's name after it has ended.
  let running = 0;
  const currentTest = (): string | undefined => {
    const { currentTestName, currentConcurrentTestName } = expect.getState();
    return currentConcurrentTestName?.() ?? (running > 0 ? currentTestName : undefined);
  };
  const file = relative('', expect.getState().testPath ?? '').replaceAll(sep, '/');
  trackTests(
    () => ({ file, name: currentTest(), project: jestProject() }),
    () => expect.getState().currentConcurrentTestName?.() !== undefined,
  );
  const tests: JestTests = { current: currentTest };
  beforeEach(() => {
    running++;
  });
  afterEach(() => {
    tests.onEnd?.(currentTest());
    // After a failed `beforeAll`, Jest skips `beforeEach` and still calls this.
    running = Math.max(running - 1, 0);
  });
  return tests;
}
