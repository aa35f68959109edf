import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { RunnableLambda } from '@langchain/core/runnables';
import { Command, END, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { createReactAgent, ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { run } from 'agent-matchers';
import { createAgent, humanInTheLoopMiddleware, toolRetryMiddleware } from 'langchain';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../../conformance/frameworks/langchain.ts';
import { cassettePath } from '../../support/model-server.ts';
import { callsOf, mcpTools, provider, toolOf } from './support.ts';

const model = new OwnChatModel();
const refund = toolOf('refund', ({ amount }) => `Refunded ${amount}.`);
const refunding = (amount) => ({ tool: 'refund', input: { amount } });
const thread = { configurable: { thread_id: '1' } };
const resuming = (graph, resume) => async (prompt) => {
  await graph.invoke({ messages: [prompt] }, thread);
  return graph.invoke(new Command({ resume }), thread);
};

describe("a reviewer's decision", () => {
  const reviewed = (decision) =>
    resuming(
      createAgent({
        model,
        tools: [toolOf('send', () => 'Sent.'), toolOf('draft', () => 'Drafted.')],
        middleware: [humanInTheLoopMiddleware({ interruptOn: { send: true } })],
        checkpointer: new MemorySaver(),
      }),
      { decisions: [decision] },
    );
  const script = { agent: [{ tool: 'send', input: { to: 'all' } }, 'Done.'] };

  test.each([{}, { send: () => 'Stub.' }])('to run another tool leaves the first unused', async (tools) => {
    const team = reviewed({ type: 'edit', editedAction: { name: 'draft', args: { to: 'me' } } });
    expect(callsOf(await run(team, 'Go', { script, tools }))).toEqual([
      ['send', { to: 'all' }, 'rejected'],
      ['draft', { to: 'me' }, 'ok'],
    ]);
  });

  test("to respond in the tool's place leaves it unused", async () => {
    expect(await run(reviewed({ type: 'respond', message: 'Later.' }), 'Go', { script })).not.toHaveUsedTool('send');
  });
});

describe('a hand-written review node', () => {
  const reviewed = (review, { llm = model, next = 'clerk' } = {}) =>
    new StateGraph(MessagesAnnotation)
      .addNode('clerk', async ({ messages }) => ({ messages: [await llm.bindTools([refund]).invoke(messages)] }))
      .addNode('review', async ({ messages }) => {
        const results = [];
        for (const call of messages.at(-1).tool_calls)
          results.push(new ToolMessage({ tool_call_id: call.id, content: await review(call.args) }));
        return { messages: next === END ? [...results, new AIMessage('Reviewed.')] : results };
      })
      .addEdge(START, 'clerk')
      .addConditionalEdges('clerk', (state) => (toolsCondition(state) === END ? END : 'review'))
      .addEdge('review', next)
      .compile({ checkpointer: new MemorySaver() });
  const asking = () => (interrupt('Refund?') === true ? refund.invoke({ amount: 5 }) : 'Declined.');
  const script = { clerk: [refunding(5000), 'Done.'] };

  test('that changes the arguments makes one call', async () => {
    const graph = reviewed(() => refund.invoke({ amount: 5 }));
    expect(callsOf(await run(graph, 'Go', { script }))).toEqual([['refund', { amount: 5 }, 'ok']]);
  });

  test('that asks a human stands between the model and the call', async () => {
    const result = await run(reviewed(asking), 'Go', { script, approve: () => true });
    expect(result).toFollowTrajectory([{ agent: 'clerk' }, { agent: 'review' }, { tool: 'refund', by: 'clerk' }]);
    expect(result).toMatchInlineSnapshot(`
      Run completed
        clerk
          → review (by code)
        review
          → clerk (by code)
        clerk
          refund({ amount: 5 }) = "Refunded 5." (approval granted)
          "Done."
        review paused with "Refund?" (approval granted)
    `);
  });

  test('may ask about each call, and have the last word', async () => {
    const graph = reviewed((args) => (interrupt(args) ? refund.invoke(args) : 'Declined.'), { next: END });
    const result = await run(graph, 'Go', {
      script: { clerk: [[refunding(1), refunding(2)]] },
      approve: () => true,
    });
    expect(result).toBeAnsweredBy('review');
    // LangGraph runs the node again from its start after each answer.
    expect(result).toHaveUsedTool('refund', { input: { amount: 1 }, times: 2 });
    expect(result).toMatchInlineSnapshot(`
      Run completed
        clerk
          → review (by code)
        review
          → clerk (by code)
        clerk
          in parallel:
            refund({ amount: 1 }) = "Refunded 1." (approval granted)
            refund({ amount: 1 }) = "Refunded 1." (approval granted)
          refund({ amount: 2 }) = "Refunded 2."
          → review (by code)
        review
          "Reviewed."
        review paused with { amount: 1 } (approval granted)
        review paused with { amount: 2 } (approval granted)
    `);
  });

  test('that declines uses no tool', async () => {
    const { model: llm } = await provider('chat');
    const declined = await run(reviewed(asking, { llm }), 'Go', { script, approve: () => false });
    expect(declined).toFollowTrajectory(['clerk', 'review', 'clerk'].map((agent) => ({ agent })));
    const resumed = await run(resuming(reviewed(asking), 'no'), 'Go', { script, tools: { refund: () => 'Stub.' } });
    for (const result of [declined, resumed])
      expect(callsOf(result)).toEqual([['refund', { amount: 5000 }, 'rejected']]);
  });

  test('that keeps a call from the tool node uses no tool', async () => {
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('clerk', async ({ messages }) => ({ messages: [await model.bindTools([refund]).invoke(messages)] }))
      .addNode('tools', new ToolNode([refund]))
      .addNode('decline', ({ messages }) => ({
        messages: [new ToolMessage({ tool_call_id: messages.at(-1).tool_calls[0].id, content: 'Too much.' })],
      }))
      .addEdge(START, 'clerk')
      .addConditionalEdges('clerk', (state) => (toolsCondition(state) === END ? END : 'decline'))
      .addEdge('decline', 'clerk')
      .addEdge('tools', 'clerk')
      .compile();
    expect(await run(graph, 'Go', { script })).toUseOnlyTools([]);
  });
});

describe('a call that middleware retries', () => {
  const retrying = (llm, failures) => {
    const flaky = toolOf('refund', () => (failures-- > 0 ? Promise.reject(new Error('Busy')) : 'Refunded.'));
    const middleware = [toolRetryMiddleware({ maxRetries: 3, initialDelayMs: 0 })];
    return createAgent({ model: llm, tools: [toolOf('verify', () => 'Fine.'), flaky], middleware });
  };
  const turns = [[{ tool: 'verify' }, refunding(5)], 'Done.'];

  test.each([
    [1, 'ok'],
    [9, 'error'],
  ])('is one call of its turn, with %i failures', async (failures, status) => {
    const result = await run(retrying(model, failures), 'Go', { script: { agent: turns } });
    expect(callsOf(result)).toEqual([
      ['verify', {}, 'ok'],
      ['refund', { amount: 5 }, status],
    ]);
    expect(result).not.toFollowTrajectory([{ tool: 'verify' }, { tool: 'refund' }]);
    expect(result).toHaveNoLoops();
    expect(() => expect(result).toHaveNoErrors()).toThrow('agent called refund, which threw "Busy", and was retried.');
  });

  test('replays with each of its attempts', async () => {
    const { model: llm } = await provider('chat', turns);
    const cassette = { path: cassettePath(), tools: true };
    const recorded = await run(retrying(llm, 1), 'Go', { cassette: { ...cassette, record: 'all' } });
    const replayed = await run(retrying(llm, 9), 'Go', { cassette: { ...cassette, record: 'none' } });
    expect(replayed.outline()).toBe(recorded.outline());
    expect(replayed).not.toHaveNoErrors();
  });
});

describe('a tool that code runs', () => {
  test.each([
    ["a provider's model", async () => (await provider('chat')).model.bindTools([extract])],
    ['a forced call', async () => (await provider('chat')).model.bindTools([extract], { tool_choice: 'extract' })],
    ["a test's own model", () => model.bindTools([extract])],
  ])('may be named extract, on %s', async (_name, modelOf) => {
    const llm = await modelOf();
    const team = async (prompt) => (await extract.invoke((await llm.invoke(prompt)).tool_calls[0])).text;
    const result = await run(team, 'Go', { script: { agent: [{ tool: 'extract', input: { file: 'a.zip' } }] } });
    expect(result.outline()).toBe(
      'Run completed\n  agent\n    extract({ file: "a.zip" }) = "Files."\n  returned "Files."',
    );
  });
  const extract = toolOf('extract', () => 'Files.');

  test('outside any agent is used, in its place, and shows in the outline', async () => {
    const agent = createAgent({ name: 'clerk', model });
    const wrapper = toolOf('refund', (input) => refund.invoke(input));
    const team = async (prompt) => agent.invoke({ messages: [prompt, await wrapper.invoke({ amount: 5 })] });
    const result = await run(team, 'Go', { script: { clerk: ['Done.'] } });
    expect(result).toHaveUsedTool('refund', { output: 'Refunded 5.', times: 1 });
    expect(JSON.parse(JSON.stringify(result))).toFollowTrajectory([{ tool: 'refund' }, { agent: 'clerk' }]);
    expect(result.outline()).toBe('Run completed\n  refund({ amount: 5 }) = "Refunded 5."\n  clerk\n    "Done."');
    expect(() => expect(result).toUseOnlyTools([])).toThrow('> refund({ amount: 5 })');
  });

  test('takes its stub where it is a runnable', async () => {
    const body = vi.fn();
    const wipe = RunnableLambda.from(body).asTool({ name: 'wipe', schema: z.object({}) });
    expect((await run(() => wipe.invoke({}), 'Go', { tools: { wipe: () => 'Stub.' } })).text).toBe('Stub.');
    expect(body).not.toHaveBeenCalled();
  });
});

describe('an MCP tool', () => {
  const failing = () => ({ isError: true, content: [{ type: 'text', text: 'No such file' }] });
  const reading = (q) => ({ agent: [{ tool: 'read', input: { q } }, 'Done.'] });

  test.each([
    ['a', 'No such file'],
    ['bad', 'No bad words'],
  ])("fails with the server's text for %s, also in a replay", async (q, text) => {
    const { model: llm } = await provider('chat', reading(q).agent);
    const team = createAgent({ model: llm, tools: await mcpTools({ read: failing }) });
    const cassette = { path: cassettePath(), tools: true };
    for (const record of ['all', 'none']) {
      const result = await run(team, 'Go', { cassette: { ...cassette, record } });
      expect(result).toHaveUsedTool('read', { status: 'error' });
      expect(() => expect(result).toHaveNoErrors()).toThrow(text);
    }
  });

  test.each([
    ['Text.', 'Text.'],
    [{ rows: 2 }, { rows: 2 }],
    [
      ['a', 'b'],
      ['a', 'b'],
    ],
    [['Text.', []], 'Text.'],
  ])('takes the stub %j', async (value, output) => {
    const team = createAgent({ model, tools: await mcpTools({ read: failing }) });
    const result = await run(team, 'Go', { script: reading('a'), tools: { read: () => value } });
    expect(result.toolCalls).toMatchObject([{ status: 'ok', output }]);
  });
});

describe('a returnDirect tool', () => {
  const query = toolOf('query', () => 'three rows', { returnDirect: true });
  const script = { clerk: [{ tool: 'query', text: 'Let me look.' }] };
  const agent = createAgent({ name: 'clerk', model, tools: [query] });
  const byHand = new StateGraph(MessagesAnnotation)
    .addNode('clerk', async ({ messages }) => ({ messages: [await model.bindTools([query]).invoke(messages)] }))
    .addNode('tools', new ToolNode([query]))
    .addEdge(START, 'clerk')
    .addEdge('clerk', 'tools');

  test.each([
    ['createAgent', agent],
    ['createAgent, streamed', agent, 'stream'],
    ['a function', (prompt) => agent.invoke({ messages: [prompt] })],
    ['createReactAgent', createReactAgent({ name: 'clerk', llm: model, tools: [query] })],
    ['a hand-built graph', byHand.compile()],
  ])('gives the answer of %s', async (_name, team, mode) => {
    const result = await run(team, 'Go', { script, mode });
    expect(result.text).toBe('three rows');
    expect(result).toBeAnsweredBy('clerk');
    expect(result.outline()).toBe(
      'Run completed\n  clerk\n    "Let me look."\n    query({}) = "three rows"\n    "three rows"',
    );
  });
});

test("a denial that quotes a call id of Gemini's client replays", async () => {
  const { model: llm } = await provider('gemini', [{ tool: 'send' }]);
  const tools = [toolOf('send', () => 'Sent.', { schema: z.object({}) })];
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { send: true } })];
  const team = createAgent({ model: llm, tools, middleware, checkpointer: new MemorySaver() });
  const path = cassettePath();
  for (const record of ['all', 'none'])
    expect((await run(team, 'Go', { approve: () => false, cassette: { path, record } })).text).toBe('Done.');
});
