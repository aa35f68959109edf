import { afterAll, afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { followTests, setUpProcess } from '../../src/http/set-up.ts';
import { collectInJest } from '../../src/report/jest-collect.ts';
import { registered } from '../../src/scenarios/runner.ts';
import * as matchers from '../all.ts';
import { serializer } from '../serializer.ts';
import type { AgentMatchers } from '../types.ts';

declare module 'expect' {
  interface Matchers<R extends void | Promise<void>> extends AgentMatchers {}
}

expect.extend(matchers);
expect.addSnapshotSerializer(serializer);
registered.runner = { describe, test };
collectInJest({ expect, beforeEach, afterEach, afterAll });
setUpProcess(expect.getState().testPath);
followTests({ beforeEach, afterEach, afterAll });
