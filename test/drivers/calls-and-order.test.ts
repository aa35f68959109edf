// Each call, step and turn is where the app had it.
import { ChatPromptTemplate } from '@langchain/core/prompts';
import { tool } from '@langchain/core/tools';
import { FakeListChatModel } from '@langchain/core/utils/testing';
import { Annotation, MessagesAnnotation, Send, START, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { Agent } from '@openai/agents';
import { converse, run } from 'agent-matchers';
import { generateText, jsonSchema } from 'ai';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { CHATS, loop } from '../loops/clients.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { unreachableModel } from '../support/models.ts';

const NOWHERE = 'http://127.0.0.1:9';
const Query = z.object({ q: z.string() });
const toolNamed = (name) => tool(() => 'Done.', { name, schema: Query });

test.each([
  ['disk.erase-all', 'disk_erase_all', {}],
  ['erase', 'mcp_work__erase', { includeServerInToolNames: true }],
])('a question on the MCP tool %s throws where it is shown as %s', async (name, shown, mcpConfig) => {
  const server = {
    name: 'work',
    listTools: async () => [{ name, inputSchema: { type: 'object', properties: {} } }],
    callTool: async () => [{ type: 'text', text: 'Erased.' }],
  };
  const team = new Agent({ name: 'clerk', mcpServers: [server], mcpConfig });
  for (const tools of [undefined, { [shown]: () => 'Stubbed.' }]) {
    const result = await run(team, 'Go', { script: { clerk: [{ tool: shown }, 'Done.'] }, tools });
    throws(result, (it) => it.toHaveUsedTool(name), `did you mean ${shown}`);
  }
});

test('a loop that awaits a summary between two steps still answers', async () => {
  const chat = () => CHATS['Chat Completions'](NOWHERE);
  const team = async (prompt) => {
    const main = chat();
    main.say(prompt);
    const { calls } = await main.ask('You help.', ['find']);
    main.answer(calls.map((call) => ({ ...call, output: 'Found.' })));
    await loop(chat(), { instructions: 'You summarise.' }, 'A long history');
    return (await main.ask('You help.', ['find'])).text;
  };
  const agents = { clerk: 'You help', summary: 'You summarise' };
  const result = await run(team, 'Go', { agents, script: { clerk: [{ tool: 'find' }, 'Done.'], summary: ['Short.'] } });
  passes(result, (it) => it.toBeAnsweredBy('clerk'));
  fails(result, (it) => it.toBeAnsweredBy('summary'));
});

test("a chain that streams shows its model's tools and its structured output", async () => {
  const prompt = ChatPromptTemplate.fromMessages([['user', '{q}']]);
  const llm = new ChatOpenAI({ model: 'gpt-4.1', apiKey: 'unused' });
  const streaming = (model) => async (q) => {
    let last;
    for await (last of await prompt.pipe(model).stream({ q }));
    return last;
  };
  const call = { tool: 'search', input: { q: 'a' } };
  const called = await run(streaming(llm.bindTools([toolNamed('search')])), 'Go', { script: { agent: [call] } });
  expect(called.steps).toMatchObject([{ tools: ['search'], requested: ['search'] }]);
  for (const method of ['functionCalling', 'jsonSchema']) {
    const team = streaming(llm.withStructuredOutput(Query, { method }));
    expect((await run(team, 'Go', { script: { agent: [{ output: { q: 'a' } }] } })).output).toEqual({ q: 'a' });
  }
});

test('the tasks of a subgraph with one node are parallel under a Send', async () => {
  const tools = { verify: toolNamed('verify'), refund: toolNamed('refund') };
  const inner = new StateGraph(MessagesAnnotation)
    .addNode('work', ({ name }) => tools[name].invoke({ q: 'a' }).then(() => ({})))
    .addConditionalEdges(START, () => Object.keys(tools).map((name) => new Send('work', { name })), ['work'])
    .compile();
  const graph = new StateGraph(MessagesAnnotation).addNode('desk', inner).addEdge(START, 'desk').compile();
  const result = await run(graph, 'Go', { script: {} });
  expect(fails(result, (it) => it.toUseToolOnlyAfter('refund', 'verify')).text).toContain('they were parallel');
  passes(result, (it) => it.toHaveUsedTool('refund', { by: 'desk' }));
});

test('a graph without a checkpointer goes on from its state, whatever its reducers start with', async () => {
  const State = Annotation.Root({
    ...MessagesAnnotation.spec,
    credit: Annotation({ reducer: (sum, change) => sum + change, default: () => 10 }),
    log: Annotation({ reducer: (all, line) => [...all, line.trim()], default: () => [] }),
  });
  const model = new FakeListChatModel({ responses: ['Hi'] });
  const graph = new StateGraph(State)
    .addNode('desk', async ({ messages }) => ({ messages: [await model.invoke(messages)], credit: -1, log: 'Paid' }))
    .addEdge(START, 'desk')
    .compile();
  expect((await converse(graph, ['One', 'Two'])).state).toMatchObject({ credit: 8, log: ['Paid', 'Paid'] });
});

test('a function whose call waits gets the next turn', async () => {
  const options = { model: unreachableModel(), tools: { refund: { inputSchema: jsonSchema({ type: 'object' }) } } };
  const team = async (messages) => (await generateText({ ...options, prompt: messages.at(-1).content })).text;
  const asking = { tool: 'refund', text: 'Please confirm.' };
  const chat = await converse(team, ['Refund it', 'yes'], { script: { agent: [asking, 'Done.'] } });
  expect([chat.turns.map(({ status }) => status), chat.endedBy]).toEqual([['interrupted', 'completed'], 'user']);
  expect((await converse(team, ['Refund it'], { script: { agent: [asking] } })).endedBy).toBe('interrupted');
});

test('history that the provider has from before the run may hold any text', async () => {
  const { responses } = new OpenAI({ baseURL: `${NOWHERE}/v1`, apiKey: 'test' });
  const team = (input) => responses.create({ model: 'gpt-5', input, previous_response_id: 'resp_earlier' });
  const result = await run(team, 'Go on', { script: { agent: ['Done.'] } });
  passes(result, (it) => it.toHavePrompted('agent', 'Go on'));
  throws(result, (it) => it.toHavePrompted('agent', 'hunter2'), 'that the provider keeps');
});
