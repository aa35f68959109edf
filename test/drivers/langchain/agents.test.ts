import { createRequire } from 'node:module';
import { InMemoryCache } from '@langchain/core/caches';
import { awaitAllCallbacks } from '@langchain/core/callbacks/promises';
import { MemorySaver } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { run } from 'agent-matchers';
import {
  createAgent,
  createMiddleware,
  humanInTheLoopMiddleware,
  modelCallLimitMiddleware,
  modelRetryMiddleware,
  tool,
  toolStrategy,
} from 'langchain';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../../conformance/frameworks/langchain.ts';
import { serve } from '../../support/server.ts';

afterEach(() => vi.unstubAllEnvs());

const search = tool(({ q }, { context }) => `${q} for ${context?.user}`, {
  name: 'search',
  description: 'Searches',
  schema: z.object({ q: z.string() }),
});
const script = { agent: [{ tool: 'search', input: { q: 'a' } }, 'Done.'] };
const Rating = z.object({ n: z.number() });

test.each([
  ['ChatOpenAI', 'generate', () => new ChatOpenAI({ model: 'gpt-5' })],
  ['ChatOpenAI', 'stream', () => new ChatOpenAI({ model: 'gpt-5' })],
  ['a model id', 'generate', () => 'openai:gpt-5'],
  ['a model id', 'stream', () => 'openai:gpt-5'],
])('%s needs no key under a script, in mode %s', async (_name, mode, modelOf) => {
  const { url, requests } = await serve();
  vi.stubEnv('OPENAI_BASE_URL', url);
  const result = await run(createAgent({ model: modelOf(), tools: [search] }), 'Go', {
    mode,
    script,
    context: { user: 'Ada' },
  });
  expect(result.outline()).toBe('Run completed\n  agent\n    search({ q: "a" }) = "a for Ada"\n    "Done."');
  for (const responseFormat of [Rating, toolStrategy(Rating), toolStrategy(Rating.meta({ title: 'Rating' }))]) {
    const rated = await run(createAgent({ model: modelOf(), tools: [search], responseFormat }), 'Go', {
      mode,
      script: { agent: [{ output: { n: 4 } }] },
    });
    expect([rated.output, rated.outline()]).toEqual([{ n: 4 }, 'Run completed\n  agent\n    { n: 4 }']);
  }
  expect(requests).toEqual([]);
});

test("a model's own structured output under a schema's title is no tool call", async () => {
  const model = new OwnChatModel(() => ({ tool: 'Rating', input: { n: 4 } }));
  const result = await run(
    createAgent({ model, responseFormat: toolStrategy(Rating.meta({ title: 'Rating' })) }),
    'Go',
  );
  expect([result.output, result.toolCalls]).toEqual([{ n: 4 }, []]);
});

test.each(['jsonSchema', 'functionCalling'])(
  'a bare model call is traced and scripted, with structured output by %s',
  async (method) => {
    const model = new ChatOpenAI({ model: 'gpt-5' });
    const result = await run((prompt) => model.withStructuredOutput(Rating, { method }).invoke(prompt), 'Go', {
      script: { agent: [{ output: { n: 4 } }] },
    });
    expect(result.outline()).toBe('Run completed\n  agent\n    { n: 4 }');
  },
);

test('a function may return the state, or a stream of any kind', async () => {
  const agent = createAgent({ model: new ChatOpenAI({ model: 'gpt-5' }), tools: [search] });
  const input = { messages: [{ role: 'user', content: 'Go' }] };
  const tokens = async function* () {
    for await (const { event, data } of agent.streamEvents(input, { version: 'v2' }))
      if (event === 'on_chat_model_stream') yield data.chunk.text;
  };
  const third = async () => (await agent.streamEvents(input, { version: 'v3' })).output;
  for (const team of [
    () => agent.invoke(input),
    ...['values', 'updates', 'messages', ['updates', 'messages']].map(
      (streamMode) => () => agent.stream(input, { streamMode }),
    ),
    tokens,
    third,
  ]) {
    const result = await run(team, 'Go', { script });
    expect([result.text, result.toolCalls.length]).toEqual(['Done.', 1]);
  }
});

test.each(['end', 'error'])(
  'the cap of modelCallLimitMiddleware is `step-limit` with exitBehavior %s',
  async (exitBehavior) => {
    const agent = createAgent({
      model: new OwnChatModel(),
      tools: [search],
      middleware: [modelCallLimitMiddleware({ runLimit: 2, exitBehavior })],
    });
    const result = await run(agent, 'Go', { script: { agent: () => script.agent[0] } });
    expect([result.status, result.steps.length]).toEqual(['step-limit', 2]);
  },
);

test('a call that middleware retries is one step, with an error', async () => {
  const agent = createAgent({
    model: new OwnChatModel(),
    middleware: [modelRetryMiddleware({ initialDelayMs: 1, jitter: false })],
  });
  const result = await run(agent, 'Go', { script: { agent: [{ error: 'Overloaded' }, 'Done.'] } });
  expect([result.text, result.steps.length]).toEqual(['Done.', 1]);
  expect(() => expect(result).toHaveNoErrors()).toThrow('and was retried');
});

test('approvals that come one call at a time', async () => {
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { search: true }, interruptMode: 'per_call' })];
  const agent = createAgent({
    model: new OwnChatModel(),
    tools: [search],
    middleware,
    checkpointer: new MemorySaver(),
  });
  const calls = ['a', 'b'].map((q) => ({ tool: 'search', input: { q } }));
  const result = await run(agent, 'Go', {
    script: { agent: [calls, 'Done.'] },
    approve: ({ input }) => input.q === 'b',
  });
  expect(result.toolCalls.map(({ status }) => status)).toEqual(['rejected', 'ok']);
});

test("a script neither reads nor fills a model's cache", async () => {
  const model = Object.assign(new OwnChatModel(() => 'Own.'), { cache: new InMemoryCache() });
  expect((await run(() => model.invoke('Go'), 'Go', { script: { agent: ['One.'] } })).text).toBe('One.');
  expect((await model.invoke('Go')).text).toBe('Own.');
  expect((await run(() => model.invoke('Go'), 'Go', { script: { agent: ['Two.'] } })).text).toBe('Two.');
});

test('the CommonJS build is traced as well', async () => {
  const require = createRequire(import.meta.url);
  const model = new (require('@langchain/openai').ChatOpenAI)({ model: 'gpt-5' });
  const { createAgent: create, tool: toolOf } = require('langchain');
  const agent = create({
    model,
    tools: [toolOf(() => 'Found.', { name: 'search', description: '', schema: search.schema })],
  });
  expect(await run(agent, 'Go', { script })).toHaveUsedTool('search', { output: 'Found.' });
});

test('a scripted run sends nothing to LangSmith, although another run does', async () => {
  const { url, requests } = await serve();
  vi.stubEnv('LANGSMITH_TRACING', 'true');
  vi.stubEnv('LANGSMITH_ENDPOINT', url);
  vi.stubEnv('LANGSMITH_API_KEY', 'test');
  vi.stubEnv('LANGCHAIN_CALLBACKS_BACKGROUND', 'false');
  const agent = createAgent({ model: new OwnChatModel(() => 'Own.'), tools: [search] });
  await run(agent, 'Go', { script });
  await awaitAllCallbacks();
  expect(requests).toEqual([]);
  await run(agent, 'Go');
  await awaitAllCallbacks();
  expect(requests).not.toEqual([]);
});

test("a call has the input that its tool ran with, and a hook's model does not answer", async () => {
  const model = new OwnChatModel();
  const middleware = createMiddleware({
    name: 'guard',
    wrapToolCall: (request, handler) =>
      handler({ ...request, toolCall: { ...request.toolCall, args: { q: 'edited' } } }),
    afterAgent: async () => void (await model.invoke('Safe?')),
  });
  const result = await run(createAgent({ model, tools: [search], middleware: [middleware] }), 'Go', {
    script: { agent: [...script.agent, 'SAFE'] },
  });
  expect(result.outline()).toBe(
    'Run completed\n  agent\n    search({ q: "edited" }) = "edited for undefined"\n    "Done."\n    "SAFE"',
  );
});

test('a tool that another tool calls is traced, and a misspelt stub keeps it from running', async () => {
  const body = vi.fn(() => 'Refunded');
  const refund = tool(body, { name: 'refund', description: '', schema: z.object({}) });
  const outer = tool(() => refund.invoke({}), { name: 'search', description: '', schema: search.schema });
  const agent = createAgent({ model: new OwnChatModel(), tools: [outer] });
  for (const team of [agent, () => refund.invoke({})])
    await expect(run(team, 'Go', { script, tools: { refnud: () => '' }, realTools: true })).rejects.toThrow(
      'Did you mean refund?',
    );
  expect(body).not.toHaveBeenCalled();
  expect(await run(agent, 'Go', { script })).toHaveUsedTool('refund', { by: 'agent' });
});
