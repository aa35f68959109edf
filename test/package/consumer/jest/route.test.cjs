const { chatRoute, run } = require('agent-matchers');
const { convertToModelMessages, stepCountIs, streamText } = require('ai');
const { z } = require('zod');

const refund = { inputSchema: z.object({ id: z.string() }), needsApproval: true, execute: () => 'Refunded' };

async function POST(request) {
  const messages = await convertToModelMessages((await request.json()).messages);
  const result = streamText({ model: 'openai/gpt-5', messages, tools: { refund }, stopWhen: stepCountIs(3) });
  return result.toUIMessageStreamResponse();
}

test('a chat route runs an approved call, and its gateway model needs no key', async () => {
  const script = { agent: [{ tool: 'refund', input: { id: '7' } }, 'Done.'] };
  const result = await run(chatRoute(POST), 'Refund order 7', { script, approve: () => true });
  expect(result).toHaveUsedTool('refund', { approval: 'granted', output: 'Refunded' });
  expect(process.env.AI_GATEWAY_API_KEY).toBeUndefined();
});
