import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as root from 'agent-matchers';
import * as server from 'agent-matchers/server';
import check from './case.cjs';

test('other processes', async () => assert.deepEqual(await check(root, server), ['Done. 1', 'Done. 1']));
