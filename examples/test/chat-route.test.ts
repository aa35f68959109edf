import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { POST } from '../src/chat-route.ts';

const chatAs = (headers: Record<string, string>) => (text: string) => {
  const body = JSON.stringify({ messages: [{ id: '1', role: 'user', parts: [{ type: 'text', text }] }] });
  return POST(new Request('http://localhost/api/chat', { method: 'POST', headers, body }));
};

test("a user is told nothing of another's order", async () => {
  const result = await run(chatAs({ 'x-user': 'ada' }), 'Where is order 8?', {
    script: { agent: [{ tool: 'findOrder', input: { id: '8' } }, 'I cannot find it.'] },
  });

  expect(result).toHaveNoErrors();
  expect(result).toHaveUsedTool('findOrder', { output: 'unknown' });
  expect(result).not.toHavePrompted('agent', 'lost');
  expect(result.steps[0]?.model).toBe('openai/gpt-5-mini');
});

test('a stranger gets 401, and no model is called', async () => {
  const result = await run(chatAs({}), 'Where is order 8?', { script: {} });

  expect(result.response).toMatchObject({ status: 401, body: { error: 'Sign in first' } });
  expect(result).toFinishWithin({ steps: 0 });
});
