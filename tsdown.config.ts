import { writeFileSync } from 'node:fs';
import { defineConfig } from 'tsdown';

export default defineConfig({
  entry: {
    index: 'src/index.ts',
    matchers: 'matchers/index.ts',
    vitest: 'matchers/entries/vitest.ts',
    jest: 'matchers/entries/jest.ts',
    'jest-globals': 'matchers/entries/jest-globals.ts',
    expect: 'matchers/entries/expect.ts',
    msw: 'src/http/msw.ts',
    scenarios: 'src/scenarios/index.ts',
  },
  format: ['esm', 'cjs'],
  target: 'node20.19',
  dts: true,
  logLevel: 'warn',
  // CommonJS is for Jest.
  checks: { legacyCjs: false, pluginTimings: false },
  // Vitest's CommonJS types only re-export its ESM types, and augmenting them would add nothing to `expect`.
  hooks: {
    'build:done': () => writeFileSync('dist/vitest.d.cts', '/// <reference path="./vitest.d.mts" />\nexport {};\n'),
  },
});
