import { expect } from '@jest/globals';
import * as matchers from '../index.ts';
import { serializer } from '../serializer.ts';
import type { AgentMatchers } from '../types.ts';

declare module 'expect' {
  interface Matchers<R extends void | Promise<void>> extends AgentMatchers {}
}

expect.extend(matchers);
expect.addSnapshotSerializer(serializer);
