// This file must not load LangChain, since that changes how a stub is guarded.
import { run } from 'agent-matchers';
import { generateObject } from 'ai';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { bodies, everyRawClient, rawClients, replying } from './clients.ts';

const refunding = { tool: 'refund', input: { id: '7' } };
const tools = { refund: () => 'stubbed' };
const asking = (format, url, rest) => () => rawClients[format].ask(url, rest).then(() => 'Done.');

describe.each(everyRawClient)('$format, stream: $stream', ({ ask, offer, force, stream }) => {
  test('a reply that calls a stubbed tool is never delivered: live, replayed or scripted', async () => {
    const { url } = await modelServer(() => refunding);
    const delivered = vi.fn(() => 'Done.');
    const cassette = cassettePath();
    for (const rest of [offer('refund'), { ...offer('refund'), ...force('refund') }]) {
      const team = () => ask(url, { stream, ...rest }).then(delivered, () => 'Swallowed.');
      await run(team, 'Go', { cassette: { path: cassette, record: 'all' } });
      delivered.mockClear();
      for (const options of [{}, { cassette }, { script: { agent: [refunding] } }]) {
        for (const system of [team, { invoke: team }])
          await expect(run(system, 'Go', { tools, ...options })).rejects.toThrow('The reply was not delivered');
      }
      expect(delivered).not.toHaveBeenCalled();
    }
  });

  test('a reply that calls another tool is delivered whole', async () => {
    const { url } = await modelServer(() => ({ tool: 'search' }));
    const team = () =>
      ask(url, { stream, ...offer('search') }).then((reply) =>
        JSON.stringify(reply, (key, value) => (key === 'headers' ? undefined : value)),
      );
    expect((await run(team, 'Go', { tools, realTools: true })).text).toBe(await team());
  });

  test('a forced call reads as structured output, and questions on that tool throw', async () => {
    const { url } = await modelServer(() => refunding);
    const team = () => ask(url, { stream, ...offer('refund'), ...force('refund') }).then(() => 'Done.');
    const result = await run(team, 'Go');
    expect([result.toolCalls, result.outline()]).toEqual([[], expect.stringContaining('{ id: "7" }')]);
    expect(() => expect(result).toUseOnlyTools([])).toThrow('It is unknown whether agent ran refund');
    expect(() => expect(result).not.toHaveUsedTool('refund')).toThrow('may have run refund');
    expect(result).toUseOnlyTools(['refund']);
    expect(result).not.toHaveUsedTool('wipe');
  });
});

test("generateObject's forced tool is no call", async () => {
  const { createAnthropic } = await import('@ai-sdk/anthropic');
  const model = createAnthropic({ baseURL: 'http://127.0.0.1:9', apiKey: 'none' })('claude-3-haiku-20240307');
  const team = async () => (await generateObject({ model, prompt: 'Go', schema: z.object({ n: z.number() }) })).object;
  const result = await run(team, 'Go', { script: { agent: [{ output: { n: 4 } }] } });
  expect(result).toUseOnlyTools([]);
  expect(result.output).toEqual({ n: 4 });
});

const callsOf = ({ toolCalls }) => toolCalls.map(({ name, input, status }) => [name, input, status]);
const inChat = (message) => bodies.chat({ message: { role: 'assistant', content: null, ...message } });
const inResponses = (...items) => bodies.responses({}, items);
const mcp = { type: 'mcp_call', id: 'm', name: 'delete_repo', arguments: '{"repo":"a"}' };
const search = { type: 'server_tool_use', id: 's', name: 'web_search', input: { query: 'q' } };
const searched = (content) => ({ type: 'web_search_tool_result', tool_use_id: 's', content });

test.each([
  ['chat', inChat({ tool_calls: [{ id: 'c', type: 'custom', custom: { name: 'sql', input: '1' } }] }), 'sql', '1'],
  ['chat', inChat({ function_call: { name: 'wipe', arguments: '{}' } }), 'wipe', {}],
  ['responses', inResponses({ type: 'custom_tool_call', call_id: 'c', name: 'sql', input: '1' }), 'sql', '1'],
  ['responses', inResponses({ type: 'shell_call', call_id: 'c', action: { commands: [] } }), 'shell', { commands: [] }],
  ['anthropic', bodies.anthropic({ stop_reason: 'pause_turn' }, [search]), 'web_search', { query: 'q' }],
])('a call whose outcome is unknown makes questions throw: %s %#', async (format, reply, name, input) => {
  const result = await run(asking(format, (await replying(reply)).url), 'Go');
  expect(result.toolCalls).toMatchObject([{ name, input }]);
  expect(() => expect(result).toUseOnlyTools([])).toThrow('unknown whether anything ran');
});

test.each([
  ['responses', inResponses({ ...mcp, output: 'Gone' }), ['delete_repo', { repo: 'a' }, 'ok']],
  ['responses', inResponses({ ...mcp, error: 'Denied' }), ['delete_repo', { repo: 'a' }, 'error']],
  [
    'responses',
    inResponses({ type: 'file_search_call', id: 'f', status: 'incomplete', queries: ['q'] }),
    ['file_search', { queries: ['q'] }, 'error'],
  ],
  [
    'gemini',
    bodies.gemini({
      urlContextMetadata: { urlMetadata: [{ retrievedUrl: 'a', urlRetrievalStatus: 'URL_RETRIEVAL_STATUS_ERROR' }] },
    }),
    ['url_context', { url: 'a' }, 'error'],
  ],
  ['responses', inResponses({ type: 'teleport_call', id: 't', status: 'completed' }), ['teleport', {}, 'ok']],
  ['anthropic', bodies.anthropic({}, [search, searched([])]), ['web_search', { query: 'q' }, 'ok']],
  [
    'anthropic',
    bodies.anthropic({}, [search, searched({ type: 'web_search_tool_result_error' })]),
    ['web_search', { query: 'q' }, 'error'],
  ],
  [
    'gemini',
    bodies.gemini({ groundingMetadata: { webSearchQueries: ['q'] } }),
    ['google_search', { queries: ['q'] }, 'ok'],
  ],
  [
    'gemini',
    bodies.gemini({}, {}, [
      { executableCode: { code: '1/0' } },
      { codeExecutionResult: { outcome: 'OUTCOME_FAILED' } },
    ]),
    ['code_execution', { code: '1/0' }, 'error'],
  ],
  [
    'chat',
    inChat({ content: 'Hi', executed_tools: [{ index: 0, type: 'search', arguments: '{}' }] }),
    ['search', {}, 'ok'],
  ],
])('a call that the provider ran is a call: %s %#', async (format, reply, call) => {
  const result = await run(asking(format, (await replying(reply)).url), 'Go');
  expect(callsOf(result)).toEqual([call]);
  expect(result).not.toUseOnlyTools([]);
  expect(result).toBeAnsweredBy('agent');
});

test('a stub for a hosted tool stops the request', async () => {
  const { url, requests } = await replying(bodies.responses());
  const team = asking('responses', url, { tools: [{ type: 'web_search_preview' }] });
  await expect(run(team, 'Go', { tools: { web_search: () => [] } })).rejects.toThrow('cannot replace a tool');
  expect(requests).toEqual([]);
});

test.each([
  ['a background response', bodies.responses({ status: 'queued', output: [], usage: null }), '/v1/responses'],
  ['a format that we do not speak', { outputs: [] }, '/v1beta/interactions'],
])('%s may hold any call on offer', async (_what, reply, path) => {
  const { url } = await replying(reply);
  const body = JSON.stringify({ model: 'm', input: 'hunter2', ...rawClients.responses.offer('refund') });
  const team = async () => (await fetch(url + path, { method: 'POST', body })).text();
  const result = await run(team, 'Go');
  expect(result).toHavePrompted('agent', 'hunter2');
  expect(() => expect(result).toUseOnlyTools([])).toThrow('It is unknown whether agent ran refund');
  expect(() => expect(result).toFinishWithin({ tokens: 99 })).toThrow('reported no tokens');
  await expect(run(team, 'Go', { tools })).rejects.toThrow('the reply cannot be read');
});

describe('a result that is marked as an error', () => {
  const go = { role: 'user', content: 'Go' };
  const loops = {
    async anthropic(url, rest, failed) {
      const { content } = await rawClients.anthropic.ask(url, rest);
      const result = { type: 'tool_result', tool_use_id: content[0].id, content: 'No funds', is_error: failed };
      const messages = [go, { role: 'assistant', content }, { role: 'user', content: [result] }];
      return rawClients.anthropic.ask(url, { messages });
    },
    async gemini(url, rest, failed) {
      const { candidates } = await rawClients.gemini.ask(url, rest);
      const functionResponse = { name: 'refund', response: failed ? { error: 'No funds' } : { error: null } };
      const contents = [
        { role: 'user', parts: [{ text: 'Go' }] },
        candidates[0].content,
        { role: 'user', parts: [{ functionResponse }] },
      ];
      return rawClients.gemini.ask(url, { contents });
    },
  };

  test.each(Object.keys(loops))('is one error of its call, forced or not: %s', async (format) => {
    const { url } = await modelServer(({ results }) => (results ? 'Sorry.' : refunding));
    const { offer, force } = rawClients[format];
    for (const rest of [offer('refund'), { ...offer('refund'), ...force('refund') }]) {
      for (const script of [undefined, { agent: [refunding, 'Sorry.'] }]) {
        const [failed, fine] = await Promise.all(
          [true, false].map((it) => run(() => loops[format](url, rest, it), 'Go', { script })),
        );
        expect([failed.status, callsOf(failed)]).toEqual(['completed', [['refund', { id: '7' }, 'error']]]);
        expect(() => expect(failed).toHaveNoErrors()).toThrow(/with 1 error.*No funds/s);
        // Only Anthropic's format can mark a result as no failure.
        if (format === 'anthropic') expect(fine).toHaveNoErrors();
        else expect(() => expect(fine).toHaveNoErrors()).toThrow('does not say whether the tool threw');
      }
    }
  });

  test('counts for a call from before the run, unless the model has answered it already', async () => {
    const { url } = await modelServer(() => 'Sorry.');
    const messages = [
      go,
      { role: 'assistant', content: [{ type: 'tool_use', id: 'old', name: 'refund', input: {} }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'old', content: 'No funds', is_error: true }] },
    ];
    const resumed = await run(asking('anthropic', url, { messages }), 'Go');
    expect([resumed.toolCalls[0].name, resumed.toolCalls[0].status]).toEqual(['refund', 'error']);
    const later = [...messages, { role: 'assistant', content: 'Sorry.' }, go];
    expect(await run(asking('anthropic', url, { messages: later }), 'Go')).toHaveNoErrors();
  });
});

describe('a stream', () => {
  const streamed = async (format, events) => run(asking(format, (await replying(events)).url, { stream: true }), 'Go');
  const delta = (fields, finish_reason) => ({ choices: [{ index: 0, delta: fields, finish_reason }] });

  test("keeps the input of Anthropic's hosted call apart from that of the call before it", async () => {
    const block = (index, content_block, partial_json) => [
      { type: 'content_block_start', index, content_block },
      { type: 'content_block_delta', index, delta: { type: 'input_json_delta', partial_json } },
    ];
    const result = await streamed('anthropic', [
      ...block(0, { type: 'tool_use', id: 't', name: 'refund', input: {} }, '{"id":"7"}'),
      ...block(1, { ...search, input: {} }, '{"query":"q"}'),
      ...block(2, searched([]), ''),
    ]);
    expect(result.toolCalls.map(({ input }) => input)).toEqual([{ id: '7' }, { query: 'q' }]);
  });

  test('keeps the calls of a response that never completes', async () => {
    const result = await streamed('responses', [
      { type: 'response.created', response: bodies.responses({ status: 'in_progress', output: [], usage: null }) },
      { type: 'response.output_item.done', output_index: 0, item: mcp },
    ]);
    expect(callsOf(result)).toEqual([['delete_repo', { repo: 'a' }, 'ok']]);
  });

  test('keeps calls apart that share an index', async () => {
    const call = (id) => delta({ tool_calls: [{ index: 0, id, function: { name: id, arguments: '{}' } }] });
    expect((await streamed('chat', [call('a'), call('b')])).toolCalls.map(({ name }) => name)).toEqual(['a', 'b']);
  });

  test.each([
    ['chat', [delta({ content: 'Hi' }), delta({}, 'length')], '(length)'],
    ['responses', [{ type: 'response.incomplete', response: bodies.responses({ status: 'incomplete' }) }], '(length)'],
    ['responses', [{ type: 'response.failed', response: bodies.responses({ status: 'failed' }) }], 'status failed'],
    ['anthropic', [{ type: 'message_delta', delta: { stop_reason: 'refusal' } }], '(content_filter)'],
    ['gemini', [{ promptFeedback: { blockReason: 'SAFETY' } }], '(content_filter)'],
    ['gemini', [bodies.gemini({ finishReason: 'MALFORMED_FUNCTION_CALL' })], 'MALFORMED_FUNCTION_CALL'],
  ])('that ends badly is an error: %s %#', async (format, events, why) => {
    const result = await streamed(format, events);
    expect(() => expect(result).toHaveNoErrors()).toThrow(why);
  });
});
