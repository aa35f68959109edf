import { expect, test } from 'vitest';
import { callsInItems } from '../../src/http/formats/responses-reply.ts';

test.each([
  ['web_search_call', true],
  ['tool_search_call', false],
])('whether a completed %s with a `call_id` has ended: %s', (type, hasEnded) => {
  const { calls } = callsInItems([{ type, id: 'item_1', call_id: 'call_1', status: 'completed' }]);
  expect(calls.map(({ result }) => result !== undefined)).toEqual([hasEnded]);
});
