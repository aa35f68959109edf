import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import build from './tsdown.config.ts';

const path = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
const { name } = JSON.parse(readFileSync(path('package.json'), 'utf8'));

// Tests and examples import the package by name, as an app would, and get its source.
const alias = Object.entries((build as { entry: Record<string, string> }).entry).map(([entry, source]) => ({
  find: new RegExp(entry === 'index' ? `^${name}$` : `^${name}/${entry}$`),
  replacement: path(source),
}));

export default defineConfig({
  resolve: { alias },
  test: {
    setupFiles: ['test/support/setup.ts', 'matchers/entries/vitest.ts'],
    testTimeout: 30_000,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/package/**'] } },
      { extends: true, test: { name: 'examples', include: ['examples/test/*.test.ts'] } },
    ],
  },
});
