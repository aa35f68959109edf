import { createAnthropic } from '@ai-sdk/anthropic';
import { AIMessage } from '@langchain/core/messages';
import { FakeListChatModel } from '@langchain/core/utils/testing';
import { Agent, OpenAIResponsesModel, tool, toolNamespace } from '@openai/agents';
import { run } from 'agent-matchers';
import { createGateway, generateText, streamText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { chat } from '../../src/http/formats/chat.ts';
import { anthropicAt, CHATS, geminiAt } from '../loops/clients.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { cassettePath, sse } from '../support/model-server.ts';
import { clients, KEY, officialClient, sdkModels } from '../support/providers.ts';
import { serve } from '../support/server.ts';
import { FORMATS } from '../witness/formats.ts';

const NOWHERE = 'http://127.0.0.1:9';
const noErrors = (it) => it.toHaveNoErrors();
const HELLO = { id: 'r', text: 'Hello.', calls: [], items: [] };
const formatAt = (url) => Object.values(FORMATS).find(({ path }) => path.test(url.split('?')[0]));

function stream(response, events) {
  const lines = events.map(({ event, data }) => (typeof data === 'string' ? { text: data } : { event, data }));
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(sse(lines));
}

/** A server that gives these bodies in turn. A list is a stream's. */
const answering = (...replies) =>
  serve((_request, response) => {
    const reply = replies.shift();
    return Array.isArray(reply)
      ? stream(
          response,
          reply.map((data) => ({ data })),
        )
      : reply;
  });

describe('a stream that ends with neither a finish reason nor its end mark', () => {
  const ENDING = /"finish_reason":"|\[DONE|"response\.completed|"message_(delta|stop)/;
  const cutShort = () =>
    serve(({ url }, response) => {
      const events = formatAt(url)
        .events(HELLO)
        .filter(({ data }) => !ENDING.test(JSON.stringify(data)));
      for (const { data } of events) delete data.candidates?.[0].finishReason;
      stream(response, events);
    });

  test.each(clients)('is an error: $name', async ({ framework, modelAt }) => {
    const team = framework.build({ name: 'clerk', model: modelAt((await cutShort()).url) });
    const result = await run(team, 'Go', { mode: 'stream', throwOnError: false });
    expect(fails(result, noErrors).text).toMatch(
      result.status === 'completed' ? /neither a finish reason|model failed/ : /./,
    );
  });

  test.each(['Responses', 'Anthropic', 'Gemini'])('is an error that the app cannot catch: %s', async (name) => {
    const client = CHATS[name]((await cutShort()).url, true);
    client.say('Go');
    const result = await run(() => client.ask('Help.', []).catch(() => 'Sorry.'), 'Go');
    expect(fails(result, noErrors).text).toContain('neither a finish reason nor an end mark');
    expect(result.steps[0].text).toBe('Hello.');
  });

  const body = { model: 'gpt-5', messages: [{ role: 'user', content: 'Go' }], stream: true };
  const cancelling = async (url) => {
    const response = await fetch(`${url}/v1/chat/completions`, { method: 'POST', body: JSON.stringify(body) });
    for await (const _ of response.body) break;
  };
  const aborting = (isEnough) => async (url) => {
    for await (const { choices } of await officialClient(url).chat.completions.create(body))
      if (isEnough(choices[0])) break;
  };

  test.each([
    ['stops reading', cancelling, 1, 'nothing in it failed'],
    ['aborts after the finish reason', aborting((choice) => choice.finish_reason), 2, 'nothing in it failed'],
    ['aborts before it', aborting(() => true), 1, 'The app aborted the request'],
  ])('is not the stream of an app that %s, also in a replay', async (_name, read, count, text) => {
    const { url } = await serve((_request, response) => {
      const events = FORMATS.chat.events(HELLO).slice(0, count);
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(sse(events));
    });
    const path = cassettePath();
    for (const record of ['all', 'none']) {
      const result = await run(() => read(url), 'Go', { cassette: { path, record } });
      expect((text.includes('aborted') ? fails : passes)(result, noErrors).text).toContain(text);
    }
  });
});

describe('a finish reason', () => {
  test.each(clients)(
    'that is not known to be clean is an error, and a refusal too: $name',
    async ({ framework, modelAt }) => {
      for (const [from, to] of [
        [/"(stop|end_turn|STOP)"|(?<="status":)"completed"(?=,"incomplete_details)/, '"odd"'],
        [/"content":"Hello."|\{"type":"output_text".*?\}|"end_turn"/, 'refusal'],
      ]) {
        const refusalFor = (found) =>
          ({ '"c': '"content":null,"refusal":"No."', '{"': '{"type":"refusal","refusal":"No."}', '"e': '"refusal"' })[
            found.slice(0, 2)
          ];
        const { url } = await serve((request) => {
          const body = JSON.stringify(formatAt(request.url).body(HELLO));
          const changed = body.replace(from, to === 'refusal' ? refusalFor : to);
          return JSON.parse(changed === body ? body.replace('"STOP"', '"SAFETY"') : changed);
        });
        const result = await run(framework.build({ name: 'clerk', model: modelAt(url) }), 'Go', {
          throwOnError: false,
        });
        expect(fails(result, noErrors).text).toMatch(to === 'refusal' ? /refus|filter/i : '"odd"');
      }
    },
  );

  const ownModel = (finishReason) => {
    const ending = { finishReason, usage: { inputTokens: {}, outputTokens: {} } };
    const text = ['start', 'delta', 'end'].map((stage) => ({ type: `text-${stage}`, id: 't', delta: 'Hi' }));
    return new MockLanguageModelV3({
      doGenerate: {
        content: [{ type: 'text', text: 'Hi' }],
        warnings: [],
        ...ending,
        finishReason: finishReason ?? {},
      },
      doStream: async () => ({
        stream: ReadableStream.from([...text, ...(finishReason ? [{ type: 'finish', ...ending }] : [])]),
      }),
    });
  };

  test.each([
    [undefined, passes],
    [{ unified: 'stop', raw: 'all_done' }, passes],
    [{ unified: 'other', raw: 'eos' }, passes],
    [{ unified: 'other', raw: 'insufficient_system_resource' }, fails],
    [{ unified: 'other' }, fails],
  ])("of the AI SDK's model in this process: %j", async (finishReason, check) => {
    for (const call of [generateText, streamText])
      check(await run(async (prompt) => (await call({ model: ownModel(finishReason), prompt })).text, 'Go'), noErrors);
  });

  test.each([
    [{}, passes],
    [{ finish_reason: null }, passes],
    [{ finish_reason: 'tool_callstool_calls' }, passes],
    [{ done_reason: 'unload' }, fails],
    [{ refusal: 'No.' }, fails],
  ])("of LangChain's model in this process: %j", async (response_metadata, check) => {
    class Model extends FakeListChatModel {
      async _generate() {
        return { generations: [{ text: 'Hi', message: new AIMessage({ content: 'Hi', response_metadata }) }] };
      }
    }
    check(await run((prompt) => new Model({ responses: [] }).invoke(prompt), 'Go'), noErrors);
  });

  test('of the gateway', async () => {
    const usage = { inputTokens: {}, outputTokens: {} };
    const { url } = await answering({ content: [], usage, finishReason: { unified: 'other', raw: 'abort' } });
    const model = createGateway({ baseURL: `${url}/v3/ai`, apiKey: KEY })('openai/gpt-5');
    expect(fails(await run((prompt) => generateText({ model, prompt }), 'Go'), noErrors).text).toContain('"abort"');
  });
});

test.each([
  [
    'two calls with one id',
    [
      { id: 'a', name: 'f', json: '{"q":1}' },
      { id: 'a', name: 'f', json: '{"q":2}' },
    ],
    ['{"q":1}', '{"q":2}'],
  ],
  [
    'two equal calls without ids',
    [
      { name: 'f', json: '{}' },
      { name: 'f', json: '{}' },
    ],
    ['{}', '{}'],
  ],
  ['a piece that starts as the one before it', [{ name: 'f', json: '{"q":' }, { json: '{"q":1}}' }], ['{"q":{"q":1}}']],
  [
    'all arguments again at the end',
    [{ id: 'a', name: 'f', json: '{"q"' }, { json: ':1}' }, { id: 'a', name: 'f', json: '{"q":1}' }],
    ['{"q":1}'],
  ],
])('a stream without indexes has %s', (_name, pieces, expected) => {
  const chunks = pieces.map(({ id, name, json }) => ({
    choices: [{ delta: { tool_calls: [{ id, function: { name, arguments: json } }] } }],
  }));
  expect(chat.readReply(chunks).calls.map(({ json }) => json)).toEqual(expected);
});

describe('Gemini', () => {
  const candidate = (parts, rest) => ({ candidates: [{ content: { role: 'model', parts }, ...rest }] });
  const request = { model: 'gemini-2.5-flash', contents: 'Go' };

  test("Vertex's streamed arguments are put together", async () => {
    const pieces = (...partialArgs) => candidate([{ functionCall: { partialArgs, willContinue: true } }]);
    const { url } = await answering([
      candidate([{ functionCall: { name: 'wipe', willContinue: true } }]),
      pieces({ jsonPath: '$.path', stringValue: '/ho', willContinue: true }),
      pieces({ jsonPath: '$.path', stringValue: 'me' }, { jsonPath: '$.keep[0].days', numberValue: 0 }),
      pieces(
        { jsonPath: "$['dry run']", boolValue: false },
        { jsonPath: '$.__proto__.owner', nullValue: 'NULL_VALUE' },
      ),
      candidate([{ functionCall: {} }]),
      candidate([{ functionCall: { name: 'log', partialArgs: [{ jsonPath: '$.line', stringValue: 'a' }] } }], {
        finishReason: 'STOP',
      }),
    ]);
    const result = await run(async () => {
      for await (const _ of await geminiAt(url).models.generateContentStream(request));
    }, 'Go');
    expect(result.toolCalls.map(({ input }) => JSON.stringify(input))).toEqual([
      '{"path":"/home","keep":[{"days":0}],"dry run":false,"__proto__":{"owner":null}}',
      '{"line":"a"}',
    ]);
    expect({}.owner).toBeUndefined();
  });

  test('CONTINUATION is a token limit, and no error once it is resumed', async () => {
    const first = candidate([{ text: 'Once ' }], { finishReason: 'CONTINUATION', continuationToken: 't' });
    const { url } = await answering(first, first, candidate([{ text: 'more.' }], { finishReason: 'STOP' }));
    const body = JSON.stringify({ contents: [{ role: 'user', parts: [{ text: 'Go' }] }] });
    const left = await run(
      () => fetch(`${url}/v1/models/m:generateContent`, { method: 'POST', body }).then((reply) => reply.json()),
      'Go',
    );
    expect(left.steps[0].text).toBe('Once ');
    expect(fails(left, noErrors).text).toContain('cut off at the limit on its tokens');
    const resumed = await run((prompt) => generateText({ model: sdkModels.google(url), prompt }), 'Go');
    expect(resumed.text).toBe('Once more.');
    passes(resumed, noErrors);
  });
});

describe('Anthropic', () => {
  const message = (stop_reason, ...content) => ({ id: 'm', type: 'message', role: 'assistant', content, stop_reason });
  const use = (id, name) => ({ type: 'tool_use', id, name, input: {} });

  /** A loop that sends each reply back, with the next of `results` if the reply has calls. */
  const loopAt =
    (url, tools, ...results) =>
    async (prompt) => {
      const messages = [{ role: 'user', content: prompt }];
      for (;;) {
        const { content, stop_reason } = await anthropicAt(url).messages.create({
          model: 'claude-opus-5',
          max_tokens: 9,
          messages,
          tools,
        });
        if (stop_reason === 'end_turn') return content[0].text;
        messages.push({ role: 'assistant', content });
        if (stop_reason !== 'tool_use') continue;
        const blocks = results
          .shift()(content.at(-1))
          .map((block) => ({ type: 'tool_result', ...block }));
        messages.push({ role: 'user', content: blocks });
      }
    };
  const DONE = message('end_turn', { type: 'text', text: 'Done.' });

  test("a toolset's tools can be scripted, and have their results", async () => {
    const tools = [{ type: 'computer_toolset_20260801', configs: { zoom: { enabled: false } } }];
    const team = () =>
      loopAt(NOWHERE, tools, ({ id, toolset_name }) => [{ tool_use_id: id, content: toolset_name, is_error: false }]);
    const result = await run(team(), 'Go', {
      script: { agent: [{ tool: 'left_click', input: { coordinate: [1, 2] } }, 'Done.'] },
    });
    expect(result.toolCalls).toMatchObject([
      { name: 'left_click', input: { coordinate: [1, 2] }, output: 'computer', status: 'ok' },
    ]);
    throws(result, (it) => it.toHaveUsedTool('computer'), 'left_click');
    await expect(run(team(), 'Go', { script: { agent: [{ tool: 'zoom' }, 'Done.'] } })).rejects.toThrow('zoom');
  });

  test('the AI SDK has a toolset as one tool', async () => {
    const provider = createAnthropic({ baseURL: NOWHERE, apiKey: KEY });
    const tools = { computer: { ...provider.tools.computerToolset_20260801({}), execute: () => 'Clicked' } };
    const input = { action: 'left_click', coordinate: [1, 2] };
    const result = await run((prompt) => generateText({ model: provider('claude-opus-5'), tools, prompt }), 'Go', {
      script: { agent: [{ tool: 'computer', input }] },
      transport: 'http',
    });
    expect(result.toolCalls).toMatchObject([{ name: 'computer', input, output: 'Clicked' }]);
  });

  test.each([
    ['pause_turn', { type: 'server_tool_use', id: 's', name: 'web_search', input: { query: 'otters' } }],
    ['compaction', { type: 'compaction', content: 'So far, otters.' }],
  ])('a turn goes on after %s without text', async (reason, block) => {
    const found = { type: 'web_search_tool_result', tool_use_id: 's', content: [] };
    const { url } = await answering(message(reason, block), { ...DONE, content: [...DONE.content, found] });
    const result = await run(loopAt(url, [{ type: 'web_search_20250305', name: 'web_search' }]), 'Go', {
      agents: { clerk: () => true },
    });
    expect(result.outline().match(/clerk/g)).toHaveLength(1);
    passes(result, noErrors);
  });

  test.each([
    ['failed', [{ status: 'failed', content: 'No disk' }], 'error'],
    ['completed', [{ status: 'completed', content: 'Built' }], 'ok'],
    [
      'running, and later an error',
      [
        { status: 'running', content: 'Started' },
        { is_error: true, content: 'No disk' },
      ],
      'error',
    ],
    [
      'running, and later completed',
      [
        { status: 'running', content: 'Started' },
        { status: 'completed', content: 'Built' },
      ],
      'ok',
    ],
    ['running to the end', [{ status: 'running', content: 'Started' }], 'unknown'],
  ])("a result's status is %s", async (_name, [first, later], status) => {
    const { url } = await answering(
      message('tool_use', use('b', 'build')),
      ...(later ? [message('tool_use', use('w', 'wait'))] : []),
      DONE,
    );
    const tools = [
      { name: 'build', input_schema: {} },
      { name: 'wait', type: 'wait_20261101' },
    ];
    const results = [
      [{ tool_use_id: 'b', ...first }],
      [
        { tool_use_id: 'w', is_error: false },
        { tool_use_id: 'b', ...later },
      ],
    ];
    const [build] = (await run(loopAt(url, tools, ...results.map((blocks) => () => blocks)), 'Go')).toolCalls;
    expect([build.status, build.error?.message ?? build.output]).toEqual([
      status,
      { error: 'No disk', ok: 'Built' }[status],
    ]);
  });
});

describe('Responses', () => {
  test('a scripted call has the namespace of its tool', async () => {
    const tools = [{ type: 'namespace', name: 'crm', tools: [{ type: 'function', name: 'lookup' }] }];
    const ask = async (input) =>
      (await officialClient(NOWHERE).responses.create({ model: 'gpt-5', input, tools })).output;
    const { output } = await run(ask, 'Go', { script: { agent: [{ tool: 'lookup' }] } });
    expect(output).toMatchObject([{ name: 'lookup', namespace: 'crm' }]);

    const lookup = tool({ name: 'lookup', description: '', parameters: z.object({}), execute: () => 'Found' });
    const model = new OpenAIResponsesModel(officialClient(NOWHERE), 'gpt-5');
    const agent = new Agent({
      name: 'clerk',
      model,
      tools: toolNamespace({ name: 'crm', description: 'CRM', tools: [lookup] }),
    });
    const result = await run(agent, 'Go', { script: { clerk: [{ tool: 'crm.lookup' }, 'Done.'] }, transport: 'http' });
    expect(result.toolCalls).toMatchObject([{ name: 'crm.lookup', output: 'Found' }]);
  });

  test.each([
    [true, { status: 'ok', approval: 'granted', output: 'Erased' }],
    [false, { status: 'rejected', approval: 'denied' }],
  ])('a hosted MCP call and its approval are one call: %s', async (approve, expected) => {
    const call = { name: 'erase', arguments: '{}', server_label: 'disk' };
    const ran = { type: 'mcp_call', id: 'mcp', approval_request_id: 'ask', output: 'Erased', ...call };
    const asked = { type: 'mcp_approval_request', id: 'ask', ...call };
    for (const isKept of [true, false]) {
      const { url } = await answering(
        FORMATS.responses.body({ ...HELLO, text: '', items: [asked] }),
        FORMATS.responses.body({ ...HELLO, id: 'r2', items: approve ? [ran] : [] }),
      );
      const result = await run(
        async (prompt) => {
          const ask = (rest) =>
            officialClient(url).responses.create({
              model: 'gpt-5',
              tools: [{ type: 'mcp', server_label: 'disk' }],
              ...rest,
            });
          const { id, output } = await ask({ input: prompt });
          const answer = { type: 'mcp_approval_response', approval_request_id: 'ask', approve };
          await ask(
            isKept
              ? { previous_response_id: id, input: [answer] }
              : { input: [{ role: 'user', content: prompt }, ...output, answer] },
          );
        },
        'Go',
        { agents: { clerk: () => true } },
      );
      expect(result.toolCalls).toMatchObject([{ name: 'erase', ...expected }]);
      expect(result.outline().match(/clerk/g)).toHaveLength(1);
    }
  });
});

test("a script answers Ollama's older API for embeddings, and Cohere's number types", async () => {
  const post = (path, body) =>
    fetch(NOWHERE + path, { method: 'POST', body: JSON.stringify(body) }).then((reply) => reply.json());
  const embedding_types = ['float', 'int8', 'uint8', 'binary', 'ubinary'];
  const { output } = await run(
    async () => ({
      ...(await post('/api/embeddings', { model: 'nomic-embed-text', prompt: 'otters' })),
      ...(await post('/v2/embed', { model: 'embed-v4.0', texts: ['otters'], embedding_types, output_dimension: 256 }))
        .embeddings,
    }),
    'Go',
    { script: {} },
  );
  expect(output.embedding).toHaveLength(768);
  expect(embedding_types.map((type) => output[type][0].length)).toEqual([256, 256, 256, 32, 32]);
  expect(output.int8[0].map(Math.sign)).toEqual(output.float[0].map(Math.sign));
  expect(output.int8[0].every(Number.isInteger)).toBe(true);
});
