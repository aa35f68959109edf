import { Command, END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { createReactAgent, ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { createSupervisor } from '@langchain/langgraph-supervisor';
import { createHandoffTool, createSwarm } from '@langchain/langgraph-swarm';
import { createDeepAgent } from 'deepagents';
import { createAgent, tool } from 'langchain';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../conformance/frameworks/langchain.ts';
import { wiringFailure } from '../support/messages.ts';

const modelOf = (...replies) => new OwnChatModel(() => replies.shift());
const toolOf = (name, output) => tool(() => output, { name, description: name, schema: z.object({}) });
const to = (agentName) => createHandoffTool({ agentName });
const react = (name, tools = [], ...replies) =>
  createReactAgent({ name, llm: modelOf(...replies, `I am ${name}.`), tools });
const swarm = (...agents) => createSwarm({ agents, defaultActiveAgent: agents[0].name }).compile();
const speak =
  (model) =>
  async ({ messages }) => ({ messages: [await model.invoke(messages)] });
const builder = () => new StateGraph(MessagesAnnotation);
const said = async (team) => (await team.invoke({ messages: 'Go' })).messages.map(({ content }) => content);
const toolLoop = (tools, ...replies) =>
  builder()
    .addNode('clerk', speak(modelOf(...replies, 'I am clerk.')))
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'clerk')
    .addConditionalEdges('clerk', toolsCondition)
    .addEdge('tools', 'clerk');
const desk = (flights) =>
  builder()
    .addNode('flights', flights, { ends: ['hotels'] })
    .addNode('hotels', react('hotels'))
    .addEdge(START, 'flights')
    .compile();

describe('findings', () => {
  test.each(['hotel', 'Hotels'])('a handoff to %s, which is no node', async (name) => {
    const team = desk(react('flights', [to(name)], { tool: to(name).name }));
    expect((await said(team)).at(-1)).toBe(`Successfully transferred to ${name}`);
    expect(wiringFailure(team).text).toBe(
      `expect(team).toBeWellWired()\n\nFound 1 problem:\n- flights cannot hand off to ${name}, which is no node of its graph (flights, hotels). Add that agent, or correct the name in its handoff tool.`,
    );
  });

  test("a hand-written handoff tool that misspells a node's name", async () => {
    const stray = tool(() => new Command({ goto: 'hotles', graph: Command.PARENT }), {
      name: 'transfer_to_hotles',
      description: 'Transfers.',
      schema: z.object({}),
    });
    const team = desk(react('flights', [stray], { tool: stray.name }));
    expect(await said(team)).not.toContain('I am hotels.');
    expect(wiringFailure(team).text).toContain(
      "Found 1 problem:\n- flights's tool transfer_to_hotles names no node of its graph. Did you mean hotels? Correct the tool's name, and check where its Command goes.",
    );
  });

  test("a supervisor's own tool that has the name of a handoff", async () => {
    const llm = modelOf({ tool: 'transfer_to_math' }, 'Done.');
    const team = createSupervisor({
      agents: [react('math')],
      llm,
      tools: [toolOf('transfer_to_math', 'Mine.')],
    }).compile();
    expect(await said(team)).toEqual(['Go', '', 'Mine.', 'Done.']);
    expect(wiringFailure(team).text).toContain(
      'Found 1 problem:\n- supervisor has different tools named transfer_to_math, of which only the first ever runs. That is also the name of a handoff to math. Rename one.',
    );
  });

  test('a handoff to a node two graphs out', async () => {
    const inner = desk(react('flights', [to('legal')], { tool: 'transfer_to_legal' }));
    const team = builder()
      .addNode('travel', inner, { ends: ['legal'] })
      .addNode('legal', react('legal'))
      .addEdge(START, 'travel')
      .compile();
    expect((await said(team)).at(-1)).toBe('Successfully transferred to legal');
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - flights cannot hand off to legal, which is no node of its graph (flights, hotels). Add that agent, or correct the name in its handoff tool.
    `);
  });

  test('a handoff from an agent that is in no graph', async () => {
    const team = react('flights', [to('hotels')], { tool: 'transfer_to_hotels' });
    expect(await said(team)).toEqual(['Go', '']);
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - flights cannot hand off to hotels, because its handoff tool needs a parent graph and has none. Make flights, with its tools, one node of a graph that has hotels, and check that graph.
    `);
  });

  test('a handoff tool in a tool node of the outermost graph', async () => {
    const team = toolLoop([to('hotels')], { tool: 'transfer_to_hotels' })
      .addNode('hotels', react('hotels'))
      .compile();
    expect(await said(team)).toEqual(['Go', '']);
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - clerk cannot hand off to hotels, because its handoff tool needs a parent graph and has none. Make clerk, with its tools, one node of a graph that has hotels, and check that graph.

      Not checked: What the code of clerk calls is hidden.
    `);
  });

  test("a supervisor's handoffs that become one tool", async () => {
    const agents = [react('Fact Checker'), react('fact_checker')];
    const team = createSupervisor({ agents, llm: modelOf({ tool: 'transfer_to_fact_checker' }, 'Done.') }).compile();
    expect((await said(team)).filter((text) => /^I am/.test(text))).toEqual(['I am Fact Checker.']);
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - supervisor's handoffs to Fact Checker and fact_checker both become the tool transfer_to_fact_checker, so only the first is ever reached. Rename an agent.
    `);
  });

  test("a swarm's handoffs that become one tool, named in the order of the tools", async () => {
    const flights = react('flights', [to('hotels'), to('Hotels')], { tool: 'transfer_to_hotels' });
    const team = swarm(flights, react('Hotels'), react('hotels'));
    expect((await said(team)).at(-1)).toBe('I am hotels.');
    expect(wiringFailure(team)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - flights's handoffs to hotels and Hotels both become the tool transfer_to_hotels, so only the first is ever reached. Rename an agent.
    `);
  });

  test.each(
    Object.entries({
      createReactAgent: (tools, call) => react('clerk', tools, call),
      createAgent: (tools, call) => createAgent({ name: 'clerk', model: modelOf(call, 'Done.'), tools }),
      'a tool node': (tools, call) => toolLoop(tools, call).compile(),
      'a swarm of one, as a node': (tools, call) =>
        builder()
          .addNode('clerk', swarm(react('inner', tools, call)))
          .addEdge(START, 'clerk')
          .compile(),
      'a swarm': (tools, call) => swarm(react('clerk', tools, call)),
    }),
  )('different tools of one name in %s', async (kind, build) => {
    const team = build([toolOf('search', 'web'), toolOf('search', 'archive')], { tool: 'search' });
    expect((await said(team)).at(-2)).toBe('web');
    const hidden =
      kind === 'a tool node'
        ? 'What the code of clerk calls is hidden.'
        : 'Any agents that the tools of clerk call are hidden.';
    expect(wiringFailure(team).text).toBe(
      `expect(team).toBeWellWired()\n\nFound 1 problem:\n- clerk has different tools named search, of which only the first ever runs. Rename one.\n\nNot checked: ${hidden}`,
    );
  });
});

describe('sound teams', () => {
  const search = toolOf('search', 'web');

  test.each(
    Object.entries({
      'a cycle with a shared tool': () => swarm(react('a', [search, to('b')]), react('b', [search, to('a')])),
      'namesake tools on two agents': () => swarm(react('a', [search, to('b')]), react('b', [toolOf('search', 'own')])),
      'a tool listed twice': () => react('a', [search, search]),
      'one handoff built twice, beside a namesake node': () =>
        swarm(react('a', [to('b'), to('b')]), react('b'), react('B')),
      'a supervisor': () =>
        createSupervisor({ agents: [react('Fact Checker'), react('factchecker')], llm: modelOf() }).compile(),
      'a supervisor of a swarm': () => {
        const agents = [react('a', [to('b')]), react('b', [to('a')])];
        const inner = createSwarm({ agents, defaultActiveAgent: 'a' }).compile({ name: 'inner' });
        return createSupervisor({ agents: [inner], llm: modelOf() }).compile();
      },
      'a deep agent': () => createDeepAgent({ model: modelOf(), tools: [search] }),
      'a graph with a config': () => swarm(react('a', [to('b')]), react('b')).withConfig({ recursionLimit: 5 }),
      'a tool that only sounds like a handoff': () => react('a', [toolOf('transfer_to_savings', 'Sent.')]),
      "a node's name in the singular": () => desk(react('flights', [toolOf('transfer_to_hotel', 'Booked.')])),
      "a rhyme on a node's name": () => desk(react('flights', [toolOf('transfer_to_motels', 'Booked.')])),
      'a near name beside the real handoff': () =>
        desk(react('flights', [to('hotels'), toolOf('transfer_to_hostels', 'Booked.')])),
      'namesake tools in two tool nodes': () =>
        builder()
          .addNode('clerk', speak(modelOf()))
          .addNode('live', new ToolNode([search]))
          .addNode('dry', new ToolNode([toolOf('search', 'nothing')]))
          .addEdge(START, 'clerk')
          .addConditionalEdges('clerk', () => END, ['live', 'dry', END])
          .compile(),
    }),
  )('%s', (_, build) => {
    expect(build()).toBeWellWired();
  });

  test("a handoff from a subgraph's tool node to a node of its parent", async () => {
    const team = desk(toolLoop([to('hotels')], { tool: 'transfer_to_hotels' }).compile());
    expect((await said(team)).at(-1)).toBe('I am hotels.');
    expect(team).toBeWellWired();
  });
});
