import { test } from 'node:test';
import * as root from 'agent-matchers';
import { expect } from 'agent-matchers/expect';
import * as explore from 'agent-matchers/explore';
import * as ai from 'ai';
import * as zod from 'zod';
import check from './case.cjs';

test('explore and converse', () => check(root, explore, ai, zod, expect));
