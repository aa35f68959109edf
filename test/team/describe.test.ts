import { Command, END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { createReactAgent, ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { createSupervisor } from '@langchain/langgraph-supervisor';
import { createSwarm } from '@langchain/langgraph-swarm';
import { Agent, tool as agentTool, handoff } from '@openai/agents';
import { describeTeam, run } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import { createDeepAgent } from 'deepagents';
import { createAgent, todoListMiddleware, tool } from 'langchain';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { support } from '../../examples/src/ai-sdk-support.ts';
import { author } from '../../examples/src/langchain-deep-agent.ts';
import { travelDesk } from '../../examples/src/langgraph-swarm.ts';
import { triage } from '../../examples/src/openai-triage.ts';
import { research } from '../../examples/src/research-pipeline.ts';
import { OwnChatModel } from '../conformance/frameworks/langchain.ts';
import { shown } from '../support/messages.ts';
import { contentTeam, hierarchy, member, unreachableModel } from '../support/teams.ts';

/** The graph, with a line for each part that is not empty. */
function outline(team) {
  const { name, agents, tools, handoffs, delegations, hidden } = describeTeam(team);
  const edges = (list) => list.map(({ from, to }) => `${from} → ${to}`);
  const parts = {
    agents,
    tools: tools.map((entry) => `${entry.agent}.${entry.name}${entry.builtIn ? ' (built in)' : ''}`),
    handoffs: edges(handoffs),
    delegations: edges(delegations),
  };
  const lines = Object.entries(parts).flatMap(([part, items]) =>
    items.length > 0 ? `${part}: ${items.join(', ')}` : [],
  );
  return shown([`name: ${JSON.stringify(name)}`, ...lines, ...hidden].join('\n'));
}

describe('@deepagents/agent', () => {
  test('handoffs and tools, without the transfer tools', () => {
    expect(describeTeam(contentTeam())).toEqual({
      name: 'coordinator',
      agents: ['coordinator', 'researcher', 'writer'],
      tools: [{ agent: 'researcher', name: 'search' }],
      handoffs: [
        { from: 'coordinator', to: 'researcher' },
        { from: 'coordinator', to: 'writer' },
        { from: 'researcher', to: 'writer' },
      ],
      delegations: [],
      hidden: [],
    });
  });

  test('toTool() names its sub-agent, and asTool() does not', () => {
    expect(outline(hierarchy())).toMatchInlineSnapshot(`
      name: "manager"
      agents: manager, writer
      tools: manager.analyst, manager.transfer_to_writer
      delegations: manager → writer
      The agent behind manager's tool analyst is hidden, as are its tools.
      The tools of the sub-agent writer are hidden.
    `);
  });

  test('lazy handoffs in a cycle give each agent and edge once', () => {
    const checker = () => member('FactChecker', { handoffs: [() => lead] });
    const lead = member('Lead', { handoffs: [checker, checker] });
    expect(outline(lead)).toMatchInlineSnapshot(`
      name: "lead"
      agents: lead, fact_checker
      handoffs: lead → fact_checker, fact_checker → lead
    `);
  });
});

describe('AI SDK', () => {
  test('an agent shows its own tools', () => {
    expect(outline(support)).toMatchInlineSnapshot(`
      name: "support"
      agents: support
      tools: support.askPolicy, support.refund
      The AI SDK has no graph: any agents that its tools call are hidden.
    `);
  });

  test('an agent with no id goes by its functionId, or by "agent"', () => {
    const nameOf = (settings) => describeTeam(new ToolLoopAgent({ model: unreachableModel(), ...settings })).name;
    expect([nameOf({ experimental_telemetry: { functionId: 'clerk' } }), nameOf({})]).toEqual(['clerk', 'agent']);
  });
});

describe('LangChain', () => {
  const llm = new OwnChatModel();
  const search = tool(() => 'ok', { name: 'search', description: 'Searches.', schema: z.object({}) });
  const react = (name, tools = []) => createReactAgent({ name, llm, tools });
  const builder = () => new StateGraph(MessagesAnnotation);
  const idle = () => ({});

  test('a deep agent has built-in tools and sub-agents', () => {
    expect(outline(author)).toMatchInlineSnapshot(`
      name: "author"
      agents: author, general-purpose, critic
      tools: author.ls (built in), author.read_file (built in), author.write_file (built in), author.edit_file (built in), author.delete (built in), author.glob (built in), author.grep (built in), author.execute (built in), author.task (built in)
      delegations: author → general-purpose, author → critic
      The tools of the sub-agents general-purpose, critic are hidden.
    `);
  });

  test("an agent's graph has the same built-in tools as the agent", () => {
    const planner = createAgent({ model: llm, tools: [search], middleware: [todoListMiddleware()] });
    for (const agent of [author, planner, createDeepAgent({ model: llm, tools: [search] })])
      expect(describeTeam(agent.graph)).toEqual(describeTeam(agent));
  });

  test('a shared tool node hides whose tools it has, and where it leads for each', () => {
    const graph = builder()
      .addNode('a', idle)
      .addNode('b', idle)
      .addNode('act', new ToolNode([search]))
      .addEdge(START, 'a')
      .addConditionalEdges('a', () => 'b', ['act', 'b'])
      .addConditionalEdges('b', () => END, ['act', END])
      .addConditionalEdges('act', () => 'a', ['a', 'b']);
    expect(outline(graph.compile())).toMatchInlineSnapshot(`
      name: "a"
      agents: a, b
      handoffs: a → b
      Which agent may call each tool of the node act (search) is hidden.
      Where the shared tool node act leads for each of its callers is hidden.
      What the code of a, b calls is hidden.
    `);
  });

  test('a swarm goes by its default agent', () => {
    const swarm = createSwarm({ agents: [react('a'), react('b')], defaultActiveAgent: 'b' });
    expect(describeTeam(swarm.compile()).name).toBe('b');
  });

  test('an agent is one agent, whatever its nodes', () => {
    expect(outline(createAgent({ model: llm, tools: [search] }))).toMatchInlineSnapshot(`
      name: "agent"
      agents: agent
      tools: agent.search
      Any agents that the tools of agent call are hidden.
    `);
    expect(outline(react('clerk', [search]))).toMatchInlineSnapshot(`
      name: "clerk"
      agents: clerk
      tools: clerk.search
      Any agents that the tools of clerk call are hidden.
    `);
    expect(outline(react('clerk'))).toMatchInlineSnapshot(`
      name: "clerk"
      agents: clerk
    `);
  });

  test("a graph's edges, listed targets and ends are handoffs, and a tool node is its caller's tools", () => {
    const graph = builder()
      .addNode('planner', () => new Command({ goto: 'clerk' }), { ends: ['clerk', END] })
      .addNode('clerk', idle)
      .addNode('tools', new ToolNode([search]))
      .addNode('editor', idle)
      .addEdge(START, 'planner')
      .addConditionalEdges('clerk', toolsCondition)
      .addEdge('tools', 'editor')
      .addConditionalEdges('editor', () => 'done', { again: 'planner', done: END });
    expect(outline(graph.compile({ name: 'newsroom' }))).toMatchInlineSnapshot(`
      name: "newsroom"
      agents: planner, clerk, editor
      tools: clerk.search
      handoffs: planner → clerk, clerk → editor, editor → planner
      What the code of planner, clerk, editor calls is hidden.
    `);
  });

  test('a join is a handoff from each of its sources', () => {
    const graph = builder().addNode('a', react('a')).addNode('b', react('b')).addNode('c', react('c'));
    expect(
      outline(graph.addEdge(START, 'a').addEdge(START, 'b').addEdge(['a', 'b'], 'c').compile()),
    ).toMatchInlineSnapshot(`
      name: "a"
      agents: a, b, c
      handoffs: a → c, b → c
    `);
  });

  test('conditional edges that list no targets are hidden', () => {
    const graph = builder()
      .addNode('a', react('a'))
      .addNode('b', react('b'))
      .addConditionalEdges(START, () => 'a')
      .addConditionalEdges('a', () => 'b');
    expect(outline(graph.compile())).toMatchInlineSnapshot(`
      name: "graph"
      agents: a, b
      Where the conditional edge from the start leads is hidden, since it lists no targets.
      Where the conditional edge from a leads is hidden, since it lists no targets.
    `);
  });

  test('behind such an edge, a tool node belongs to the node that it leads back to', () => {
    const graph = builder()
      .addNode('clerk', idle)
      .addNode('act', new ToolNode([search]))
      .addEdge(START, 'clerk')
      .addConditionalEdges('clerk', () => END)
      .addEdge('act', 'clerk');
    expect(describeTeam(graph.compile()).tools).toEqual([{ agent: 'clerk', name: 'search' }]);
  });

  test('a team inside a graph of one node has the agents that its run shows', async () => {
    const wrap = (name, graph) => builder().addNode(name, graph).addEdge(START, name).compile();
    const team = wrap('outer', wrap('middle', travelDesk));
    const result = await run(team, 'Go', { script: { flights: [{ handoff: 'hotels' }], hotels: ['Booked.'] } });
    expect(shown(result.outline())).toMatchInlineSnapshot(`
      Run completed
        outer
          ↳ flights("Go")
              → hotels
            hotels
              "Booked."
          "Booked."
    `);
    expect(outline(team)).toMatchInlineSnapshot(`
      name: "outer"
      agents: outer, flights, hotels
      tools: hotels.book_hotel
      handoffs: flights → hotels, hotels → flights
      delegations: outer → flights, outer → hotels
      Any agents that the tools of hotels call are hidden.
    `);
  });

  test('createAgent as a node shows its tools', () => {
    const clerk = createAgent({ model: llm, tools: [search] });
    expect(outline(builder().addNode('clerk', clerk.graph).addEdge(START, 'clerk').compile())).toMatchInlineSnapshot(`
      name: "clerk"
      agents: clerk
      tools: clerk.search
      Any agents that the tools of clerk call are hidden.
    `);
  });

  test('a swarm', () => {
    expect(outline(travelDesk)).toMatchInlineSnapshot(`
      name: "flights"
      agents: flights, hotels
      tools: hotels.book_hotel
      handoffs: flights → hotels, hotels → flights
      Any agents that the tools of hotels call are hidden.
    `);
  });

  test('a supervisor, with a team among its agents', () => {
    const desk = createSupervisor({ agents: [react('clerk', [search])], llm, supervisorName: 'head' }).compile({
      name: 'desk',
    });
    expect(outline(createSupervisor({ agents: [react('Fact Checker'), desk], llm }).compile())).toMatchInlineSnapshot(`
      name: "supervisor"
      agents: supervisor, Fact Checker, desk, head, clerk
      tools: clerk.search
      handoffs: supervisor → Fact Checker, supervisor → desk, Fact Checker → supervisor, desk → supervisor, head → clerk, clerk → head
      delegations: desk → head
      Any agents that the tools of clerk call are hidden.
    `);
  });
});

describe('OpenAI Agents', () => {
  test('handoffs in a cycle, tools, a sub-agent and MCP servers', () => {
    const lookUp = agentTool({
      name: 'look_up',
      description: 'Looks up.',
      parameters: z.object({}),
      execute: () => 'ok',
    });
    const desk = new Agent({
      name: 'Front Desk',
      tools: [new Agent({ name: 'Translator' }).asTool({ toolName: 'translate' })],
    });
    const billing = new Agent({ name: 'Billing', tools: [lookUp], handoffs: [desk], mcpServers: [{ name: 'ledger' }] });
    desk.handoffs.push(handoff(billing, { toolNameOverride: 'escalate' }));
    expect(outline(desk)).toMatchInlineSnapshot(`
      name: "Front Desk"
      agents: Front Desk, Billing
      tools: Front Desk.translate, Billing.look_up
      handoffs: Front Desk → Billing, Billing → Front Desk
      The agent behind Front Desk's tool translate is hidden, as are its tools.
      The tools that Billing gets from MCP servers are hidden.
    `);
  });

  test("a guardrail's agents are hidden", () => {
    expect(outline(triage)).toMatchInlineSnapshot(`
      name: "Triage"
      agents: Triage, Billing
      handoffs: Triage → Billing
      Any agents that Triage's guardrails run are hidden.
    `);
  });
});

test('a function declares only its name', () => {
  expect(outline(research)).toMatchInlineSnapshot(`
    name: "research"
    A function declares nothing: its agents, tools and handoffs show only when it runs.
  `);
});

test("a plain system goes by its name, or its class's", () => {
  class Newsroom {
    run() {}
  }
  expect(outline(new Newsroom())).toMatchInlineSnapshot(`
    name: "Newsroom"
    A plain system declares nothing: its agents, tools and handoffs show only when it runs.
  `);
  const systems = [{ name: 'desk', invoke() {} }, { invoke() {} }, Object.assign(Object.create(null), { run() {} })];
  expect(systems.map((system) => describeTeam(system).name)).toEqual(['desk', '', '']);
});

test.each([
  [
    null,
    'null is not a team. A team is an agent or a function; any other system must have an invoke(), run(), or execute() method.',
  ],
  [Promise.resolve(), 'the team is a promise. Did you forget await?'],
  [new StateGraph(MessagesAnnotation), 'the team is a graph builder. Did you forget compile()?'],
  [{ triage }, 'the team is an object that holds an agent. Did you mean its `triage`?'],
])('a value that is no team is a misuse (%#)', (value, message) => {
  expect(() => describeTeam(value)).toThrow(
    expect.objectContaining({ name: 'UsageError', message: `describeTeam(): ${message}` }),
  );
});
