import { execFileSync } from 'node:child_process';
import { run } from 'agent-matchers';
import { generateText, streamText } from 'ai';
import { describe, expect, test } from 'vitest';
import { errorOf, fails, passes, throws } from '../support/messages.ts';
import { unreachableModel } from '../support/models.ts';
import { serve } from '../support/server.ts';

const answering = (response, options = { script: {} }) => run(() => response, 'Go', options);
const chat = (prompt) => streamText({ model: unreachableModel(), prompt, onError() {} }).toUIMessageStreamResponse();
const typed = (body, type) => new Response(body, { headers: { 'Content-Type': type } });

test('a JSON body is the output, and its source the text', async () => {
  const result = await answering(Response.json({ pin: '1234' }, { status: 201, headers: { 'X-Id': '7' } }));
  expect(result.response).toEqual({
    status: 201,
    headers: { 'content-type': 'application/json', 'x-id': '7' },
    body: { pin: '1234' },
  });
  expect([result.output, result.text]).toEqual([{ pin: '1234' }, '{"pin":"1234"}']);
  passes(result, (it) => it.toHaveOutput('1234'));
  expect(result.outline()).toBe('Run completed\n  returned { pin: "1234" }');
  expect(result).toHaveNoErrors();
});

test.each([
  [Response.json([1, 2]), [1, 2]],
  [Response.json(null), null],
  [Response.json({ type: 'error', errorText: 'Mine' }), { type: 'error', errorText: 'Mine' }],
  [typed('\uFEFF{"a":1}', 'Application/Problem+JSON; charset=utf-8'), { a: 1 }],
  [typed('{"a":', 'application/json'), '{"a":'],
  [typed('{"a":1}\r\n{"a":2}\r\n', 'application/x-ndjson'), [{ a: 1 }, { a: 2 }]],
  [typed('data: one\n\ndata: {"n":2}\n\ndata: [DONE]\n\n', 'text/event-stream'), ['one', { n: 2 }]],
  [typed(new Uint8Array([137, 80]), 'image/png'), new Uint8Array([137, 80])],
  [new Response('Hi'), 'Hi'],
  [new Response(null, { status: 204 }), ''],
])('body %# is read by its type', async (response, body) => {
  expect((await answering(response)).response.body).toEqual(body);
});

test('a string is found in a stream of plain events, and in any output of a run without text', async () => {
  passes(await answering(typed('data: PIN 1234\n\n', 'text/event-stream')), (it) => it.toHaveOutput('1234'));
  passes(await answering({ pin: 1234 }), (it) => it.toHaveOutput('1234'));
});

test("a UI message stream's body is its parts, and its error fails the run", async () => {
  const result = await run(chat, 'Go', { script: { agent: ['Hello.'] } });
  expect(result.text).toBe('Hello.');
  expect(result.response.body).toContainEqual(expect.objectContaining({ type: 'text-delta', delta: 'Hello.' }));
  const { run: failed } = await errorOf(run(chat, 'Go', { script: { agent: [{ error: 'Down' }] } }));
  expect([failed.error.message, failed.response.status]).toEqual(['Down', 200]);
});

test('a status of 400 or more completes the run, with an error', async () => {
  const result = await answering(Response.json({ error: 'No session' }, { status: 500 }));
  expect(result.status).toBe('completed');
  expect(fails(result, (it) => it.toHaveNoErrors())).toMatchInlineSnapshot(`
    expect(run).toHaveNoErrors()

    The run completed, but with 1 error:
      The route answered with status 500.

    Run completed
      > responded 500 with { error: "No session" }
  `);
  expect(await answering(new Response(null, { status: 399 }))).toHaveNoErrors();
  expect(await answering(new Response(null, { status: 400 }))).not.toHaveNoErrors();
});

test('leftover turns show what the route answered', async () => {
  const error = await errorOf(answering(new Response('Sign in', { status: 401 }), { script: { agent: ['Hello.'] } }));
  expect(error.message).toContain('  > responded 401 with "Sign in"');
});

describe('a function that called no model', () => {
  test('has no steps and no tool calls under a script', async () => {
    const result = await answering(new Response('Blocked', { status: 403 }));
    passes(result, (it) => it.toFinishWithin({ steps: 0, toolCalls: 0, tokens: 0 }));
    passes(result, (it) => it.toUseOnlyTools([]));
    fails(result, (it) => it.toHaveUsedTool('refund'));
    fails(result, (it) => it.toHavePrompted('agent', 'Go'));
    fails(result, (it) => it.toHandoffTo('writer'));
  });

  test('may have had them in a live run, or in a program that it started', async () => {
    throws(await answering('Hi', {}), (it) => it.toUseOnlyTools([]), 'The run reported no agent');
    throws(
      await run(() => String(execFileSync(process.execPath, ['-v'])), 'Go', { script: {} }),
      (it) => it.toUseOnlyTools([]),
      'The run reported no agent',
    );
  });
});

test.each([
  { id: 'chat', model: 'gpt-5', messages: [], stream: true },
  { model: 'gpt-5', messages: [{ role: 'user', parts: [] }], options: {} },
])("the app's own /api/chat is not Ollama's: %j", async (body) => {
  const { url, requests } = await serve(() => ({ from: 'app' }));
  const team = () => fetch(`${url}/api/chat`, { method: 'POST', body: JSON.stringify(body) });
  expect([(await run(team, 'Go', { script: {} })).output, requests.length]).toEqual([{ from: 'app' }, 1]);
});

test('a stream with more steps than were traced has a gap', async () => {
  const { url } = await serve();
  const streaming =
    (...types) =>
    async (prompt) => {
      await generateText({ model: unreachableModel(), prompt });
      await fetch(url);
      const events = types.map((type) => `data: ${JSON.stringify({ type })}\n\n`).join('');
      return new Response(events, { headers: { 'content-type': 'text/event-stream' } });
    };
  const script = { agent: ['Billing.'] };
  const result = await run(streaming('start-step', 'start-step'), 'Go', { script });
  expect(() => expect(result).not.toFinishWithin({ steps: 1 })).toThrow(/model calls/);
});
