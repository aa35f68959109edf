import { test } from 'node:test';
import * as ours from 'agent-matchers';
import cases from './cases.cjs';
import { refuses, start } from './imports.mjs';

for (const [name, body] of cases(ours, start, { refuses })) await test(name, body);
