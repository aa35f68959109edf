import { availableParallelism } from 'node:os';
import { mergeConfig } from 'vitest/config';
import { extractDocs } from './test/docs/extract.mjs';
import { sharingGroups } from './test/support/shared-processes.ts';
import { base, MASTRA_TESTS } from './test/support/vitest-base.ts';

extractDocs('.docs');

/** `npm test` leaves these to `npm run test:generated`, since their seeded cases take a third of the time. */
const GENERATED = ['test/witness/**', 'test/properties/**', 'test/explore/apps.test.ts'];

// Without the cache, each project would transform the source again.
const project = (test) => mergeConfig(base, { test: { experimental: { fsModuleCache: true }, ...test } });

export default ({ mode }) => {
  const skipped = mode === 'quick' ? GENERATED : [];
  const groups = sharingGroups(skipped);
  return {
    test: {
      // Many tests wait for a timer, so one more worker keeps the cores busy. The projects do not inherit this setting,
      // since `--maxWorkers` would then have no effect on them.
      maxWorkers: availableParallelism() + 1,
      projects: [
        project({
          name: 'fresh',
          include: ['test/**/*.test.ts', 'examples/test/*.test.ts', '.docs/**/*.test.ts'],
          exclude: [
            'test/package/**',
            'test/drift/**',
            'test/claude/**',
            'test/versions/suites/**',
            '**/node_modules/**',
            '**/.stryker-tmp/**',
            ...MASTRA_TESTS,
            ...skipped,
            ...groups.flatMap(([, files]) => files),
          ],
        }),
        ...groups.map(([name, include]) => project({ name, include, isolate: false })),
      ],
    },
  };
};
