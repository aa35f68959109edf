import { mergeConfig } from 'vitest/config';
import { extractDocs } from './test/docs/extract.mjs';
import { sharingGroups } from './test/support/shared-processes.ts';
import { base, MASTRA_TESTS } from './test/support/vitest-base.ts';

extractDocs('.docs');
const groups = sharingGroups();

// Without the cache, each project would transform the source again.
const project = (test) => mergeConfig(base, { test: { experimental: { fsModuleCache: true }, ...test } });

export default {
  test: {
    // The projects do not inherit this, since `--maxWorkers` would then have no effect on them.
    maxWorkers: '100%',
    projects: [
      project({
        name: 'fresh',
        include: ['test/**/*.test.ts'],
        exclude: [
          'test/package/**',
          'test/drift/**',
          '**/node_modules/**',
          '**/.stryker-tmp/**',
          ...MASTRA_TESTS,
          ...Object.values(groups).flat(),
        ],
      }),
      ...Object.entries(groups).map(([name, include]) => project({ name, include, isolate: false })),
      project({ name: 'examples', include: ['examples/test/*.test.ts'], exclude: MASTRA_TESTS }),
      project({ name: 'docs', include: ['.docs/**/*.test.ts'] }),
    ],
  },
};
