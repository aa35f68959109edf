import { InMemoryCache } from '@langchain/core/caches';
import { AIMessage, HumanMessage, ToolMessage } from '@langchain/core/messages';
import { run } from 'agent-matchers';
import { createAgent, createMiddleware, modelFallbackMiddleware, toolStrategy } from 'langchain';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../../conformance/frameworks/langchain.ts';
import { cassettePath } from '../../support/model-server.ts';
import { TOKENS } from '../../witness/formats.ts';
import { callsOf, models, provider, toolOf } from './support.ts';

const FORMATS = Object.keys(models);
const MODES = ['generate', 'stream'];
const search = toolOf('search', () => 'Found.', { schema: z.object({ q: z.string().optional() }) });

describe.each(MODES)('in mode %s', (mode) => {
  test.each(FORMATS)('a reply on %s counts all its tokens, and says if it is cut off', async (format) => {
    const { model } = await provider(format, [
      { text: 'It', finish: 'length' },
      { text: 'No', finish: 'content_filter' },
    ]);
    const ask = () => run(createAgent({ model }), 'Go', { mode });
    for (const cutOff of ['(length)', '(content_filter)']) {
      const result = await ask();
      expect([result.status, result.tokens.total]).toEqual(['completed', TOKENS]);
      expect(() => expect(result).toHaveNoErrors()).toThrow(cutOff);
    }
    expect(await ask()).toHaveNoErrors();
  });

  const mcp = { type: 'mcp_call', id: 'm', server_label: 'git', name: 'delete_repo', arguments: '{"repo":"a"}' };
  const use = (type, name, input) => ({ type, id: name, name, input });
  test.each([
    [
      'responses',
      [{ type: 'web_search_preview' }, { type: 'mcp', server_label: 'git', server_url: 'https://git.invalid' }],
      [
        { type: 'mcp_list_tools', id: 'l', server_label: 'git', tools: [] },
        { type: 'web_search_call', id: 'w', status: 'completed', action: { type: 'search', query: 'a' } },
        { ...mcp, error: 'Forbidden' },
        { type: 'code_interpreter_call', id: 'c', status: 'completed', code: '1', container_id: 'x', outputs: [] },
        { ...mcp, type: 'mcp_approval_request', id: 'r', name: 'push' },
      ],
      [
        ['web_search_preview', { type: 'search', query: 'a' }, 'ok'],
        ['delete_repo', { repo: 'a' }, 'error'],
        ['code_interpreter', { code: '1' }, 'ok'],
        ['push', { repo: 'a' }, 'pending'],
      ],
    ],
    [
      'anthropic',
      [{ type: 'web_search_20250305', name: 'web_search' }],
      [
        use('server_tool_use', 'web_search', { query: 'a' }),
        { type: 'web_search_tool_result', tool_use_id: 'web_search', content: [] },
        use('server_tool_use', 'web_fetch', { url: 'a' }),
        { type: 'web_fetch_tool_result', tool_use_id: 'web_fetch', content: { type: 'web_fetch_tool_result_error' } },
        use('mcp_tool_use', 'delete_repo', { repo: 'a' }),
        { type: 'mcp_tool_result', tool_use_id: 'delete_repo', is_error: true, content: [] },
      ],
      [
        ['web_search', { query: 'a' }, 'ok'],
        ['web_fetch', { url: 'a' }, 'error'],
        ['delete_repo', { repo: 'a' }, 'error'],
      ],
    ],
    [
      'gemini',
      [{ codeExecution: {} }],
      [{ executableCode: { code: '1' } }, { codeExecutionResult: { outcome: 'OUTCOME_OK', output: '1' } }],
      [['codeExecution', { code: '1' }, 'ok']],
    ],
  ])("the provider's own tools on %s are tool calls", async (format, tools, items, calls) => {
    const { model } = await provider(format, [{ items, text: 'Done.' }]);
    expect(callsOf(await run(createAgent({ model, tools }), 'Go', { mode }))).toEqual(calls);
  });

  test("a provider's result in a later step belongs to its call", async () => {
    const { model } = await provider('anthropic', [
      { items: [use('server_tool_use', 'web_search', { query: 'a' })], calls: [{ tool: 'search' }] },
      { items: [{ type: 'web_search_tool_result', tool_use_id: 'web_search', content: [] }], text: 'Done.' },
    ]);
    const tools = [{ type: 'web_search_20250305', name: 'web_search' }, search];
    expect(callsOf(await run(createAgent({ model, tools }), 'Go', { mode }))).toEqual([
      ['web_search', { query: 'a' }, 'ok'],
      ['search', {}, 'ok'],
    ]);
  });

  test("a provider's tool takes a stub under a script, and refuses one without", async () => {
    const { model, requests } = await provider('responses');
    const team = createAgent({ model, tools: [{ type: 'web_search' }] });
    const tools = { web_search: () => 'Hits.' };
    const result = await run(team, 'Go', { mode, tools, script: { agent: [{ tool: 'web_search' }, 'Done.'] } });
    expect(result.outline()).toBe('Run completed\n  agent\n    web_search({}) = "Hits."\n    "Done."');
    await expect(run(team, 'Go', { mode, tools })).rejects.toThrow('cannot replace a tool that runs at the provider');
    expect(requests).toEqual([]);
  });
});

test.each(FORMATS)("a script calls nothing where the tool choice is 'none', on %s", async (format) => {
  const { model } = await provider(format);
  const wrapModelCall = (request, handler) => handler({ ...request, toolChoice: 'none' });
  const team = createAgent({ model, tools: [search], middleware: [createMiddleware({ name: 'no', wrapModelCall })] });
  await expect(run(team, 'Go', { script: { agent: [{ tool: 'search' }] } })).rejects.toThrow("tool choice is 'none'");
});

describe('toolStrategy', () => {
  const schemas = [z.object({ stars: z.number() }), z.object({ complaint: z.string() })];
  const titled = schemas.map((schema, index) => schema.meta({ title: `Kind${index}` }));

  test.each(FORMATS.flatMap((format) => ['memory', 'http'].map((transport) => [format, transport])))(
    'takes an output for any of its schemas, on %s in %s',
    async (format, transport) => {
      const { model } = await provider(format);
      for (const kinds of [schemas, titled]) {
        const team = createAgent({ model, tools: [search], responseFormat: toolStrategy(kinds) });
        for (const output of [{ stars: 4 }, { complaint: 'Late' }]) {
          const result = await run(team, 'Go', { transport, script: { agent: [{ output }] } });
          expect([result.output, result.toolCalls]).toEqual([output, []]);
          expect(result).toHaveNoErrors();
        }
      }
    },
  );

  test('that refuses an output is an error, although the next one fits', async () => {
    const team = createAgent({ model: new OwnChatModel(), responseFormat: toolStrategy(schemas[0]) });
    const result = await run(team, 'Go', { script: { agent: [{ output: { stars: 'x' } }, { output: { stars: 4 } }] } });
    expect(result.outline()).toBe('Run completed\n  agent\n    { stars: 4 }');
    expect(() => expect(result).toHaveNoErrors()).toThrow('Its output was refused: Failed to parse');
  });
});

test('all that a model gets counts as prompted, and what the app keeps does not', async () => {
  const { model } = await provider('responses', [], { modelKwargs: { instructions: 'in a setting' } });
  const base64 = Buffer.from('in a file').toString('base64');
  const messages = [
    new HumanMessage({
      content: [
        { type: 'document', source: { type: 'text', media_type: 'text/plain', data: 'in a document' } },
        { type: 'search_result', source: 'wiki', title: 'in a title', content: [] },
        { type: 'file', mimeType: 'text/plain', data: base64 },
      ],
      additional_kwargs: { note: 'kept' },
    }),
    new AIMessage({ content: [{ type: 'thinking', thinking: 'in a thought' }] }),
    new ToolMessage({ tool_call_id: '1', content: 'Found.', artifact: 'kept' }),
  ];
  const agent = createAgent({ model });
  const team = () => agent.invoke({ messages }, { context: { key: 'kept' } });
  const result = await run(team, 'Go', { script: { agent: ['Done.'] } });
  for (const place of ['setting', 'document', 'title', 'file', 'thought'])
    expect(result).toHavePrompted('agent', `in a ${place}`);
  expect(result).not.toHavePrompted('agent', 'kept');
});

test.each([
  ['withFallbacks', (model) => model.withFallbacks([new OwnChatModel()])],
  ['withRetry', (model) => model.withRetry({ stopAfterAttempt: 2 })],
])('a bare %s is one step', async (_name, wrap) => {
  const team = (prompt) => wrap(new OwnChatModel()).invoke(prompt);
  const result = await run(team, 'Go', { script: { agent: [{ error: 'Overloaded' }, 'Done.'] } });
  expect([result.steps.length, result.outline()]).toEqual([1, 'Run completed\n  agent\n    "Done."']);
  expect(() => expect(result).toHaveNoErrors()).toThrow('and was retried');
});

test('a stream that breaks off counts its tokens beside those of its fallback', async () => {
  const broken = new OwnChatModel(() => 'It');
  broken._streamResponseChunks = async function* (...args) {
    yield* OwnChatModel.prototype._streamResponseChunks.apply(this, args);
    throw new Error('Reset');
  };
  const middleware = [modelFallbackMiddleware(new OwnChatModel(() => 'Done.'))];
  const result = await run(createAgent({ model: broken, middleware }), 'Go', { mode: 'stream' });
  expect([result.steps.length, result.tokens.total]).toEqual([1, 30]);
});

test("a cassette neither reads nor fills a model's cache", async () => {
  const { model, requests } = await provider('chat', ['Cached.', 'Recorded.'], { cache: new InMemoryCache() });
  await model.invoke('Go');
  const path = cassettePath();
  for (const record of ['all', 'none'])
    expect((await run(() => model.invoke('Go'), 'Go', { cassette: { path, record } })).text).toBe('Recorded.');
  expect([(await model.invoke('Go')).text, requests.length]).toEqual(['Cached.', 2]);
});
