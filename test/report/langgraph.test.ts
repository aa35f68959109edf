import { ToolMessage } from '@langchain/core/messages';
import { Annotation, Command, END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { createReactAgent, ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { run } from 'agent-matchers';
import { createDeepAgent } from 'deepagents';
import { createAgent, todoListMiddleware, tool } from 'langchain';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { buildReport } from '../../src/report/build.ts';
import { OwnChatModel } from '../conformance/frameworks/langchain.ts';
import { collectedRuns } from './collected.ts';

const runs = collectedRuns();

/** The team's parts, with ! before each gap. They must not depend on the order of the runs. */
function parts() {
  const [listed, reversed] = [runs, runs.toReversed()].map((ordered) => {
    const { teams } = buildReport([{ file: 'a.test.ts', name: 'a', failures: [], runs: ordered }], []);
    expect(teams).toHaveLength(1);
    const [{ agents, handoffs, delegations, tools }] = teams;
    const list = (items, label) => items.map((item) => `${item.tests.length > 0 ? '' : '!'}${label(item)}`);
    return [
      ...list(agents, ({ name }) => name),
      ...list(handoffs, ({ from, to }) => `${from}→${to}`),
      ...list(delegations, ({ from, to }) => `${from}↳${to}`),
      ...list(tools, ({ agent, name }) => `${agent}.${name}`),
    ].sort();
  });
  expect(reversed).toEqual(listed);
  return listed;
}
const expectParts = (text) => expect(parts()).toEqual(text.split(' ').sort());

const model = new ChatOpenAI({ model: 'gpt-5', apiKey: 'unused' });
const toolOf = (name, body = () => 'ok') => tool(body, { name, description: name, schema: z.object({}) });
const [search, plot] = [toolOf('search'), toolOf('plot')];
const call = (name) => ({ tool: name, input: {} });
const react = (name, tools = []) => createReactAgent({ name, llm: model, tools });
const builder = () => new StateGraph(MessagesAnnotation);
const idle = () => ({});
const speak =
  (...tools) =>
  async ({ messages }) => ({ messages: [await (tools.length > 0 ? model.bindTools(tools) : model).invoke(messages)] });
const callsIn = ({ messages }) => messages.at(-1).tool_calls ?? [];
const ifCalls = (then, otherwise) => [(state) => (callsIn(state).length > 0 ? then : otherwise), [then, otherwise]];
const asked = ({ messages }) => messages[0].content;
const byHand = async (state) => ({
  messages: await Promise.all(callsIn(state).map((asking) => ({ search, plot })[asking.name].invoke(asking))),
});
const answering = (state) => ({
  messages: callsIn(state).map(({ id }) => new ToolMessage({ tool_call_id: id, content: 'No.' })),
});

describe.each([
  ['as the team', (team) => team],
  ['in a function', (team) => (prompt) => team.invoke({ messages: prompt })],
])('a graph %s', (_, wrap) => {
  const go = (team, script, prompt = 'Go') => run(wrap(team), prompt, { script });

  test('shows the nodes, edges and subgraphs that never ran', async () => {
    const refund = builder()
      .addNode('check', react('check', [search]))
      .addNode('pay', idle);
    const graph = builder()
      .addNode('classify', idle)
      .addNode('faq', idle)
      .addNode('refund', refund.addEdge(START, 'check').addEdge('check', 'pay').compile())
      .addEdge(START, 'classify')
      .addConditionalEdges('classify', () => 'faq', ['faq', 'refund']);
    await go(graph.compile(), {});
    expectParts(
      'classify faq !refund !check !pay classify→faq !classify→refund !check→pay !refund↳check !check.search',
    );
  });

  test('has no agent in a hand-written tool node, once any run has used it', async () => {
    const graph = builder()
      .addNode('clerk', speak(search, plot))
      .addNode('act', byHand)
      .addEdge(START, 'clerk')
      .addConditionalEdges('clerk', ...ifCalls('act', END))
      .addEdge('act', 'clerk')
      .compile();
    await go(graph, { clerk: ['Hi.'] });
    await go(graph, { clerk: [call('search'), 'Done.'] });
    expectParts('clerk clerk.search !clerk.plot');
  });

  test("gives a hand-written tool node's edges to its caller", async () => {
    const graph = builder()
      .addNode('clerk', speak(search))
      .addNode('act', byHand)
      .addNode('write', idle)
      .addNode('rephrase', idle)
      .addEdge(START, 'clerk')
      .addConditionalEdges('clerk', ...ifCalls('act', END))
      .addConditionalEdges('act', () => 'write', ['write', 'rephrase']);
    await go(graph.compile(), { clerk: [call('search')] });
    expectParts('clerk write !rephrase clerk→write !clerk→rephrase clerk.search');
  });

  test('keeps a node that runs tools in one run and is an agent in another', async () => {
    const graph = builder()
      .addNode('clerk', speak(search))
      .addNode('gate', (state) => (asked(state) === 'Go' ? byHand(state) : {}))
      .addNode('human', idle)
      .addEdge(START, 'clerk')
      .addConditionalEdges('clerk', ...ifCalls('gate', END))
      .addConditionalEdges('gate', (state) => (asked(state) === 'Go' ? END : 'human'), ['human', END])
      .compile();
    await go(graph, { clerk: [call('search')] });
    await go(graph, { clerk: [call('search')] }, 'Stop');
    expectParts('clerk gate human clerk→gate gate→human clerk.search');
  });

  test.each([
    ['a ToolNode', new ToolNode([search, plot])],
    ['a hand-written one', byHand],
  ])('keeps apart two agents that share %s', async (_kind, tools) => {
    const graph = builder()
      .addNode('finder', speak(search))
      .addNode('charter', speak(plot))
      .addNode('act', tools)
      .addEdge(START, 'finder')
      .addConditionalEdges('finder', ...ifCalls('act', 'charter'))
      .addConditionalEdges('charter', ...ifCalls('act', END))
      .addConditionalEdges('act', ({ messages }) => (messages.at(-1).name === 'plot' ? 'charter' : 'finder'), [
        'finder',
        'charter',
      ]);
    await go(graph.compile(), { finder: [call('search'), 'Facts.'], charter: ['No chart.'] });
    expectParts('finder charter finder→charter finder.search !charter.plot');
  });

  test.each([
    ["a provider's model", model],
    ["a test's own model", new OwnChatModel()],
  ])('gives no tools to a node that binds none, on %s', async (_kind, plain) => {
    const graph = builder()
      .addNode('clerk', speak(search))
      .addNode('tools', new ToolNode([search]))
      .addNode('write', async ({ messages }) => ({ messages: [await plain.invoke(messages)] }))
      .addEdge(START, 'clerk')
      .addConditionalEdges('clerk', toolsCondition)
      .addEdge('tools', 'write')
      .compile();
    await go(graph, { clerk: ['Hi.'] });
    expectParts('clerk !write !clerk→write !clerk.search');
    await go(graph, { clerk: [call('search')], write: ['Done.'] });
    expectParts('clerk write clerk→write clerk.search');
  });

  test('keeps a review before the tools as an agent, with no tools of its own', async () => {
    const graph = builder()
      .addNode('clerk', speak(search))
      .addNode('review', (state) => (asked(state) === 'Go' ? {} : answering(state)))
      .addNode('tools', new ToolNode([search]))
      .addNode('write', idle)
      .addEdge(START, 'clerk')
      .addConditionalEdges('clerk', ...ifCalls('review', END))
      .addConditionalEdges('review', ...ifCalls('tools', 'clerk'))
      .addEdge('tools', 'write')
      .compile();
    await go(graph, { clerk: [call('search'), 'Sorry.'] }, 'Stop');
    expect(parts()).toEqual(expect.arrayContaining(['!review', '!clerk→review', '!clerk.search']));
    expect(parts()).not.toContain('!review.search');
    await go(graph, { clerk: [call('search')] });
    expectParts('clerk review write clerk→review review→clerk clerk→write clerk.search');
  });

  test('counts no built-in of the agents that are its nodes', async () => {
    const graph = builder()
      .addNode('planner', createAgent({ model, tools: [toolOf('ls')], middleware: [todoListMiddleware()] }).graph)
      .addNode('finder', createDeepAgent({ model, tools: [search] }).graph)
      .addEdge(START, 'planner')
      .addEdge('planner', 'finder');
    await go(graph.compile(), { planner: ['Plan.'], finder: [call('search'), 'Facts.'] });
    expectParts('planner finder planner→finder !planner.ls finder.search');
  });

  test("counts a deep agent and its graph as one, without the sub-agents' built-ins", async () => {
    const subagents = ['critic', 'scout'].map((name) => ({
      name,
      description: name,
      systemPrompt: name,
      tools: [plot],
    }));
    const lead = createDeepAgent({ model, name: 'lead', tools: [search], subagents });
    await go(lead, { lead: [call('search'), 'Done.'] });
    await go(lead.graph, { lead: [{ delegate: 'critic', input: 'Look' }, 'Done.'], critic: ['Fine.'] });
    expectParts('lead critic !scout lead↳critic !lead↳scout lead.search lead.task !critic.plot');
  });

  test('counts a tool that returns a Command as its handoff', async () => {
    const escalate = toolOf('escalate', () => new Command({ goto: 'human', graph: Command.PARENT }));
    const graph = builder()
      .addNode('bot', react('bot', [escalate]), { ends: ['human'] })
      .addNode('human', idle)
      .addEdge(START, 'bot')
      .compile();
    await go(graph, { bot: ['Hi.'] });
    await go(graph, { bot: [call('escalate')] });
    expectParts('bot human bot→human');
  });

  test.each([
    [[], ''],
    [['savings'], ' !teller→savings'],
  ])('counts a tool that only sounds like a transfer as a tool, with ends %j', async (ends, edge) => {
    const graph = builder()
      .addNode('teller', react('teller', [toolOf('transfer_to_savings')]), { ends })
      .addNode('savings', idle)
      .addConditionalEdges(START, asked, ['teller', 'savings'])
      .compile();
    await go(graph, { teller: [call('transfer_to_savings'), 'Sent.'] }, 'teller');
    await go(graph, {}, 'savings');
    expectParts(`teller savings teller.transfer_to_savings${edge}`);
  });

  test.each([{ type: 'web_search' }, { type: 'web_search_20250305', name: 'web_search' }, { googleSearch: {} }])(
    "does not count the provider's tool %j",
    async (hosted) => {
      await go(createAgent({ model, name: 'clerk', tools: [hosted, search] }), { clerk: ['Hi.'] });
      expectParts('clerk !clerk.search');
    },
  );
});

test('a graph with a state of its own shows its gaps', async () => {
  const graph = new StateGraph(Annotation.Root({ topic: Annotation }))
    .addNode('classify', idle)
    .addNode('faq', idle)
    .addNode('refund', idle)
    .addEdge(START, 'classify')
    .addConditionalEdges('classify', ({ topic }) => topic, ['faq', 'refund'])
    .compile();
  await run((topic) => graph.invoke({ topic }), 'faq', { script: {} });
  expectParts('classify faq !refund classify→faq !classify→refund');
});

test("a model outside any graph has its own tools, and not the provider's", async () => {
  await run((prompt) => model.bindTools([{ type: 'web_search' }, search]).invoke(prompt), 'Go', {
    script: { agent: ['Hi.'] },
  });
  expectParts('agent !agent.search');
});
