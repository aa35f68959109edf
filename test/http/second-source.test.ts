// What crosses the wire counts for every step, whatever a framework makes of it.
import { ChatAnthropic } from '@langchain/anthropic';
import { ChatGoogleGenerativeAI } from '@langchain/google-genai';
import { run } from 'agent-matchers';
import { generateText, wrapLanguageModel } from 'ai';
import { describe, expect, test } from 'vitest';
import { traceOf } from '../../src/trace/read.ts';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { langChainAgent } from '../conformance/frameworks/langchain.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { clients, KEY, officialClient, sdkModels } from '../support/providers.ts';
import { anthropicOpening, bodies, genAi, rawClients, replying } from './clients.ts';

const SECRET = 'hunter2';
const raw = (format, rest) => (url) => () => rawClients[format].ask(url, rest).then(() => 'Done.');
const onDriver = (framework, modelAt) => (url) => framework.build({ name: 'agent', model: modelAt(url) });
const chatAnthropic = (url) =>
  new ChatAnthropic({ model: 'claude-sonnet-4-5', apiKey: KEY, anthropicApiUrl: url, maxRetries: 0 });
const chatGemini = (baseUrl) => new ChatGoogleGenerativeAI({ model: 'gemini-2.5-flash', apiKey: KEY, baseUrl });
const named = (pattern) =>
  clients.filter(({ name }) => pattern.test(name)).map((it) => [it.name, onDriver(it.framework, it.modelAt)]);

const teams = {
  chat: [['raw', raw('chat')], ...named(/chat|ChatOpenAI in/)],
  responses: [['raw', raw('responses')], ...named(/responses/)],
  anthropic: [
    ['raw', raw('anthropic')],
    ...named(/anthropic/),
    ['ChatAnthropic', onDriver(langChainAgent, chatAnthropic)],
  ],
  gemini: [['raw', raw('gemini')], ...named(/google in the/), ['LangChain', onDriver(langChainAgent, chatGemini)]],
};
const anthropicStreams = [['raw', raw('anthropic', { stream: true })], ...teams.anthropic.slice(1)];

/** The run live, while it is recorded, and replayed. */
async function everyWay(teamAt, reply, options) {
  const team = teamAt((await replying(reply)).url);
  const path = cassettePath();
  const results = [];
  for (const cassette of [undefined, { path, record: 'all' }, path])
    results.push(await run(team, 'Go', { cassette, ...options }));
  return results;
}

const count = (input_tokens, output_tokens, type) => ({ input_tokens, output_tokens, type });
const iterations = [count(180_000, 3500, 'compaction'), count(23, 5, 'message')];

describe.each([
  ['thoughts', 'gemini', bodies.gemini({}, { thoughtsTokenCount: 900, totalTokenCount: 915 }), 915],
  ["a tool's prompt", 'gemini', bodies.gemini({}, { toolUsePromptTokenCount: 5000, totalTokenCount: 5015 }), 5015],
  ['a compaction', 'anthropic', bodies.anthropic({ usage: { ...count(23, 5), iterations } }), 183_528],
  [
    'a larger total',
    'chat',
    bodies.chat({}, { usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 99 } }),
    99,
  ],
])('tokens include %s', (_what, format, reply, total) => {
  test.each(teams[format])('%s', async (_name, teamAt) => {
    expect((await everyWay(teamAt, reply)).map(({ tokens }) => tokens.total)).toEqual([total, total, total]);
  });
});

test.each(anthropicStreams)(
  'a null at the end of a stream does not erase its cache reads: %s',
  async (name, teamAt) => {
    const usage = { input_tokens: null, cache_read_input_tokens: null, output_tokens: 5 };
    const events = [
      ...anthropicOpening({ ...count(10, 1), cache_read_input_tokens: 1100 }),
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
    const results = await everyWay(teamAt, events, { mode: name === 'raw' ? undefined : 'stream' });
    expect(results.map(({ tokens }) => tokens.total)).toEqual([1115, 1115, 1115]);
  },
);

test('a stream that ends before its count has no tokens', async () => {
  const { url } = await replying(anthropicOpening(count(10, 1)));
  expect((await run(raw('anthropic', { stream: true })(url), 'Go')).steps[0].tokens).toBeUndefined();
});

test('a fallback inside the model adds to the tokens of the reply that it replaces', async () => {
  const incomplete = {
    status: 'incomplete',
    incomplete_details: { reason: 'max_output_tokens' },
    usage: count(10, 9000),
  };
  const { url } = await replying(bodies.responses(incomplete), bodies.responses());
  const middleware = { wrapGenerate: ({ doGenerate }) => doGenerate().then(doGenerate) };
  const model = wrapLanguageModel({ model: sdkModels['openai responses'](url), middleware });
  expect((await run(aiSdk.build({ name: 'agent', model }), 'Go')).tokens.total).toBe(9025);
});

const incomplete = (reason) => bodies.responses({ status: 'incomplete', incomplete_details: { reason } });

describe.each([
  ['chat', 'length', bodies.chat({ finish_reason: 'length' })],
  ['chat', 'content_filter', bodies.chat({ finish_reason: 'content_filter' })],
  ['responses', 'length', incomplete('max_output_tokens')],
  ['responses', 'content_filter', incomplete('content_filter')],
  ['anthropic', 'length', bodies.anthropic({ stop_reason: 'max_tokens' })],
  ['anthropic', 'content_filter', bodies.anthropic({ stop_reason: 'refusal' })],
  ['gemini', 'length', bodies.gemini({ finishReason: 'MAX_TOKENS' })],
  ['gemini', 'content_filter', bodies.gemini({ finishReason: 'SAFETY' })],
])('a %s reply that ends in %s is an error', (format, why, reply) => {
  test.each(teams[format])('%s', async (_name, teamAt) => {
    const result = await run(teamAt((await replying(reply)).url), 'Go', { throwOnError: false });
    expect(() => expect(result).toHaveNoErrors()).toThrow(`(${why})`);
  });
});

describe('a failure inside a 200 counts once', () => {
  const errorsOf = (result) => traceOf(result).branches[0].activations[0].work.flatMap(({ errors }) => errors);

  test.each(teams.responses)('a failed response: %s', async (_name, teamAt) => {
    const { url } = await replying(
      bodies.responses({ status: 'failed', error: { code: 'server_error', message: 'Broke' } }),
    );
    const result = await run(teamAt(url), 'Go', { throwOnError: false });
    expect(errorsOf(result)).toHaveLength(1);
    expect(() => expect(result).toHaveNoErrors()).toThrow(/agent's model failed with (?!.*was retried)/);
  });

  test.each(anthropicStreams)('an error event: %s', async (name, teamAt) => {
    const error = { type: 'error', error: { type: 'api_error', message: 'Broke' } };
    const team = teamAt((await replying([...anthropicOpening(count(10, 1)), error])).url);
    const result = await (name === 'raw'
      ? run(() => team().catch(() => 'Sorry.'), 'Go')
      : run(team, 'Go', { mode: 'stream', throwOnError: false }));
    expect([errorsOf(result).length, result.status]).toEqual([1, name === 'raw' ? 'completed' : 'failed']);
    expect(() => expect(result).toHaveNoErrors()).toThrow('Broke');
  });
});

describe('all that was sent counts as prompted', () => {
  const inUser = (block) => ({ messages: [{ role: 'user', content: [block] }] });
  const base64 = Buffer.from(SECRET).toString('base64');

  test.each([
    [
      'a document',
      'anthropic',
      inUser({ type: 'document', source: { type: 'text', media_type: 'text/plain', data: SECRET } }),
    ],
    ['a search result', 'anthropic', inUser({ type: 'search_result', source: 's', title: SECRET, content: [] })],
    [
      "a custom tool's output",
      'responses',
      { input: [{ type: 'custom_tool_call_output', call_id: 'c', output: SECRET }] },
    ],
    ["a stored prompt's variable", 'responses', { prompt: { id: 'p', variables: { customer_id: SECRET } } }],
    [
      "a call's arguments",
      'chat',
      { messages: [{ role: 'assistant', tool_calls: [{ function: { name: 'f', arguments: SECRET } }] }] },
    ],
    ['a field that we do not know', 'chat', { documents: [{ body: SECRET }] }],
    ['a text file', 'gemini', { contents: [{ inlineData: { mimeType: 'text/plain', data: base64 } }] }],
    [
      'system_instruction',
      'gemini',
      { httpOptions: { extraBody: { system_instruction: { parts: [{ text: SECRET }] } } } },
    ],
  ])('%s', async (_what, format, rest) => {
    const { url } = await modelServer(() => 'Hi');
    for (const script of [undefined, { agent: ['Hi'] }])
      expect(await run(raw(format, rest)(url), 'Go', { script })).toHavePrompted('agent', SECRET);
  });

  test('but not settings or tool definitions', async () => {
    const { url } = await modelServer(() => 'Hi');
    const rest = { ...rawClients.chat.offer(SECRET), model: SECRET, user: SECRET, metadata: { note: SECRET } };
    expect(await run(raw('chat', rest)(url), 'Go')).not.toHavePrompted('agent', SECRET);
  });

  test("what a model's middleware adds", async () => {
    const middleware = {
      transformParams: ({ params }) => ({ ...params, providerOptions: { openai: { instructions: SECRET } } }),
    };
    const teamAt = (url) =>
      aiSdk.build({
        name: 'agent',
        model: wrapLanguageModel({ model: sdkModels['openai responses'](url), middleware }),
      });
    const scripted = await run(teamAt('http://127.0.0.1:9'), 'Go', { script: { agent: ['Hi'] }, transport: 'http' });
    for (const result of [scripted, ...(await everyWay(teamAt, bodies.responses()))])
      expect(result).toHavePrompted('agent', SECRET);
  });

  describe('history that the provider keeps', () => {
    const second = (url, openai) =>
      generateText({
        model: sdkModels['openai responses'](url),
        prompt: 'And now?',
        providerOptions: { openai },
        experimental_telemetry: { functionId: 'second' },
      }).then(({ text }) => text);

    test.each([
      ['previous_response_id', {}, ({ id }) => ({ previousResponseId: id })],
      ['a conversation', { conversation: { id: 'conv_1' } }, () => ({ conversation: 'conv_1' })],
    ])('by %s, without the instructions of earlier turns', async (_how, first, next) => {
      const teamAt = (url) => async () =>
        second(url, next(await rawClients.responses.ask(url, { input: SECRET, instructions: 'Be brief.', ...first })));
      const scripted = await run(teamAt('http://127.0.0.1:9'), 'Go', { script: { '*': ['Hi'] } });
      for (const result of [scripted, ...(await everyWay(teamAt, bodies.responses()))]) {
        expect(result).toHavePrompted('second', SECRET);
        expect(result).toHavePrompted('second', 'Hi');
        expect(result).not.toHavePrompted('second', 'Be brief.');
      }
    });

    test('items that the run wrote to a conversation', async () => {
      const { url } = await replying({ id: 'conv_1' }, {}, bodies.responses());
      const team = async () => {
        const { conversations } = officialClient(url);
        const { id } = await conversations.create({ items: [{ role: 'user', content: SECRET }] });
        await conversations.items.create(id, { items: [{ role: 'user', content: 'Later' }] });
        return second(url, { conversation: id });
      };
      const result = await run(team, 'Go');
      expect(result).toHavePrompted('second', SECRET);
      expect(result).toHavePrompted('second', 'Later');
    });

    test("Gemini's cached content", async () => {
      const { url } = await replying({ name: 'cachedContents/1' }, bodies.gemini());
      const team = async () => {
        const { name } = await genAi(url).caches.create({ model: 'm', config: { contents: SECRET } });
        return raw('gemini', { cachedContent: name })(url)();
      };
      expect(await run(team, 'Go')).toHavePrompted('agent', SECRET);
    });
  });
});
