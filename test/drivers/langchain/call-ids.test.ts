import { AIMessage } from '@langchain/core/messages';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { run } from 'agent-matchers';
import { createAgent, createMiddleware, ToolMessage, tool } from 'langchain';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../../conformance/frameworks/langchain.ts';

/** Gives every call the same id, as some providers do in each new turn. */
function repeating(...replies) {
  const model = new OwnChatModel();
  model._generate = async () => {
    const reply = replies.shift();
    const fields = reply.tool ? { content: '', tool_calls: [{ id: 'call_0', name: reply.tool, args: {} }] } : reply;
    return { generations: [{ text: '', message: new AIMessage(fields) }] };
  };
  return model;
}
const toolOf = (name, body) => tool(body, { name, description: name, schema: z.object({}) });
const look = toolOf('look', () => 'Found.');

test("a call that LangGraph skips for its id does not get an earlier turn's result", async () => {
  const refund = vi.fn();
  const llm = repeating({ tool: 'look' }, 'One.', { tool: 'refund' }, 'Two.');
  const team = createReactAgent({ name: 'clerk', llm, tools: [look, toolOf('refund', refund)] });
  const result = await run(team, 'Refund', { after: await run(team, 'Look') });
  expect(refund).not.toHaveBeenCalled();
  expect(result).toHaveUsedTool('refund', { status: 'pending' });
  expect(result).not.toHaveUsedTool('refund');
  expect(result.outline()).not.toContain('Found.');
});

test('a new answer under an old id is the result, and is not called a success', async () => {
  const answers = ['First.', 'Second.'];
  const cache = createMiddleware({
    name: 'cache',
    wrapToolCall: ({ toolCall }) => new ToolMessage({ tool_call_id: toolCall.id, content: answers.shift() }),
  });
  const model = repeating({ tool: 'look' }, 'One.', { tool: 'look' }, 'Two.');
  const team = createAgent({ name: 'clerk', model, tools: [look], middleware: [cache] });
  const result = await run(team, 'Again', { after: await run(team, 'Look') });
  expect(result.outline()).toContain('"Second."');
  expect(() => expect(result).toHaveUsedTool('look', { output: 'First.' })).toThrow(
    'but the app answered it without a tool that we could see.',
  );
});
