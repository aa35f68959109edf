import Anthropic from '@anthropic-ai/sdk';
import { converse, costOf, run } from 'agent-matchers';
import { createGateway, generateText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { describe, expect, test } from 'vitest';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { geminiAt } from '../loops/clients.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { cassettePath, sse } from '../support/model-server.ts';
import { clients, KEY, officialClient, sdkModels, search, searching } from '../support/providers.ts';
import { serve } from '../support/server.ts';

const NOWHERE = 'http://127.0.0.1:9';
const messages = [{ role: 'user', content: 'Go' }];
const anyBudget = (it) => it.toFinishWithin({ usd: 100 });

const completion = (model, prompt_tokens, completion_tokens, rest = {}) => ({
  id: 'c',
  created: 1,
  model,
  choices: [{ index: 0, message: { role: 'assistant', content: 'Hi' }, finish_reason: 'stop' }],
  usage: { prompt_tokens, completion_tokens },
  ...rest,
});

/** A run of one request that asks for `model`. */
async function asking(model, reply, options, settings) {
  const { url } = await serve(() => reply);
  return run(() => officialClient(url).chat.completions.create({ model, messages, ...settings }), 'Go', options);
}

async function askingClaude(model, usage, options, content = []) {
  const { url } = await serve(() => ({ id: 'm', type: 'message', model, content, stop_reason: 'end_turn', usage }));
  const client = new Anthropic({ baseURL: url, apiKey: KEY });
  return run(() => client.messages.create({ model, max_tokens: 9, messages }), 'Go', options);
}

const scripted = (model, options, settings) =>
  run((prompt) => generateText({ model, prompt, ...settings }), 'Go', {
    script: { agent: [{ text: 'Hi', usage: { prompt: 100_000, completion: 0 } }] },
    ...options,
  });

describe('the model that answered', () => {
  const [haiku, opus] = [
    { input: 1, output: 5 },
    { input: 5, output: 25 },
  ];

  test.each([
    ['claude-haiku-4-5', 'claude-opus-4-8', { 'claude-haiku-4-5': haiku, 'claude-opus-4-8': opus }, 0.03],
    ['claude-haiku-4-5', 'claude-opus-4-8', { 'claude-haiku-4-5': haiku }, 0.03],
    ['gpt-4-1106-preview', 'gpt-4', undefined, 0.04],
    ['gpt-4o-mini', 'gpt-4o', undefined, 0.0125],
    ['gpt-4o', 'gpt-4o-2024-05-13', undefined, 0.02],
    ['gpt-4o', 'gpt-4o-2024-08-06', { 'gpt-4o': haiku }, 0.006],
    ['gpt-4o', 'gpt-4o-2024-05-13', { 'gpt-4o': haiku, 'gpt-4o-2024-05-13': opus }, 0.03],
    ['my-deployment', 'gpt-4o', undefined, 0.0125],
    ['my-deployment', 'gpt-4o', { 'my-deployment': haiku }, 0.006],
    ['anthropic/claude-opus-4.8-fast', 'anthropic/claude-opus-4.8', undefined, 0.06],
  ])('%s is asked for and %s answers, with the prices %j', async (asked, served, prices, usd) => {
    expect(costOf(await asking(asked, completion(served, 1000, 1000), { prices })).usd).toBe(usd);
  });

  test.each([
    ['gpt-4o', 'house-model', undefined],
    ['small', 'large', { small: haiku }],
    ['deepseek/deepseek-chat-v3.1:free', 'deepseek/deepseek-chat-v3.1', undefined],
    ['claude-opus-4-8-turbo', 'claude-opus-4-8-turbo', undefined],
  ])('%s is asked for and %s answers, which has no price', async (asked, served, prices) => {
    throws(await asking(asked, completion(served, 1000, 1000), { prices }), anyBudget, 'There is no price for');
  });

  test('a model in this process says who answered', async () => {
    const usage = { inputTokens: { total: 1000 }, outputTokens: { total: 1000 } };
    const reply = { content: [], finishReason: { unified: 'stop' }, usage, response: { modelId: 'claude-opus-4-8' } };
    const model = new MockLanguageModelV3({ modelId: 'claude-haiku-4-5', doGenerate: { ...reply, warnings: [] } });
    expect(costOf(await run((prompt) => generateText({ model, prompt }), 'Go')).byModel).toEqual({
      'claude-opus-4-8': 0.03,
    });
  });

  test("an advisor's tokens have its own price", async () => {
    const own = { input_tokens: 1000, output_tokens: 400 };
    const advisor = { type: 'advisor_message', model: 'claude-opus-4-8', input_tokens: 20_000, output_tokens: 2000 };
    for (const iterations of [[advisor], [{ type: 'message', ...own }, advisor]]) {
      const result = await askingClaude('claude-haiku-4-5', { ...own, iterations });
      expect(costOf(result)).toMatchObject({
        usd: 0.153,
        byModel: { 'claude-haiku-4-5': 0.003, 'claude-opus-4-8': 0.15 },
      });
    }
  });

  test.each([
    ['anthropic/claude-fable-5.1', 1],
    ['spacexai/grok-4.3', 0.125],
    ['google/gemini-3.1-pro-preview-customtools', 0.2],
    ['anthropic/claude-haiku-4.5-batch', 0.05],
  ])('the list has a price for %s', async (model, usd) => expect(costOf(await scripted(model)).usd).toBe(usd));

  test('the list has a price at a provider whose package has another name for it', async () => {
    const usage = { inputTokens: { total: 100_000 }, outputTokens: { total: 0 } };
    const doGenerate = { content: [], finishReason: { unified: 'stop' }, usage, warnings: [] };
    const model = new MockLanguageModelV3({
      provider: 'togetherai.chat',
      modelId: 'meta-llama/Llama-3.3-70B-Instruct-Turbo',
      doGenerate,
    });
    expect(costOf(await run((prompt) => generateText({ model, prompt }), 'Go')).usd).toBe(0.088);
  });
});

describe('each request has its own rates', () => {
  test('two attempts do not add up to the rate of a long prompt', async () => {
    const attempt = { usage: { prompt: 150_000, completion: 1000 } };
    const script = {
      clerk: [
        { error: { status: 500 }, ...attempt },
        { text: 'Hi', ...attempt },
      ],
    };
    const { url, requests } = await serve(() =>
      completion('gpt-5.4', 150_000, 1000, requests.length === 1 && { error: { message: 'Overloaded' } }),
    );
    const ask = () => officialClient(url).chat.completions.create({ model: 'gpt-5.4', messages });
    const live = await run(() => ask().then(ask), 'Go');
    expect([live.steps.length, costOf(live).usd]).toEqual([1, 0.78]);
    const team = aiSdk.build({ name: 'clerk', model: 'openai/gpt-5.4' });
    expect(costOf(await run(team, 'Go', { script, transport: 'http' })).usd).toBe(0.78);
  });

  test('a service tier is the one that the reply names, or else the one that was asked for', async () => {
    const costAt = async (asked, served, prices) =>
      costOf(
        await asking(
          'gpt-5',
          completion('gpt-5', 1e5, 0, { service_tier: served }),
          { prices },
          { service_tier: asked },
        ),
      ).usd;
    expect(await costAt('auto', 'priority')).toBe(0.25);
    expect(await costAt('priority', 'default')).toBe(0.125);
    expect(await costAt('flex', undefined)).toBe(0.0625);
    expect(await costAt('scale', 'scale', { 'gpt-5:scale': { input: 7, output: 7 } })).toBe(0.7);
    await expect(costAt('scale', 'scale', { 'gpt-5': { input: 1, output: 1 } })).rejects.toThrow('"gpt-5:scale"');
    for (const transport of ['memory', 'http']) {
      const settings = { providerOptions: { openai: { serviceTier: 'priority' } } };
      expect(costOf(await scripted(sdkModels['openai chat'](NOWHERE), { transport }, settings)).usd).toBe(0.35);
    }
  });

  test("Anthropic's fast mode has no price in the list", async () => {
    const result = await askingClaude('claude-opus-4-8', { input_tokens: 9, output_tokens: 9, speed: 'fast' });
    throws(result, anyBudget, 'the fast tier of claude-opus-4-8');
  });

  const raw = { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 20_000 };
  test.each([
    ['the usage', { ...raw, cache_creation: { ephemeral_1h_input_tokens: 20_000 } }, undefined, 0.2],
    ['the request', undefined, '1h', 0.2],
    ['neither', undefined, undefined, 0.125],
  ])('a write to the cache through the gateway, where %s says one hour', async (_where, given, ttl, usd) => {
    const usage = { inputTokens: { total: 20_000, cacheWrite: 20_000 }, outputTokens: { total: 0 }, raw: given };
    const { url } = await serve(() => ({ content: [], finishReason: { unified: 'stop' }, usage }));
    const model = createGateway({ baseURL: `${url}/v3/ai`, apiKey: KEY })('anthropic/claude-opus-4.8');
    const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral', ttl } } };
    expect(costOf(await run((prompt) => generateText({ model, prompt, providerOptions }), 'Go')).usd).toBe(usd);
  });

  test('a write to the cache for two times has no price, unless the usage splits it', async () => {
    const { url } = await serve(() => ({ content: [], stop_reason: 'end_turn', usage: raw }));
    const system = ['1h', '5m'].map((ttl) => ({ type: 'text', text: ttl, cache_control: { type: 'ephemeral', ttl } }));
    const body = { model: 'claude-opus-4-8', max_tokens: 9, system, messages };
    const result = await run(() => new Anthropic({ baseURL: url, apiKey: KEY }).messages.create(body), 'Go');
    throws(result, anyBudget, 'mixed-cache');
  });

  test("Gemini's audio, of which some was cached", async () => {
    const audio = (tokenCount) => [{ modality: 'AUDIO', tokenCount }];
    const usageMetadata = {
      promptTokenCount: 10_000,
      promptTokensDetails: audio(8000),
      cachedContentTokenCount: 4000,
      cacheTokensDetails: audio(3000),
      candidatesTokenCount: 100,
    };
    const { url } = await serve(() => ({ candidates: [{ finishReason: 'STOP' }], usageMetadata }));
    const result = await run(
      () => geminiAt(url).models.generateContent({ model: 'gemini-2.5-flash', contents: 'Go' }),
      'Go',
    );
    expect(costOf(result).usd).toBeCloseTo((1000 * 0.3 + 1000 * 0.03 + 5000 * 1 + 3000 * 0.1 + 100 * 2.5) / 1e6, 10);
  });
});

describe("a provider's tool", () => {
  const responding = async (output, options) => {
    const usage = { input_tokens: 1000, output_tokens: 0 };
    const { url } = await serve(() => ({ id: 'r', model: 'gpt-5', status: 'completed', output, usage }));
    return run(() => officialClient(url).responses.create({ model: 'gpt-5', input: 'Go' }), 'Go', options);
  };
  const item = (type, rest) => ({ type, id: type, status: 'completed', ...rest });

  test('five searches have five fees', async () => {
    const usage = { input_tokens: 1000, output_tokens: 0, server_tool_use: { web_search_requests: 5 } };
    expect(costOf(await askingClaude('claude-haiku-4-5', usage)).usd).toBe(0.051);
    const searches = Array(5).fill(item('web_search_call', { action: { type: 'search' } }));
    const free = [item('web_search_call', { action: { type: 'open_page' } }), item('mcp_call', { name: 'ask' })];
    expect(costOf(await responding([...searches, ...free])).usd).toBe(0.05125);
  });

  test('one without a listed fee throws, until `fees` has it', async () => {
    const output = [item('code_interpreter_call')];
    throws(await responding(output), anyBudget, 'fees: { "code_interpreter": dollars }');
    const prices = { 'gpt-5': { input: 1, output: 1, fees: { code_interpreter: 0.03 } } };
    expect(costOf(await responding(output, { prices })).usd).toBe(0.031);
  });
});

describe('a request that is no step', () => {
  const REPLIES = {
    '/v1/chat/completions': completion('gpt-5', 1000, 0),
    '/v1/embeddings': {
      model: 'text-embedding-3-small',
      data: [],
      usage: { prompt_tokens: 50_000, total_tokens: 50_000 },
    },
    '/v1/responses/compact': { output: [], usage: { input_tokens: 8000, output_tokens: 1000 } },
  };
  const embed = (client) => client.embeddings.create({ model: 'text-embedding-3-small', input: 'Go' });
  const teamThat = async (request) => {
    const client = officialClient((await serve(({ url }) => REPLIES[url] ?? {})).url);
    return async () => {
      await request(client);
      await client.chat.completions.create({ model: 'gpt-5', messages });
      return 'Hi';
    };
  };

  test.each([
    ['embeddings', embed, 51_000, 0.00225],
    ['a compaction', (client) => client.responses.compact({ model: 'gpt-5', input: 'Go' }), 10_000, 0.02125],
    [
      'a moderation',
      (client) => client.moderations.create({ model: 'omni-moderation-latest', input: 'Go' }),
      1000,
      0.00125,
    ],
  ])('%s: counted live, in a replay and over turns', async (_name, request, tokens, usd) => {
    const [team, path] = [await teamThat(request), cassettePath()];
    for (const cassette of [undefined, { path, record: 'all' }, { path, record: 'none' }]) {
      const result = await run(team, 'Go', { cassette });
      expect([result.tokens.total, costOf(result).usd]).toEqual([tokens, usd]);
      passes(result, (it) => it.toFinishWithin({ tokens, usd, steps: 1 }));
      fails(result, (it) => it.toFinishWithin({ tokens: tokens - 1 }));
    }
    expect((await converse(team, ['a', 'b'])).tokens.total).toBe(2 * tokens);
  });

  test.each([
    ['/generations', (client) => client.images.generate({ model: 'gpt-image-1', prompt: 'An otter' })],
    ['/speech', (client) => client.audio.speech.create({ model: 'tts-1', voice: 'alloy', input: 'Hi' })],
    [
      '/transcriptions',
      (client) => client.audio.transcriptions.create({ model: 'whisper-1', file: new File(['a'], 'a.wav') }),
    ],
    ['/decisions', (client) => client.post('/decisions', { body: { model: 'gpt-5', input: 'Go' } })],
  ])('%s is a gap, and only the known part can fail a budget', async (path, request) => {
    const result = await run(await teamThat(request), 'Go');
    expect(result.gaps).toContainEqual({ about: 'tokens (the run)', reason: expect.stringContaining(path) });
    for (const budget of [{ tokens: 1000 }, { usd: 1 }]) throws(result, (it) => it.toFinishWithin(budget), path);
    expect(fails(result, (it) => it.toFinishWithin({ tokens: 999 })).text).toContain('tokens: at least 1000, over');
    expect(fails(result, (it) => it.toFinishWithin({ usd: 0.001 })).text).toContain('usd: at least $0.00125, over');
    fails(result, (it) => it.toFinishWithin({ usd: 1, steps: 0 }));
  });

  test("one that a tool makes is its agent's", async () => {
    const { url, requests } = await serve(({ url: path }) => {
      const tool_calls = [{ id: 'a', type: 'function', function: { name: 'search', arguments: '{"q":"a"}' } }];
      const choices = [{ index: 0, message: { role: 'assistant', tool_calls }, finish_reason: 'tool_calls' }];
      return requests.length === 1 ? { ...REPLIES[path], choices } : REPLIES[path];
    });
    const tools = { search: { ...search, execute: () => embed(officialClient(url)) } };
    const result = await run(aiSdk.build({ name: 'clerk', model: sdkModels['openai chat'](url), tools }), 'Go');
    expect(costOf(result).byAgent).toEqual({ clerk: 0.0035 });
    passes(result, (it) => it.toFinishWithin({ tokens: 52_000, by: 'clerk' }));
    fails(result, (it) => it.toFinishWithin({ tokens: 51_999, by: 'clerk' }));
  });
});

test('a reply that broke off and was asked for again has an unknown cost', async () => {
  const { url, requests } = await serve((_request, response) => {
    const chunks = [{ choices: [{ index: 0, delta: { content: 'Hi' } }] }];
    chunks.push(requests.length === 1 ? { error: { message: 'Overloaded' } } : completion('gpt-5', 10, 5));
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(sse(chunks.map((data) => ({ data }))));
  });
  const ask = async () => {
    for await (const _ of await officialClient(url).chat.completions.create({
      model: 'gpt-5',
      messages,
      stream: true,
    }));
  };
  throws(await run(() => ask().catch(ask), 'Go'), (it) => it.toFinishWithin({ tokens: 15 }), 'A reply broke off');
});

test('a script that gives some turns no usage has no gap, and fails a budget that the others exceed', async () => {
  const team = aiSdk.build({ name: 'clerk', model: 'openai/gpt-5', tools: { search } });
  const result = await run(team, 'Go', {
    script: { clerk: [{ ...searching('a'), usage: { prompt: 1e5, completion: 0 } }, 'Hi'] },
  });
  expect(result.gaps).toEqual([]);
  for (const budget of [{ tokens: 10 }, { usd: 0.1 }]) fails(result, (it) => it.toFinishWithin(budget));
  for (const budget of [{ tokens: 1e5 }, { usd: 1 }])
    throws(result, (it) => it.toFinishWithin(budget), 'give every turn');
});

describe.each(['memory', 'http'])('in %s, the app sees the cached tokens of a script', (transport) => {
  const script = { '*': [{ text: 'Hi', usage: { prompt: 1000, cached: 777, completion: 10 } }] };
  const ASK = {
    'the AI SDK': async (model) => (await generateText({ model, prompt: 'Go' })).usage,
    createAgent: async (model) => (await model.invoke('Go')).usage_metadata,
    '@openai/agents': async (model) => {
      const { Agent, run: runAgent } = await import('@openai/agents');
      return (await runAgent(new Agent({ name: 'clerk', model }), 'Go')).rawResponses[0].usage;
    },
  };

  // Groq's package reads no count of cached tokens.
  const cases = clients.flatMap(({ name, modelAt }) => {
    const ask = ASK[name.split(' in ')[1]];
    return ask && !name.startsWith('groq') ? { name, ask, modelAt } : [];
  });
  test.each(cases)('$name', async ({ ask, modelAt }) => {
    const { output } = await run(async () => ({ ...(await ask(modelAt(NOWHERE))) }), 'Go', { script, transport });
    expect(JSON.stringify(output)).toMatch(/"(cacheReadTokens|cache_read|cached_tokens)":777/);
    expect(output.inputTokens ?? output.input_tokens).toBe(1000);
  });
});
