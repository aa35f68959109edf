import { expect } from 'vitest';
import * as matchers from '../index.ts';
import { serializer } from '../serializer.ts';
import type { AgentMatchers } from '../types.ts';

declare module 'vitest' {
  interface Matchers extends AgentMatchers {}
}

expect.extend(matchers);
expect.addSnapshotSerializer(serializer);
