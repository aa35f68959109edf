import { watchAiSdk } from '../patches/object-prototype.ts';
import { countRunningTests } from '../script/traced-tools.ts';
import { checkLateWork, watchLateWork } from '../session/late-work.ts';
import { lingeringRuns } from '../session/session.ts';
import { app } from '../support/locate.ts';
import { guardChildren, reportLateChildren } from './children.ts';
import { interceptFetch } from './intercept-fetch.ts';
import { stopRefusingServer } from './refusing-server.ts';

/**
 * Installs the patches that must come before the app's imports: some clients keep the `fetch` that they are built with,
 * CommonJS modules keep `Worker`, and the AI SDK shows itself best as it loads. Each runner's set-up entry calls this.
 */
export function setUpProcess(testFile?: string): void {
  app.testFile = testFile ?? app.testFile;
  interceptFetch();
  guardChildren();
  watchAiSdk();
}

type Hook = (check: () => void) => unknown;

/** Follows a runner's tests, so that a model call after its run fails the test or else the file. */
export function followTests({
  beforeEach,
  afterEach,
  afterAll,
}: Record<'beforeEach' | 'afterEach' | 'afterAll', Hook>): void {
  beforeEach(() => void countRunningTests(1));
  watchLateWork(true);
  afterEach(() => {
    if (countRunningTests(-1) === 0) lingeringRuns.clear();
    reportLateChildren();
    checkLateWork();
  });
  // Jest runs the file's own `afterAll` hooks after this one.
  afterAll(() => {
    stopRefusingServer();
    reportLateChildren();
    watchLateWork(false);
    checkLateWork();
  });
}
