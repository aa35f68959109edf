import { StringOutputParser } from '@langchain/core/output_parsers';
import { Annotation, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { run } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import { createAgent, tool } from 'langchain';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../../conformance/frameworks/langchain.ts';
import { errorOf } from '../../support/messages.ts';
import { unreachableModel } from '../../support/models.ts';

const model = new OwnChatModel();
const sources = Annotation({ reducer: (all, added) => all.concat(added), default: () => [] });
const rag = (options?) =>
  new StateGraph(Annotation.Root({ question: Annotation(), sources, answer: Annotation() }))
    .addNode('retrieve', ({ question }) => ({ sources: [`On ${question}`] }))
    .addNode('write', async (state) => ({ answer: (await model.invoke(state.sources.join())).text }))
    .addEdge(START, 'retrieve')
    .addEdge('retrieve', 'write')
    .compile(options);
const chat = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, count: Annotation() }))
  .addNode('write', async ({ messages, count = 0n }) => ({
    messages: [await model.invoke(messages)],
    count: count + 1n,
  }))
  .addEdge(START, 'write')
  .compile();
const script = { write: ['They float.'] };
const final = { question: 'otters', sources: ['On otters'], answer: 'They float.' };
const drain = async (chunks) => {
  for await (const _ of await chunks);
};

describe.each(['generate', 'stream'])('in mode %s', (mode) => {
  test.each([{}, { checkpointer: new MemorySaver() }])('a state goes in and comes out', async (options) => {
    const graph = rag(options);
    const result = await run(graph, { state: { question: 'otters' } }, { script, mode });
    expect([result.state, result.output]).toEqual([final, final]);
    expect(result).toHaveOutput('They float.');
    const next = await run(graph, { state: { question: 'owls' } }, { script, mode, after: result });
    expect(next.state.sources).toEqual(['On otters', 'On owls']);
  });

  test('a prompt gives the state too, whatever that holds', async () => {
    const result = await run(chat, 'Hi', { script, mode });
    expect([result.text, result.output, result.state.count, result.state.messages.length]).toEqual([
      'They float.',
      undefined,
      1n,
      2,
    ]);
    const given = await run(
      chat,
      { state: { messages: [{ role: 'user', content: 'Hi' }], count: 4n } },
      { script, mode },
    );
    expect([given.text, given.state.count]).toEqual(['They float.', 5n]);
  });

  test('a run that failed has the state so far', async () => {
    const result = await run(
      rag(),
      { state: { question: 'otters' } },
      { script: { write: [{ error: 'Down' }] }, mode, throwOnError: false },
    );
    expect(result.state).toEqual({ question: 'otters', sources: ['On otters'] });
  });
});

test.each([
  ['returns it', (question) => rag().invoke({ question })],
  ['returns one field', async (question) => (await rag().invoke({ question })).answer],
  ['streams updates', (question) => drain(rag().stream({ question }, { streamMode: 'updates' }))],
  ['streams messages', (question) => drain(rag().stream({ question }, { streamMode: 'messages' }))],
])('a function that %s gives the state', async (_name, team) => {
  expect((await run(team, 'otters', { script })).state).toEqual(final);
});

test.each([
  [
    'a graph with messages',
    (content) => chat.streamEvents({ messages: [{ role: 'user', content }] }, { version: 'v2' }),
  ],
  [
    'the same in version 3',
    (content) => createAgent({ model }).streamEvents({ messages: [{ role: 'user', content }] }, { version: 'v3' }),
  ],
  ['a graph without messages', (question) => rag().streamEvents({ question }, { version: 'v2' })],
  ['a model', (prompt) => model.streamEvents(prompt, { version: 'v2' })],
  ['a chain', (prompt) => model.pipe(new StringOutputParser()).streamEvents(prompt, { version: 'v2' })],
])('streamEvents() of %s gives its text', async (_name, team) => {
  const result = await run(team, 'otters', { script: { '*': ['They float.'] } });
  expect(result.text).toBe('They float.');
  expect(result.outline()).not.toMatch(/run_id|params/);
});

test("a sub-agent's state is not the run's, and it keeps a checkpointer of its own", async () => {
  const helper = createAgent({ name: 'helper', model, checkpointer: new MemorySaver() });
  const ask = async () =>
    (await helper.invoke({ messages: 'Next' }, { configurable: { thread_id: 't', checkpoint_ns: '' } })).messages
      .length;
  const team = createAgent({ name: 'main', model, tools: [tool(ask, { name: 'ask', schema: z.object({}) })] });
  const go = () => run(team, 'Go', { script: { main: [{ tool: 'ask' }, 'Done.'], helper: ['Yes.'] } });
  await go();
  expect((await go()).state.messages.at(-1).text).toBe('Done.');
  expect(Object.keys(helper.checkpointer.storage)).toEqual(['t']);
});

test('mistakes with a state', async () => {
  const attempts = [
    run(rag(), 'otters'),
    run(rag(), { state: { questoin: 'otters' } }),
    run(rag(), { state: { topic: 'otters' } }),
    run(rag(), { state: 'otters' }),
    run(rag(), { state: {}, script }),
    run(chat, 'Hi', { state: {} }),
    run(new ToolLoopAgent({ model: unreachableModel() }), { state: {} }),
  ];
  expect((await Promise.all(attempts.map(errorOf))).map(({ name, message }) => `${name}: ${message}`)).toEqual([
    "UsageError: This graph's state has no `messages` to put the prompt in. Start it from a state: run(graph, { state: { question: ... } }).",
    'UsageError: run(): `state`: unknown field `questoin`. Did you mean `question`?',
    'UsageError: run(): `state`: unknown field `topic`. The fields are question, sources, answer.',
    'UsageError: run(): `state` must be an object, but it is "otters".',
    'UsageError: run(): `script` cannot stand beside `state`. Options come third: run(graph, { state }, options).',
    'UsageError: run(): `state` is no option. It takes the place of the prompt: run(graph, { state }, options).',
    'UsageError: Only a graph starts from `{ state }`. Give an AI SDK agent a prompt.',
  ]);
});
