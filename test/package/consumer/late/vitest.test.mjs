import * as ours from 'agent-matchers';
import { test } from 'vitest';
import cases from './cases.cjs';
import { refuses, start } from './imports.mjs';

const preloads = process.env.PRELOADS === '1';
for (const [name, body] of cases(ours, start, { refuses, preloads })) test(name, body, 100_000);
