import { ChatPromptTemplate } from '@langchain/core/prompts';
import { tool } from '@langchain/core/tools';
import { ChatOpenAI } from '@langchain/openai';
import { converse, describeTeam, run } from 'agent-matchers';
import {
  AgentExecutor,
  createOpenAIFunctionsAgent,
  createOpenAIToolsAgent,
  createToolCallingAgent,
} from 'langchain/agents';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { errorOf } from '../../support/messages.ts';

const llm = new ChatOpenAI({ model: 'gpt-4o', apiKey: 'unused', configuration: { baseURL: 'http://127.0.0.1:9/v1' } });
const prompt = ChatPromptTemplate.fromMessages([
  ['system', 'You are the clerk.'],
  ['placeholder', '{chat_history}'],
  ['human', '{input}'],
  ['placeholder', '{agent_scratchpad}'],
]);
const toolOf = (name, body) => tool(body, { name, description: name, schema: z.object({ q: z.string() }) });
const searching = (q, rest) => ({ tool: 'search', input: { q }, ...rest });
const script = { agent: [searching('a'), 'Done.'] };

describe.each([
  ['createToolCallingAgent', createToolCallingAgent],
  ['createOpenAIToolsAgent', createOpenAIToolsAgent],
  // In 0.3.37 this agent offers `tools` and reads only a `function_call`, so it runs no tool with a real model either.
  ...(String(createOpenAIFunctionsAgent).includes('bindTools')
    ? []
    : [['createOpenAIFunctionsAgent', createOpenAIFunctionsAgent]]),
])('an AgentExecutor of %s', (_name, create) => {
  async function executorOf(body = ({ q }) => `About ${q}.`, rest = {}) {
    const tools = [toolOf('search', body)];
    return new AgentExecutor({ agent: await create({ llm, tools, prompt }), tools, ...rest });
  }

  test('is one agent, however it is called', async () => {
    const executor = await executorOf();
    for (const team of [executor, (input) => executor.invoke({ input }), (input) => executor.stream({ input })]) {
      const result = await run(team, 'Go', { script });
      expect(result.outline()).toBe('Run completed\n  agent\n    search({ q: "a" }) = "About a."\n    "Done."');
      expect([result.text, result.gaps.filter(({ about }) => !about.includes('tokens'))]).toEqual(['Done.', []]);
      expect(result).toHavePrompted('agent', 'About a.');
    }
    expect(describeTeam(executor).tools).toEqual([{ agent: 'agent', name: 'search' }]);
  });

  test('takes a stub and a name, and obeys realTools', async () => {
    const body = vi.fn();
    const executor = await executorOf(body);
    const options = { agents: { clerk: 'You are the clerk.' }, script: { clerk: script.agent } };
    const result = await run(executor, 'Go', { ...options, tools: { search: () => 'Stub.' } });
    expect(result).toHaveUsedTool('search', { by: 'clerk', output: 'Stub.' });
    expect((await errorOf(run(executor, 'Go', { script, realTools: false }))).message).toContain('It did not run.');
    expect(body).not.toHaveBeenCalled();
  });

  test('shows the errors that it swallows', async () => {
    const executor = await executorOf(() => Promise.reject(new Error('Down')), { handleParsingErrors: true });
    const result = await run(executor, 'Go', { script: { agent: [searching(1, { refused: true }), ...script.agent] } });
    expect(result.toolCalls.map(({ name, status }) => `${name} ${status}`)).toEqual([
      'search rejected',
      'search error',
    ]);
    expect(result).not.toHaveNoErrors();
  });

  test('`maxIterations` is `step-limit`', async () => {
    const executor = await executorOf(undefined, { maxIterations: 2 });
    for (const team of [executor, (input) => executor.stream({ input })]) {
      expect((await run(team, 'Go', { script: { agent: () => searching('a') } })).status).toBe('step-limit');
      expect((await run(team, 'Go', { script })).status).toBe('completed');
    }
  });

  test('has the history of a conversation', async () => {
    const chat = await converse(await executorOf(), ['I am Ada.', 'Who?'], { script: { agent: ['Hi.', 'Ada.'] } });
    expect(chat.turns[1].steps[0].prompt.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'user']);
  });

  test("under another's tool is a sub-agent", async () => {
    const inner = await executorOf();
    const outer = await executorOf(async ({ q }) => (await inner.invoke({ input: q })).output);
    const result = await run(outer, 'Go', {
      script: { agent: ({ input, step }) => (input === 'a' ? 'Found.' : script.agent[step]) },
    });
    expect(result.delegations).toMatchObject([{ input: 'a', output: 'Found.' }]);
  });
});
