// What differs between releases of LangGraph and @langchain/core, and the conformance suite does not reach.
import { AIMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import * as langGraph from '@langchain/langgraph';
import { createReactAgent, ToolNode } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { ask, OwnChatModel } from '../../conformance/frameworks/langchain-core.ts';
import { errorOf, passes } from '../../support/messages.ts';

const { Annotation, END, interrupt, MemorySaver, MessagesAnnotation, NodeInterrupt, Send, START, StateGraph } =
  langGraph;
const model = new OwnChatModel();
const openAi = new ChatOpenAI({
  model: 'gpt-4o',
  apiKey: 'unused',
  configuration: { baseURL: 'http://127.0.0.1:9/v1' },
});
const toolOf = (name, body) => tool(body, { name, description: name, schema: z.object({ q: z.string() }) });
const search = toolOf('search', ({ q }) => `About ${q}.`);
const searching = (q, rest) => ({ tool: 'search', input: { q }, ...rest });
const says = (content) => () => ({ messages: [new AIMessage(content)] });
const Notes = Annotation.Root({ notes: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }) });

function graphOf(nodes, edges, state = MessagesAnnotation) {
  const graph = new StateGraph(state);
  for (const [name, node] of Object.entries(nodes)) graph.addNode(name, node);
  for (const [from, to] of edges)
    typeof to === 'function' ? graph.addConditionalEdges(from, to) : graph.addEdge(from, to);
  return graph;
}
const chain = (nodes, state) =>
  graphOf(
    nodes,
    Object.keys(nodes).map((name, index, names) => [names[index - 1] ?? START, name]),
    state,
  );

test('each edge of a fan-out is a handoff, and no other', async () => {
  const nodes = Object.fromEntries(['a', 'b', 'a1', 'a2', 'sent'].map((name) => [name, says(name)]));
  const edges = [
    [START, 'a'],
    [START, 'b'],
    ['a', 'a1'],
    ['a', 'a2'],
    ['b', (state) => [new Send('sent', state)]],
  ];
  const { handoffs } = await run(graphOf(nodes, edges).compile(), 'Go');
  expect(handoffs.map(({ from, to }) => `${from} ${to}`).sort()).toEqual(['a a1', 'a a2', 'b sent']);
});

test("a subgraph's node that has its parent node's name gets the script's turns", async () => {
  const order = async () => ({ messages: [await model.invoke('Order')] });
  const graph = chain({ order: chain({ find: says('Found.'), order }).compile() }).compile();
  expect((await run(graph, 'Go', { script: { order: ['Ordered.'] } })).text).toBe('Ordered.');
});

test("a node's name is no field of the state", async () => {
  const graph = chain({ draft: () => ({ notes: ['a'] }) }, Notes).compile();
  expect((await run(graph, { state: { notes: ['z'] } })).state).toEqual({ notes: ['z', 'a'] });
  expect((await errorOf(run(graph, { state: { draft: 1 } }))).message).toContain('`draft`');
});

test('a bare model has its roles, its text and its structured output', async () => {
  const messages = [
    ['system', 'Be brief.'],
    ['human', 'Go'],
  ];
  const result = await run(() => openAi.invoke(messages), 'Go', { script: { agent: ['Done.'] } });
  expect(result.steps[0].prompt.map(({ role }) => role)).toEqual(['system', 'user']);
  passes(result, (it) => it.toHaveOutput('Done.'));
  for (const method of ['functionCalling', 'jsonSchema']) {
    const rater = openAi.withStructuredOutput(z.object({ n: z.number() }), { method, name: 'rating' });
    const rated = await run((prompt) => rater.invoke(prompt), 'Go', { script: { agent: [{ output: { n: 4 } }] } });
    expect([rated.output, rated.toolCalls]).toEqual([{ n: 4 }, []]);
  }
});

test.each(['generate', 'stream'])("an edge may read OpenAI's own form of a call, in mode %s", async (mode) => {
  const clerk = async ({ messages }) => ({ messages: [await openAi.bindTools([search]).invoke(messages)] });
  const graph = graphOf({ clerk, tools: new ToolNode([search]) }, [
    [START, 'clerk'],
    ['clerk', ({ messages }) => (messages.at(-1).additional_kwargs.tool_calls ? 'tools' : END)],
    ['tools', 'clerk'],
  ]).compile();
  const result = await run(graph, 'Go', { mode, script: { clerk: [searching('a'), 'Done.'] } });
  expect(result.outline()).toBe('Run completed\n  clerk\n    search({ q: "a" }) = "About a."\n    "Done."');
});

test('a function may return a stream of any kind', async () => {
  const agent = createReactAgent({ llm: openAi, tools: [search] });
  const input = { messages: [{ role: 'user', content: 'Go' }] };
  for (const team of [
    ...['values', 'updates', 'messages'].map((streamMode) => () => agent.stream(input, { streamMode })),
    () => agent.streamEvents(input, { version: 'v2' }),
  ]) {
    const result = await run(team, 'Go', { script: { agent: [searching('a'), 'Done.'] } });
    expect([result.text, result.toolCalls.length]).toEqual(['Done.', 1]);
  }
});

test('a call keeps its id when a tool node changes its input', async () => {
  const agent = createReactAgent({ llm: model, tools: [search] });
  agent.nodes.tools.bound.run = async ({ messages }, config) => {
    const calls = messages.at(-1).tool_calls.toReversed();
    const edited = calls.map((call) => ({ ...call, args: { q: 'edited' } }));
    return { messages: await Promise.all(edited.map((call) => search.invoke(call, config))) };
  };
  const script = { agent: [[searching('a', { returns: 'First.' }), searching('b')], 'Done.'] };
  const result = await run(agent, 'Go', { script });
  expect(result.toolCalls.map(({ output }) => output)).toEqual(['First.', 'About edited.']);
});

test('a call to a tool that a tool node lacks is rejected, also where the node throws', async () => {
  const clerk = async ({ messages }) => ({ messages: [await model.bindTools([search]).invoke(messages)] });
  const graph = chain({ clerk, tools: new ToolNode([search], { handleToolErrors: false }) }).compile();
  const result = await run(graph, 'Go', { script: { clerk: [{ tool: 'ghost', refused: true }] }, throwOnError: false });
  expect([result.status, result.toolCalls[0].status]).toEqual(['failed', 'rejected']);
});

test('a sub-agent with a checkpointer keeps its memory under a graph that has none', async () => {
  const checkpointer = new MemorySaver();
  const inner = createReactAgent({ llm: model, tools: [search], checkpointSaver: checkpointer });
  const put = vi.spyOn(checkpointer, 'put');
  const graph = chain({ desk: async () => says(await ask(inner, 'Hi'))() }).compile();
  await run(graph, 'Go', { context: { thread_id: '1' }, script: { desk: ['Hello.'] } });
  expect(put).toHaveBeenCalled();
});

describe.each(['generate', 'stream'])('in mode %s', (mode) => {
  describe.each([
    ['a checkpointer', () => new MemorySaver()],
    ['no checkpointer', () => undefined],
  ])('with %s', (_name, checkpointerOf) => {
    const compile = (graph, options) => graph.compile({ checkpointer: checkpointerOf(), ...options });
    const asks = (question) => () => ({ notes: [`${question} ${interrupt(question)}`] });

    test.each([
      [true, '= "About a." (approval granted)'],
      [false, 'rejected: denied (approval denied)'],
    ])('a breakpoint before the tools takes the answer %s', async (answer, ending) => {
      const agent = createReactAgent({
        llm: model,
        tools: [search],
        checkpointSaver: checkpointerOf(),
        interruptBefore: ['tools'],
      });
      const after = await run(agent, 'Go', { mode, script: { agent: [searching('a')] } });
      expect(after.outline()).toBe('Run was interrupted\n  agent\n    search({ q: "a" }) pending (approval requested)');
      const approve = () => answer;
      for (const result of [
        await run(agent, 'Go', { mode, approve, script: { agent: [searching('a'), 'Done.'] } }),
        await run(agent, null, { mode, approve, after, script: { agent: ['Done.'] } }),
      ])
        expect(result.outline()).toBe(`Run completed\n  agent\n    search({ q: "a" }) ${ending}\n    "Done."`);
    });

    test.skipIf(!interrupt)('a node that pauses twice gets each answer, also `false`', async () => {
      const edit = () => ({ notes: [interrupt('Title?'), interrupt('Publish?')] });
      const approve = ({ payload }) => (payload === 'Publish?' ? false : { resume: 'Otters' });
      const result = await run(compile(chain({ edit }, Notes)), { state: { notes: [] } }, { mode, approve });
      expect([result.status, result.state]).toEqual(['completed', { notes: ['Otters', false] }]);
    });

    test.skipIf(!interrupt)("a subgraph's pause is resumed in as many ways as the test likes", async () => {
      const draft = vi.fn(() => ({ notes: [] }));
      const inner = chain({ draft, review: asks('Send?') }, Notes).compile();
      const graph = compile(chain({ desk: inner }, Notes));
      const after = await run(graph, { state: { notes: [] } }, { mode });
      expect(after.interrupts).toMatchObject([{ name: 'review', payload: 'Send?' }]);
      for (const answer of [false, true])
        expect((await run(graph, null, { mode, after, approve: () => answer })).state.notes).toEqual([
          `Send? ${answer}`,
        ]);
      expect(draft).toHaveBeenCalledOnce();
    });

    test.skipIf(!interrupt)('parallel pauses each get their own answer', async () => {
      const edges = ['legal', 'finance'].map((name) => [START, name]);
      const graph = compile(graphOf({ legal: asks('Legal?'), finance: asks('Paid?') }, edges, Notes));
      const approve = ({ payload }) => payload === 'Legal?';
      const { state } = await run(graph, { state: { notes: [] } }, { mode, approve });
      expect(state.notes.toSorted()).toEqual(['Legal? true', 'Paid? false']);
    });
  });
});

test.each([{ interruptBefore: ['publish'] }, { interruptAfter: ['draft'] }])(
  'the breakpoint %j shows, whatever a function streams',
  async (breakpoint) => {
    const builder = chain({ draft: says('Draft.'), publish: says('Out.') });
    const [graph, plain] = [breakpoint, {}].map((rest) =>
      builder.compile({ checkpointer: new MemorySaver(), ...rest }),
    );
    for (const streamMode of ['values', 'messages']) {
      const config = { streamMode, configurable: { thread_id: streamMode } };
      expect((await run(() => graph.stream({ messages: ['Go'] }, config), 'Go')).status).toBe('interrupted');
      expect((await run(() => graph.stream(null, config), 'Go')).status).toBe('completed');
      // Early releases ignore a breakpoint in a call's options.
      const { status } = await run(() => plain.stream({ messages: ['Go'] }, { ...config, ...breakpoint }), 'Go');
      expect(status).toBe((await plain.getState(config)).next.length > 0 ? 'interrupted' : 'completed');
    }
  },
);

test.skipIf(!interrupt)('a draft that was turned down stays so when the next is accepted', async () => {
  const write = async () => ({ messages: [await model.bindTools([search]).invoke('Draft')] });
  const review = () => says(interrupt('Fine?') ? 'Yes' : 'No')();
  const graph = chain({ write, review })
    .addConditionalEdges('review', ({ messages }) => (messages.at(-1).content === 'Yes' ? END : 'write'))
    .compile();
  const answers = [false, true];
  const result = await run(graph, 'Go', { script: { write: () => searching('a') }, approve: () => answers.shift() });
  expect(result.toolCalls.map(({ approval }) => approval)).toEqual(['denied', 'granted']);
});

test('a NodeInterrupt is a pause', async () => {
  const check = () => Promise.reject(new NodeInterrupt('Too long'));
  const graph = chain({ check }).compile({ checkpointer: new MemorySaver() });
  const result = await run(graph, 'Go');
  expect([result.status, result.interrupts]).toMatchObject(['interrupted', [{ name: 'check', payload: 'Too long' }]]);
  expect((await errorOf(run(graph, 'Go', { approve: () => true }))).message).toMatch(
    /takes no answer|cannot give an interrupt the answer/,
  );
});
