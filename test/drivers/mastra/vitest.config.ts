import { mergeConfig } from 'vitest/config';
import { base, MASTRA_TESTS } from '../../support/vitest-base.ts';

// Mastra takes seconds to import, so the files of one worker share it.
export default mergeConfig(base, { test: { include: MASTRA_TESTS, isolate: false } });
