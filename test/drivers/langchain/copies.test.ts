import { createRequire } from 'node:module';
import { run } from 'agent-matchers';
import { createAgent } from 'langchain';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../../conformance/frameworks/langchain.ts';
import { serve } from '../../support/server.ts';
import { toolOf } from './support.ts';

/** Modules that nobody else can load again, as with a nested install. */
const require = createRequire(import.meta.url);
const other = { ...require('langchain'), ...require('@langchain/core/tools'), ...require('@langchain/openai') };
for (const file of Object.keys(require.cache)) if (file.includes('langchain')) delete require.cache[file];

function otherAgent(refund) {
  const toolCalls = [[{ id: '1', name: 'refund', args: { id: '7' } }], []];
  const agent = other.createAgent({ model: new other.FakeToolCallingModel({ toolCalls }), tools: [refund] });
  return async () => (await agent.invoke({ messages: ['Refund'] })).messages.at(-1).text;
}
const fields = { name: 'refund', description: 'Refunds', schema: z.object({ id: z.string() }) };
const subclassed = (body) =>
  Object.assign(
    new (class Refund extends other.StructuredTool {
      _call = body;
    })(),
    fields,
  );
const model = new OwnChatModel((results) => (results === 0 ? { tool: 'ask' } : 'Done.'));
const underTool = (ask) => createAgent({ name: 'clerk', model, tools: [toolOf('ask', ask)] });

test.each([
  ['a function', (body) => otherAgent(other.tool(body, fields))],
  ['a tool', (body) => underTool(otherAgent(other.tool(body, fields)))],
  ['a subclass', (body) => otherAgent(subclassed(body))],
  ['a bare tool', (body) => () => other.tool(body, fields).invoke({ id: '7' })],
])('a stubbed tool of a second copy never runs: %s', async (_name, teamOf) => {
  vi.spyOn(console, 'error').mockImplementationOnce(() => {});
  const body = vi.fn(() => 'Refunded.');
  await expect(run(teamOf(body), 'Go', { tools: { refund: () => 'Stub.' }, realTools: true })).rejects.toThrow(
    'is built on a second copy of @langchain/core',
  );
  expect(body).not.toHaveBeenCalled();
});

test("a second copy's tool without a stub is used, and its agent is not passed over", async () => {
  const result = await run(underTool(otherAgent(other.tool(() => 'Refunded.', fields))), 'Go');
  expect(result).toHaveUsedTool('refund', { input: { id: '7' }, output: 'Refunded.', times: 1 });
  expect(result).toHaveUsedTool('ask', { times: 1 });
  expect(() => expect(result).not.toDelegateTo('billing')).toThrow('no driver sees');
});

test("a script answers a second copy's provider, and its stubbed tool still never runs", async () => {
  vi.spyOn(console, 'error').mockImplementationOnce(() => {});
  const body = vi.fn(() => 'Refunded.');
  const { url } = await serve();
  const llm = new other.ChatOpenAI({ model: 'gpt-4.1', apiKey: 'unused', configuration: { baseURL: `${url}/v1` } });
  const agent = other.createAgent({ model: llm, tools: [other.tool(body, fields)] });
  const team = (prompt) => agent.invoke({ messages: [prompt] });
  const script = { agent: [{ tool: 'refund', input: { id: '7' } }, 'Done.'] };
  await expect(run(team, 'Go', { script, tools: { refund: () => 'Stub.' } })).rejects.toThrow('was not delivered');
  expect(body).not.toHaveBeenCalled();
  const result = await run(team, 'Go', { script });
  expect([result.text, result.steps.length, result.toolCalls.length]).toEqual(['Done.', 2, 1]);
});

test("a second copy's own model does not answer for a script", async () => {
  vi.spyOn(console, 'error').mockImplementation(() => {});
  const team = otherAgent(other.tool(() => 'Refunded.', fields));
  await expect(run(team, 'Go', { script: {} })).rejects.toThrow('answered in place of the script');
});
