import { mergeConfig } from 'vitest/config';
import { extractDocs } from './test/docs/extract.mjs';
import { base, MASTRA_TESTS } from './test/support/vitest-base.ts';

extractDocs('.docs');

export default mergeConfig(base, {
  test: {
    maxWorkers: '100%',
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/package/**', 'test/drift/**', '**/node_modules/**', '**/.stryker-tmp/**', ...MASTRA_TESTS],
        },
      },
      { extends: true, test: { name: 'examples', include: ['examples/test/*.test.ts'], exclude: MASTRA_TESTS } },
      { extends: true, test: { name: 'docs', include: ['.docs/**/*.test.ts'] } },
    ],
  },
});
