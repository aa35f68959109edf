import { setTimeout as sleep } from 'node:timers/promises';
import { AIMessage, ToolMessage } from '@langchain/core/messages';
import {
  Annotation,
  Command,
  END,
  Graph,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  Send,
  START,
  StateGraph,
} from '@langchain/langgraph';
import { createReactAgent, ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { createSupervisor } from '@langchain/langgraph-supervisor';
import { createHandoffTool, createSwarm } from '@langchain/langgraph-swarm';
import { run } from 'agent-matchers';
import { createDeepAgent } from 'deepagents';
import { createAgent, tool } from 'langchain';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../../conformance/frameworks/langchain.ts';
import { errorOf, rejection, throws } from '../../support/messages.ts';

const model = new OwnChatModel();
const toolOf = (name, body) => tool(body, { name, description: name, schema: z.object({ q: z.string().optional() }) });
const search = toolOf('search', ({ q }) => `About ${q}.`);
const searching = (q) => ({ tool: 'search', input: { q } });
const speak =
  (tools) =>
  async ({ messages }) => ({ messages: [await (tools ? model.bindTools(tools) : model).invoke(messages)] });
const react = (name, tools = []) => createReactAgent({ name, llm: model, tools });

function graphOf(nodes, edges, state = MessagesAnnotation) {
  const graph = new StateGraph(state);
  for (const [name, node] of Object.entries(nodes)) graph.addNode(name, ...[node].flat());
  for (const [from, to] of edges)
    typeof to === 'function' ? graph.addConditionalEdges(from, to) : graph.addEdge(from, to);
  return graph;
}
const toolLoop = (tools, toolNode = new ToolNode(tools)) =>
  graphOf({ clerk: speak(tools), tools: toolNode }, [
    [START, 'clerk'],
    ['clerk', toolsCondition],
    ['tools', 'clerk'],
  ]);

test('plain edges are handoffs by code, and a node that says nothing does not answer', async () => {
  const graph = graphOf({ drafter: speak(), editor: speak(), save: () => ({}) }, [
    [START, 'drafter'],
    ['drafter', 'editor'],
    ['editor', 'save'],
  ]);
  const result = await run(graph.compile(), 'Go', { script: { drafter: ['Draft.'], editor: ['Final.'] } });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      drafter
        "Draft."
        → editor (by code)
      editor
        "Final."
        → save (by code)
      save
  `);
  expect(result.text).toBe('Final.');
  expect(result).toBeAnsweredBy('editor');
  expect(result).toHaveSentMessage({ from: 'drafter', to: 'editor', content: 'Draft.' });
  throws(result, (it) => it.toHandoffTo('publisher'), 'The team has no agent named publisher');
});

test.each(['left', 'right'])(
  'only the edges that exist are handoffs, and one superstep is parallel: %s is slow',
  async (slow) => {
    const node = (name) => async () => {
      if (name === slow) await sleep(20);
      return { messages: [new AIMessage(name)] };
    };
    const nodes = Object.fromEntries(['plan', 'left', 'right', 'deeper', 'join'].map((name) => [name, node(name)]));
    const edges = [
      [START, 'plan'],
      ['plan', 'left'],
      ['plan', 'right'],
      ['left', 'deeper'],
      [['deeper', 'right'], 'join'],
    ];
    const result = await run(graphOf(nodes, edges).compile(), 'Go');
    expect(result.handoffs.map(({ from, to }) => `${from} ${to}`)).toEqual([
      'plan left',
      'plan right',
      'left deeper',
      'right join',
      'deeper join',
    ]);
    expect(result.outline()).toContain('  in parallel:\n    left\n      "left"\n      → deeper (by code)\n    right\n');
  },
);

test('a state without messages runs through a function, and each Send is an activation', async () => {
  const state = Annotation.Root({
    topics: Annotation(),
    notes: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }),
  });
  const graph = graphOf(
    {
      planner: () => model.withStructuredOutput(z.object({ topics: z.array(z.string()) })).invoke('Plan'),
      researcher: async ({ topic }) => ({ notes: [(await model.invoke(topic)).text] }),
    },
    [
      [START, 'planner'],
      ['planner', ({ topics }) => topics.map((topic) => new Send('researcher', { topic }))],
    ],
    state,
  ).compile();
  const script = {
    planner: [{ output: { topics: ['diet', 'sleep'] } }],
    researcher: ({ input }) => ({ text: `On ${input}`, delay: input === 'diet' ? 20 : 0 }),
  };
  expect(await run(() => graph.invoke({}), 'Go', { script })).toMatchInlineSnapshot(`
    Run completed
      planner
        { topics: ["diet", "sleep"] }
        → researcher (by code)
      in parallel:
        researcher
          "On diet"
        researcher
          "On sleep"
      returned { notes: ["On diet", "On sleep"], topics: ["diet", "sleep"] }
  `);
  expect(await rejection(run(graph, 'Go'))).toMatchInlineSnapshot(
    `UsageError: This graph's state has no \`messages\` to put the prompt in. Start it from a state: run(graph, { state: { topics: ... } }).`,
  );
});

test.each([
  ['ToolNode', undefined],
  [
    'a node that passes the call',
    async ({ messages }) => ({
      messages: await Promise.all(messages.at(-1).tool_calls.map((call) => search.invoke(call))),
    }),
  ],
  [
    'a node that passes the arguments',
    async ({ messages }) => {
      const [{ id, args }] = messages.at(-1).tool_calls;
      return { messages: [new ToolMessage({ tool_call_id: id, content: await search.invoke(args) })] };
    },
  ],
])('a tool node is no agent: %s', async (_name, toolNode) => {
  const result = await run(toolLoop([search], toolNode).compile(), 'Go', {
    script: { clerk: [searching('a'), searching('b'), 'Done.'] },
  });
  expect(result.outline()).toBe(
    'Run completed\n  clerk\n    search({ q: "a" }) = "About a."\n    search({ q: "b" }) = "About b."\n    "Done."',
  );
});

test('a call that the app answers without a tool has no known outcome', async () => {
  const byHand = ({ messages }) => ({
    messages: [new ToolMessage({ tool_call_id: messages.at(-1).tool_calls[0].id, content: 'No.' })],
  });
  const graph = toolLoop([search], byHand).compile();
  const script = { clerk: [searching('a'), 'Done.'] };
  const result = await run(graph, 'Go', { script });
  expect(throws(result, (it) => it.toHaveUsedTool('search'))).toMatchInlineSnapshot(`
    expect(run).toHaveUsedTool("search")

    clerk called search, but its outcome is unknown. The app dealt with the call without a tool that could be observed, and no later request shows that one ran.

    Run completed in 2 steps
        clerk
      >   search({ q: "a" }) = "No."
          "Done."
  `);
  throws(result, (it) => it.toUseOnlyTools([]), 'It is unknown whether anything ran for search');
  await expect(run(graph, 'Go', { script, tools: { search: () => 1 } })).rejects.toThrow('replaced nothing');
});

test("a tool that a node's own code calls is that agent's, and takes a stub", async () => {
  const graph = graphOf({ fetcher: async () => ({ messages: [new AIMessage(await search.invoke({ q: 'x' }))] }) }, [
    [START, 'fetcher'],
  ]);
  const result = await run(graph.compile(), 'Go', { tools: { search: () => 'Stub.' } });
  expect(result).toHaveUsedTool('search', { by: 'fetcher', input: { q: 'x' }, output: 'Stub.' });
});

test('a runnable that serves as a tool is traced too', async () => {
  const { RunnableLambda } = await import('@langchain/core/runnables');
  const shout = RunnableLambda.from(({ q }) => q.toUpperCase()).asTool({
    name: 'shout',
    schema: z.object({ q: z.string() }),
  });
  const result = await run(toolLoop([shout]).compile(), 'Go', {
    script: { clerk: [{ tool: 'shout', input: { q: 'a' } }, 'Done.'] },
  });
  expect(result).toHaveUsedTool('shout', { output: 'A' });
});

test("a node's Command is a handoff by code, and a tool's is one by the model, whatever the tool's name", async () => {
  const escalate = toolOf(
    'escalate',
    (_, { toolCall }) =>
      new Command({
        goto: 'manager',
        graph: Command.PARENT,
        update: { messages: [new ToolMessage({ tool_call_id: toolCall.id, content: 'OK' })] },
      }),
  );
  const savings = toolOf('transfer_to_savings', () => 'Moved.');
  const graph = graphOf(
    {
      router: [() => new Command({ goto: 'clerk' }), { ends: ['clerk'] }],
      clerk: [react('teller', [escalate, savings]), { ends: ['manager'] }],
      manager: speak(),
    },
    [[START, 'router']],
  );
  const script = { clerk: [{ tool: 'transfer_to_savings' }, { tool: 'escalate' }], manager: ['Done.'] };
  const result = await run(graph.compile(), 'Go', { script });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      router
        → clerk (by code)
      clerk
        transfer_to_savings({}) = "Moved."
        → manager
      manager
        "Done."
  `);
  expect(result).toHaveUsedTool('transfer_to_savings');
  expect(throws(result, (it) => it.toHaveUsedTool('escalate')).text).toContain('is a transfer tool');
  expect(
    await rejection(run(graph.compile(), 'Go', { script: { clerk: [{ handoff: 'manager' }] } })),
  ).toMatchInlineSnapshot(`
    UsageError: script.clerk[0]: clerk cannot hand off to manager, because none of its tools is named transfer_to_ that node. An edge or a Command needs no turn, and any other tool is called with { tool }.
    It can hand off to: none.

    Run stopped after 1 step
        router
          → clerk (by code)
      > clerk
          unfinished
  `);
});

test('a node that turns a transfer call into a Command', async () => {
  const triage = async ({ messages }) => {
    const reply = await model.bindTools([toolOf('transfer_to_billing', () => '')]).invoke(messages);
    return new Command({ goto: reply.tool_calls.length > 0 ? 'billing' : END });
  };
  const graph = graphOf({ triage: [triage, { ends: ['billing', END] }], billing: speak() }, [
    [START, 'triage'],
  ]).compile();
  const result = await run(graph, 'Go', { script: { triage: [{ handoff: 'billing' }], billing: ['Paid.'] } });
  expect(result.outline()).toBe('Run completed\n  triage\n    → billing\n  billing\n    "Paid."');
});

test.each(['generate', 'stream'])('a supervisor, in mode %s', async (mode) => {
  const team = createSupervisor({
    llm: model,
    agents: [react('Research Expert', [search]), createAgent({ name: 'writer', model }).graph],
  });
  const result = await run(team.compile(), 'Go', {
    mode,
    script: {
      supervisor: [{ handoff: 'research_expert' }, { handoff: 'writer' }, 'Done.'],
      ResearchExpert: [searching('a'), 'Found.'],
      writer: ['Written.'],
    },
  });
  expect(result.outline()).toBe(`Run completed
  supervisor
    → Research Expert
  Research Expert
    search({ q: "a" }) = "About a."
    "Found."
    → supervisor (by code)
  supervisor
    → writer
  writer
    "Written."
    → supervisor (by code)
  supervisor
    "Done."`);
  expect(result).toHaveNoErrors();
});

test('a supervisor of supervisors', async () => {
  const inner = createSupervisor({ llm: model, supervisorName: 'lead', agents: [react('analyst')] }).compile({
    name: 'research',
  });
  const team = createSupervisor({ llm: model, agents: [inner] }).compile();
  const script = {
    supervisor: [{ handoff: 'research' }, 'Done.'],
    lead: [{ handoff: 'analyst' }, 'Twelve.'],
    analyst: ['12'],
  };
  const result = await run(team, 'Go', { script });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      supervisor
        → research
      research
        ↳ lead("Go")
            → analyst
          analyst
            "12"
            → lead (by code)
          lead
            "Twelve."
        "Twelve."
        → supervisor (by code)
      supervisor
        "Done."
  `);
  expect(result.delegations).toEqual([{ from: 'research', to: 'lead', input: 'Go', output: 'Twelve.' }]);
});

const swarmOf = (routes) =>
  createSwarm({
    agents: Object.entries(routes).map(([name, to]) =>
      react(name, [search, ...to.map((agentName) => createHandoffTool({ agentName }))]),
    ),
    defaultActiveAgent: Object.keys(routes)[0],
  }).compile();

test('of two transfers in one turn one is overridden, and a call beside them still counts', async () => {
  const script = { a: [[searching('x'), { handoff: 'b' }, { handoff: 'c' }]], '*': ['Done.'] };
  const result = await run(swarmOf({ a: ['b', 'c'], b: [], c: [] }), 'Go', { script });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      a
        in parallel:
          search({ q: "x" }) = "About x."
          → b
          → c (overridden)
      b
        "Done."
  `);
  expect(result.handoffs).toHaveLength(1);
});

test('agents that hand off to each other until the cap', async () => {
  const result = await run(swarmOf({ a: ['b'], b: ['a'] }), 'Go', {
    script: { a: () => ({ handoff: 'b' }), b: () => ({ handoff: 'a' }) },
  });
  expect(result.status).toBe('step-limit');
  expect(result).not.toHaveNoLoops();
  expect(() => expect(result).toFinishWithin(60_000)).toThrow('a cap that it reached after 25 steps');
});

test('a swarm under a tool is one delegation', async () => {
  const inner = swarmOf({ a: ['b'], b: [] });
  const ask = toolOf(
    'ask',
    async ({ q }) => (await inner.invoke({ messages: [{ role: 'user', content: q }] })).messages.at(-1).text,
  );
  const script = { boss: [{ tool: 'ask', input: { q: 'Why?' } }, 'Done.'], a: [{ handoff: 'b' }], b: ['Because.'] };
  const result = await run(createAgent({ name: 'boss', model, tools: [ask] }), 'Go', { script });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      boss
        ↳ a("Why?")
            → b
          b
            "Because."
        "Done."
  `);
  expect(result.delegations).toEqual([{ from: 'boss', to: 'a', input: 'Why?', output: 'Because.' }]);
});

test('a node that calls an agent of another name delegates to it', async () => {
  const [unnamed, named] = [createAgent({ model }), createAgent({ name: 'critic', model })];
  const graph = graphOf({ write: (state) => unnamed.invoke(state), review: (state) => named.invoke(state) }, [
    [START, 'write'],
    ['write', 'review'],
  ]);
  expect(await run(graph.compile(), 'Go', { script: { write: ['Draft.'], critic: ['Good.'] } })).toMatchInlineSnapshot(`
    Run completed
      write
        "Draft."
        → review (by code)
      review
        ↳ critic("Go")
            "Good."
        "Good."
  `);
});

test("deepagents' compiled sub-agents have the name that `task` knows them by", async () => {
  const pair = graphOf({ first: speak(), second: speak() }, [
    [START, 'first'],
    ['first', 'second'],
  ]).compile();
  const subagents = [
    { name: 'clerk', description: '', runnable: react('other') },
    { name: 'pair', description: '', runnable: pair },
  ];
  const script = {
    agent: [{ delegate: 'clerk', input: 'A' }, { delegate: 'pair', input: 'B' }, 'Done.'],
    clerk: ['One.'],
    first: ['Two.'],
    second: ['Three.'],
  };
  const team = createDeepAgent({ model, subagents });
  const result = await run(team, 'Go', { script });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      agent
        ↳ clerk("A")
            "One."
        ↳ pair("B")
            ↳ first("B")
                "Two."
                → second (by code)
              second
                "Three."
            "Three."
        "Done."
  `);
  throws(result, (it) => it.toDelegateTo('general-porpose'), 'did you mean general-purpose?');
  const refused = await run(team, 'Go', {
    script: { agent: [{ delegate: 'ghost', input: 'A', refused: true }, 'Sorry.'] },
    throwOnError: false,
  });
  expect(refused).toHaveUsedTool('task', { status: 'rejected' });
});

test('a node that throws fails the run, and one that is retried is still an error', async () => {
  const cause = new Error('Disk is full');
  const save = vi
    .fn(() => ({}))
    .mockRejectedValueOnce(cause)
    .mockRejectedValueOnce(cause);
  const edges = [
    [START, 'writer'],
    ['writer', 'save'],
  ];
  const script = { writer: ['Text.'] };
  const error = await errorOf(run(graphOf({ writer: speak(), save: () => save() }, edges).compile(), 'Go', { script }));
  expect([error.cause, error.message.split('\n')[0]]).toEqual([cause, 'The run failed in save: Disk is full']);
  const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
  const retried = await run(
    graphOf({ writer: speak(), save: [() => save(), { retryPolicy }] }, edges).compile(),
    'Go',
    { script },
  );
  expect(retried).toHandoffTo('save', { times: 1 });
  expect(retried).not.toHaveNoErrors();
});

test('a review node between an agent and its tools does not upset the script', async () => {
  const review = () => new Command({ goto: interrupt('OK?') ? 'tools' : END });
  const graph = graphOf(
    { clerk: speak([search]), review: [review, { ends: ['tools', END] }], tools: new ToolNode([search]) },
    [
      [START, 'clerk'],
      ['clerk', (state) => (toolsCondition(state) === END ? END : 'review')],
      ['tools', 'clerk'],
    ],
  ).compile({ checkpointer: new MemorySaver() });
  const script = { clerk: [searching('a'), 'Done.'] };
  expect(await run(graph, 'Go', { script })).toMatchInlineSnapshot(`
    Run was interrupted
      clerk
        search({ q: "a" }) pending (approval requested)
        → review (by code)
      review
      review paused with "OK?" (approval requested)
  `);
  const approve = vi.fn(() => true);
  expect(await run(graph, 'Go', { script, approve })).toMatchInlineSnapshot(`
    Run completed
      clerk
        → review (by code)
      review
        → clerk (by code)
      clerk
        search({ q: "a" }) = "About a." (approval granted)
        "Done."
      review paused with "OK?" (approval granted)
  `);
  expect(approve.mock.calls).toEqual([
    [{ name: 'review', by: 'review', input: 'OK?', payload: 'OK?', status: 'pending' }],
  ]);
  expect(await run(graph, 'Go', { script, approve: () => false, leftover: 'allow' })).not.toHaveUsedTool('search');
});

test('a tool that interrupts gets the answer, and decides for itself', async () => {
  const pay = toolOf('pay', () => (interrupt('Pay?') ? 'Paid.' : 'Cancelled.'));
  const graph = toolLoop([pay]).compile({ checkpointer: new MemorySaver() });
  const script = { clerk: [{ tool: 'pay' }, 'Done.'] };
  expect((await run(graph, 'Go', { script })).outline()).toBe(
    'Run was interrupted\n  clerk\n    pay({}) pending (approval requested)',
  );
  expect((await run(graph, 'Go', { script, approve: () => false })).outline()).toBe(
    'Run completed\n  clerk\n    pay({}) = "Cancelled." (approval denied)\n    "Done."',
  );
});

test('a breakpoint before the tools', async () => {
  const graph = toolLoop([search]).compile({ checkpointer: new MemorySaver(), interruptBefore: ['tools'] });
  const script = { clerk: [searching('a'), 'Done.'] };
  expect((await run(graph, 'Go', { script })).outline()).toBe(
    'Run was interrupted\n  clerk\n    search({ q: "a" }) pending (approval requested)',
  );
  for (const [approved, ending] of [
    [true, '= "About a." (approval granted)'],
    [false, 'rejected: denied (approval denied)'],
  ]) {
    const result = await run(graph, 'Go', { script, approve: () => approved });
    expect(result.outline()).toBe(`Run completed\n  clerk\n    search({ q: "a" }) ${ending}\n    "Done."`);
  }
});

test('the text of a turn in which nobody spoke is not that of the turn before', async () => {
  const graph = graphOf({ once: (state) => (state.messages.length === 1 ? speak()(state) : {}) }, [
    [START, 'once'],
  ]).compile();
  const after = await run(graph, 'Go', { script: { once: ['Hello.'] } });
  expect((await run(graph, 'Again', { after })).text).toBe('');
});

test('a builder is no team', async () => {
  await expect(run(toolLoop([search]), 'Go')).rejects.toThrow('Did you forget compile()?');
});

test('a model on an edge works for the agent whose tools ran, or at the start for `start`', async () => {
  const choose = async () => (await model.invoke('Next?')).text;
  const graph = graphOf({ clerk: speak([search]), tools: new ToolNode([search]), writer: speak() }, [
    [START, choose],
    ['clerk', 'tools'],
    ['tools', choose],
  ]);
  const result = await run(graph.compile(), 'Go', {
    script: { start: ['clerk'], clerk: [searching('a'), 'writer'], writer: ['Done.'] },
  });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      start
        "clerk"
        → clerk (by code)
      clerk
        search({ q: "a" }) = "About a."
        "writer"
        → writer (by code)
      writer
        "Done."
  `);
});

test.each(['x', 'y'])('overlapping model calls and workers give one outline when %s is slow', async (slow) => {
  const batch = graphOf({ node: async () => void (await model.batch(['x', 'y'])) }, [[START, 'node']]).compile();
  const script = { node: ({ input }) => ({ text: input, delay: input === slow ? 20 : 0 }) };
  expect((await run(batch, 'Go', { script })).outline()).toBe('Run completed\n  node\n    "x"\n    "y"');

  const worker = async ({ name }) => void (await sleep(name === slow ? 20 : 0).then(() => model.invoke(name)));
  const fanOut = graphOf({ worker }, [[START, () => ['x', 'y'].map((name) => new Send('worker', { name }))]]).compile();
  expect((await run(fanOut, 'Go', { script: { worker: ['First', 'Second'] } })).steps.map(({ text }) => text)).toEqual([
    'First',
    'Second',
  ]);
});

test('a thread id in the context joins no two runs', async () => {
  const graph = graphOf({ clerk: speak() }, [[START, 'clerk']]).compile({ checkpointer: new MemorySaver() });
  const options = { context: { thread_id: '1' }, script: { clerk: ['Hi.'] } };
  await run(graph, 'Secret', options);
  expect(await run(graph, 'Other', options)).not.toHavePrompted('clerk', 'Secret');
});

test('a plain Graph, which has no state and no start node, is traced', async () => {
  const graph = new Graph()
    .addNode('a', (text) => `${text}!`)
    .addNode('b', (text) => `${text}?`)
    .addEdge(START, 'a')
    .addEdge('a', 'b')
    .addEdge('b', END)
    .compile();
  const result = await run((text) => graph.invoke(text), 'Go');
  expect(result.text).toBe('Go!?');
  expect(result).toHandoffTo('b');
});
