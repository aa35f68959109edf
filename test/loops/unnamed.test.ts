// Requests are linked whether or not `agents` names them.
import { run } from 'agent-matchers';
import OpenAI from 'openai';
import { describe, expect, test, vi } from 'vitest';
import { chat as chatFormat } from '../../src/http/formats/chat.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { cassettePath, modelServer, sse } from '../support/model-server.ts';
import { serve } from '../support/server.ts';
import { CHATS, loop } from './clients.ts';

const chat = (url = 'http://127.0.0.1:9') => CHATS['Chat Completions'](url);
const call = (tool, q = '7') => ({ tool, input: { q } });
const billing = { instructions: 'You handle invoices.', tools: { find: ({ q }) => `Order ${q}.` } };
const triage = { instructions: 'You route requests.', tools: { to_billing: () => ({ agent: billing }) } };
const tools = [{ type: 'function', function: { name: 'find', parameters: { type: 'object' } } }];
const clientAt = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: 'test' }).chat.completions;
const replyWith = (calls, text = '') => ({
  id: 'r',
  model: 'm',
  text,
  calls: calls.map(([id, q]) => ({ id, name: 'find', json: JSON.stringify({ q }) })),
  tokens: { prompt: 10, completion: 5, total: 15 },
});

describe.each([undefined, {}])('with `agents` as %o', (agents) => {
  test('a loop that changes its instructions has its calls, and no count of handoffs', async () => {
    const script = { agent: [call('to_billing'), call('find'), 'Done.'] };
    const result = await run((prompt) => loop(chat(), triage, prompt), 'Go', { script, agents });
    passes(result, (it) => it.toHaveUsedTool('find', { output: 'Order 7.' }));
    for (const assert of [
      (it) => it.toFinishWithin({ handoffs: 0 }),
      (it) => it.toHandoffTo('billing'),
      (it) => it.toHandoffTo(/bill/),
      (it) => it.toHaveUsedTool('find', { by: /bill/ }),
      (it) => it.toBeAnsweredBy(/bill/),
    ])
      throws(result, assert, 'no names here');
  });

  test('a plain system that reports nothing is traced from its requests', async () => {
    const system = { run: ({ task }) => loop(chat(), billing, task) };
    const result = await run(system, 'Go', { agents, script: { agent: [call('find'), 'Done.'] } });
    expect(result.outline()).toBe('Run completed\n  agent\n    find({ q: "7" }) = "Order 7."\n    "Done."');
  });

  test.each([
    ['its callbacks', (on) => on.onAgentStart('clerk'), {}],
    ['its result', () => {}, { agents: ['clerk'] }],
  ])('one that names its agents in %s has only those, and may not hide a tool', async (_way, report, fields) => {
    const system = {
      async run({ task }, { callbacks }) {
        report(callbacks);
        return { result: await loop(chat(), billing, task), ...fields };
      },
    };
    const result = await run(system, 'Go', { agents, script: { '*': [call('find'), 'Done.'] } });
    passes(result, (it) => it.toHaveInvolvedAgents(['clerk'], { exact: true }));
    fails(result, (it) => it.toHaveUsedTool('wipe'));
    throws(result, (it) => it.toHaveUsedTool('find'), 'reported no such call');
    throws(result, (it) => it.toUseOnlyTools([]), 'reported no such call');
  });
});

test.each([
  ['share one id', ['same', 'same'], (id) => id],
  ['have an id that the app renames', ['same', 'same'], (id, index) => `${id}_${index}`],
  ['have an empty id that the app replaces', ['', ''], (_id, index) => `own_${index}`],
])('parallel calls that %s each get their own result', async (_case, [first, second], rename) => {
  const calls = [
    [first, 'A'],
    [second, 'B'],
  ];
  const { url } = await serve(({ body }) =>
    chatFormat.body(body.messages.length > 1 ? replyWith([], 'Done.') : replyWith(calls)),
  );
  const team = async (content) => {
    const messages = [{ role: 'user', content }];
    const { message } = (await clientAt(url).create({ model: 'm', messages, tools })).choices[0];
    const renamed = message.tool_calls.map((asked, index) => ({ ...asked, id: rename(asked.id, index) }));
    messages.push({ ...message, tool_calls: renamed });
    for (const { id, function: asked } of renamed)
      messages.push({ role: 'tool', tool_call_id: id, content: `Stock of ${JSON.parse(asked.arguments).q}` });
    return (await clientAt(url).create({ model: 'm', messages, tools })).choices[0].message.content;
  };
  const { toolCalls } = await run(team, 'Go');
  expect(toolCalls.map(({ input, output }) => [input.q, output])).toEqual([
    ['A', 'Stock of A'],
    ['B', 'Stock of B'],
  ]);
});

describe('a live stream', () => {
  /** Its first reply holds a call, and ends only once `ending` has settled. */
  const slowServer = (ending) =>
    serve(async ({ body }, response) => {
      const isFirst = body.messages.length === 1;
      const [content, end] = chatFormat.events(isFirst ? replyWith([['c1', '7']]) : replyWith([], 'Done.'));
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(sse(content));
      if (isFirst) await ending();
      response.end(sse(end));
    });

  /** Runs a call as soon as it shows, and never reads the rest of that stream. */
  const eagerLoop = (url, find) => async (content) => {
    const messages = [{ role: 'user', content }];
    const ask = () => clientAt(url).create({ model: 'm', messages, tools, stream: true });
    const chunks = (await ask())[Symbol.asyncIterator]();
    while (!(await chunks.next()).value.choices[0].delta.tool_calls);
    const asked = { id: 'c1', type: 'function', function: { name: 'find', arguments: '{"q":"7"}' } };
    messages.push({ role: 'assistant', tool_calls: [asked] }, { role: 'tool', tool_call_id: 'c1', content: find() });
    for await (const _chunk of await ask());
    return 'Done.';
  };

  test.each([undefined, { clerk: () => true }])(
    'reaches the app before its end, and is recorded whole',
    async (agents) => {
      let end;
      const ended = new Promise((resolve) => {
        end = resolve;
      });
      const { url } = await slowServer(() => ended);
      const find = () => {
        end();
        return 'Order 7.';
      };
      const result = await run(eagerLoop(url, find), 'Go', { agents, timeout: 5000 });
      passes(result, (it) => it.toHaveUsedTool('find', { input: { q: '7' }, output: 'Order 7.', times: 1 }));
      expect([result.metadata.totalAgentCalls, result.tokens.total]).toEqual([1, 30]);
    },
  );

  test.each([{ tools: { find: () => 'Stub.' } }, { realTools: false }])('is held back for %o', async (options) => {
    const { url } = await slowServer(() => new Promise((resolve) => setTimeout(resolve, 50)));
    const find = vi.fn();
    await expect(run(eagerLoop(url, find), 'Go', options)).rejects.toThrow('The reply was not delivered');
    expect(find).not.toHaveBeenCalled();
  });
});

test('a streamed loop is recorded in order, so that equal requests replay their own replies', async () => {
  const replies = [call('find'), 'First.', 'Second.'];
  const { url } = await modelServer(({ count }) => replies[count - 1]);
  const ask = () => loop(CHATS['Chat Completions'](url, true), billing, 'Go');
  const twice = async () => `${await ask()} ${await ask()}`;
  const path = cassettePath();
  for (const record of ['all', 'none'])
    expect((await run(twice, 'Go', { cassette: { path, record } })).text).toBe('First. Second.');
});

test('a pattern that fits a named agent may fit an unnamed one too', async () => {
  const team = async (prompt) => loop(chat(), billing, await loop(chat(), { instructions: 'You greet.' }, prompt));
  const script = { greeter: ['Hi.'], agent: [call('find'), 'Done.'] };
  const result = await run(team, 'Go', { script, agents: { greeter: 'You greet' } });
  const by = /greeter|billing/;
  throws(result, (it) => it.toUseOnlyTools([], { by }), 'no names here');
  throws(result, (it) => it.toFinishWithin({ steps: 1, by }), 'no names here');
  throws(result, (it) => it.toHavePrompted(by, 'invoices'), 'no names here');
  passes(result, (it) => it.toHavePrompted(by, 'You greet'));
  passes(result, (it) => it.toUseOnlyTools([], { by: 'greeter' }));
});

test("a result under Chat Completions' older role `function` belongs to its call", async () => {
  const team = async (content) => {
    const messages = [{ role: 'user', content }];
    const functions = [tools[0].function];
    const ask = async () =>
      (await clientAt('http://127.0.0.1:9').create({ model: 'm', messages, functions })).choices[0].message;
    messages.push(await ask(), { role: 'function', name: 'find', content: 'Order 7.' });
    return (await ask()).content;
  };
  const result = await run(team, 'Go', { script: { agent: [call('find'), 'Done.'] } });
  passes(result, (it) => it.toHaveUsedTool('find', { output: 'Order 7.' }));
});
