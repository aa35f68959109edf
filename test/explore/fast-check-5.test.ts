import { explore } from 'agent-matchers/explore';
import { ToolLoopAgent, tool } from 'ai';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { errorOf } from '../support/messages.ts';
import { unreachableModel } from '../support/models.ts';

// fast-check 5 needs Node.js 22, so version 4 stands in for it, with the one difference that matters here.
vi.mock('fast-check', async (original) => {
  const library = await original();
  return { ...library, sample: async (...args) => library.sample(...args) };
});

test('an arbitrary works where `sample()` gives a promise', async () => {
  const tools = { pay: tool({ inputSchema: z.object({ amount: z.int() }), execute: () => 'OK' }) };
  const team = new ToolLoopAgent({ id: 'clerk', model: unreachableModel(), tools });
  const inputs = { pay: fc.record({ amount: fc.integer({ min: 0, max: 10_000 }) }) };
  const rule = ({ toolCalls }) => toolCalls.every(({ input }) => input.amount < 600);
  const { script } = await errorOf(explore(team, 'Pay', rule, { realTools: true, inputs }));
  expect(script.clerk[0].input).toEqual({ amount: 600 });
});
