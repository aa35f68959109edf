import { afterAll, afterEach, beforeEach, describe, expect, test } from 'vitest';
import { followTests, setUpProcess } from '../../src/http/set-up.ts';
import { collectInVitest } from '../../src/report/vitest-collect.ts';
import { registered } from '../../src/scenarios/runner.ts';
import * as matchers from '../all.ts';
import { serializer } from '../serializer.ts';
import type { AgentMatchers } from '../types.ts';

declare module 'vitest' {
  interface Matchers extends AgentMatchers {}
}

expect.extend(matchers);
expect.addSnapshotSerializer(serializer);
registered.runner = { describe, test };
collectInVitest();
setUpProcess(expect.getState().testPath);
followTests({ beforeEach, afterEach, afterAll });
