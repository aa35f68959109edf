async function dump(name) {
  const { jsonSchema, ToolLoopAgent } = await load('ai');
  const execute = () => ({ text: `${`${name} `.padEnd(10, '.').repeat(500_000)} END OF ${name}` });
  const tools = { dump: { inputSchema: jsonSchema({ type: 'object' }), execute } };
  const clerk = new ToolLoopAgent({ id: 'clerk', model: 'openai/gpt-5', tools });
  return run(clerk, 'Go', { script: { clerk: [{ tool: 'dump', input: {} }, 'Done.'] } });
}

for (let index = 0; index < 60; index++) test(`passes ${index}`, () => dump(`run ${index}`).then(() => {}), 60_000);

test('fails', async () => expect(await dump('failed')).not.toHaveUsedTool('dump'), 60_000);
