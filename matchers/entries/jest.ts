import { followTests, setUpProcess } from '../../src/http/set-up.ts';
import { collectInJest, type JestGlobals } from '../../src/report/jest-collect.ts';
import * as matchers from '../all.ts';
import { serializer } from '../serializer.ts';
import type { AgentMatchers } from '../types.ts';

declare global {
  namespace jest {
    interface Matchers<R> extends AgentMatchers {}
  }
}

const globals = globalThis as unknown as JestGlobals;
const { expect } = globals;
if (!expect) {
  throw new Error(
    "agent-matchers/jest found no global `expect`. List it under `setupFilesAfterEnv`, not `setupFiles`. With `injectGlobals: false`, use 'agent-matchers/jest-globals'.",
  );
}
expect.extend(matchers);
expect.addSnapshotSerializer(serializer);
collectInJest(globals);
setUpProcess(expect.getState().testPath);
followTests(globals);
