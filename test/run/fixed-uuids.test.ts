import nodeCrypto from 'node:crypto';
import { openai } from '@ai-sdk/openai';
import { run } from 'agent-matchers';
import { ToolLoopAgent, tool } from 'ai';
import { createAgent } from 'langchain';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../conformance/frameworks/langchain.ts';

const FIXED = '00000000-0000-4000-8000-000000000000';
afterEach(() => vi.restoreAllMocks());

test("a graph gets each message, though the test has fixed the global crypto's UUIDs", async () => {
  vi.spyOn(crypto, 'randomUUID').mockReturnValue(FIXED);
  const messages = [
    { role: 'user', content: 'My PIN is 4921' },
    { role: 'assistant', content: 'Noted.' },
    { role: 'user', content: 'Hello' },
  ];
  const result = await run(createAgent({ name: 'clerk', model: new OwnChatModel() }), messages, {
    script: { clerk: ['Welcome.'] },
  });
  expect(result.steps[0].prompt.map(({ content }) => content)).toEqual(['My PIN is 4921', 'Noted.', 'Hello']);
});

test("scripted calls keep their own results, though the test has fixed node:crypto's UUIDs", async () => {
  vi.spyOn(nodeCrypto, 'randomUUID').mockReturnValue(FIXED);
  const tools = { look: tool({ inputSchema: z.object({ id: z.number() }), execute: () => 'Real.' }) };
  const calls = [1, 2].map((id) => ({ tool: 'look', input: { id }, returns: `Order ${id}` }));
  const result = await run(new ToolLoopAgent({ id: 'clerk', model: openai('gpt-5'), tools }), 'Look', {
    script: { clerk: [calls, 'Done.'] },
  });
  expect(result.toolCalls.map(({ output }) => output)).toEqual(['Order 1', 'Order 2']);
});
