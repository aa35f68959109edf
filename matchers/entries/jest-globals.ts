import { afterAll, afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { guardChildren } from '../../src/http/children.ts';
import { interceptFetch } from '../../src/http/intercept-fetch.ts';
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
// Now, since some clients keep the `fetch` that they are built with, and CommonJS modules keep `Worker`.
interceptFetch();
guardChildren();
