const { Agent } = require('@openai/agents');
const { run } = require('agent-matchers');
const { ToolLoopAgent } = require('ai');

test("frameworks with a CommonJS build work under Jest's default config", async () => {
  const team = new Agent({ name: 'a', handoffs: [new Agent({ name: 'b' })] });
  expect(await run(team, 'Go', { script: { a: [{ handoff: 'b' }], b: ['Done.'] } })).toHandoffTo('b');
  const agent = new ToolLoopAgent({ id: 'c', model: 'openai/gpt-5' });
  expect(await run((prompt) => agent.generate({ prompt }), 'Go', { script: { c: ['Done.'] } })).toBeAnsweredBy('c');
});
