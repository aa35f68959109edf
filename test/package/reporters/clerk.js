test('looks up', async () => {
  const { jsonSchema, ToolLoopAgent } = await load('ai');
  const tool = { inputSchema: jsonSchema({ type: 'object' }), execute: () => 'Found.' };
  const clerk = new ToolLoopAgent({ id: 'clerk', model: 'openai/gpt-5', tools: { lookup: tool, refund: tool } });
  await run(clerk, 'Go', { script: { clerk: [{ tool: 'lookup', input: {} }, 'Done.'] } });
}, 60_000);
