// Requests that the app's own code sends to a provider.
import { run } from 'agent-matchers';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { traceOf } from '../../src/trace/read.ts';
import { bodies, rawClients } from '../http/clients.ts';

afterEach(() => void vi.unstubAllGlobals());

const { offer, force } = rawClients.anthropic;
const user = (content) => ({ role: 'user', content });
const use = (id, name = 'refund') => ({ type: 'tool_use', id, name, input: { id } });
const calling = (...content) => bodies.anthropic({ content, stop_reason: 'tool_use' });
const answering = (call, is_error) => ({
  messages: [
    user('Go'),
    { role: 'assistant', content: [call] },
    user([{ type: 'tool_result', tool_use_id: call.id, content: 'No funds', is_error }]),
  ],
});
const [HI, DOWN] = [bodies.anthropic(), 500];

/** Runs a function that sends each request in turn, and gets the reply beside it. A number is an error's status. */
function exchanging(...exchanges) {
  const replies = exchanges.map(([, reply]) => reply);
  vi.stubGlobal('fetch', async () => {
    const reply = replies.shift();
    return typeof reply === 'number'
      ? Response.json({ error: { message: 'Down' } }, { status: reply })
      : Response.json(reply);
  });
  return run(async () => {
    for (const [{ headers, ...fields }] of exchanges) {
      const body = JSON.stringify({ model: 'm', max_tokens: 9, messages: [user('Go')], ...fields });
      await (await fetch('http://127.0.0.1:9/v1/messages', { method: 'POST', headers, body })).text();
    }
  }, 'Go');
}

const callsOf = ({ toolCalls }) => toolCalls.map(({ name, input, status }) => [name, input?.id, status]);
const endingsOf = (result) =>
  traceOf(result).branches.flatMap(({ activations }) => activations.map(({ status, answer }) => [status, answer]));

describe('a request', () => {
  const failures = ({ steps }) => steps.map(({ error, text }) => [error !== undefined, text]);

  test('that repeats a failed one is a retry of its step', async () => {
    const result = await exchanging([{}, DOWN], [{}, DOWN], [{}, HI], [{}, HI]);
    expect(failures(result)).toEqual([
      [true, 'Hi'],
      [false, 'Hi'],
    ]);
  });

  test('is a retry also after a different request', async () => {
    expect((await exchanging([{}, DOWN], [{ messages: [user('Other')] }, HI], [{}, HI])).steps).toHaveLength(2);
  });

  test.each([
    ['text', [user('Go'), user('Other')]],
    ['role', [user('Go'), { role: 'assistant', content: 'On' }]],
    ['length', [user('Go'), user('On'), user('More')]],
  ])('whose messages differ from a failed one in %s is a new step', async (_name, messages) => {
    const result = await exchanging([{ messages: [user('Go'), user('On')] }, DOWN], [{ messages }, HI]);
    expect(failures(result)).toEqual([
      [true, ''],
      [false, 'Hi'],
    ]);
  });
});

test('only a reply that leaves the app nothing to run is an answer', async () => {
  const hosted = [
    { type: 'server_tool_use', id: 's', name: 'web_search', input: {} },
    { type: 'web_search_tool_result', tool_use_id: 's', content: [] },
  ];
  const result = await exchanging(
    [{}, HI],
    [{}, bodies.anthropic({}, [...hosted, use('a')])],
    [{ ...offer('refund'), ...force('refund') }, calling(use('b'))],
  );
  expect(endingsOf(result)).toEqual([
    ['answered', 'Hi'],
    ['answered', undefined],
    ['answered', { id: 'b' }],
  ]);
});

describe("a result's error", () => {
  test('belongs to the call with its id, and counts once however often it is sent', async () => {
    const again = [answering(use('b'), true), HI];
    const result = await exchanging([offer('refund'), calling(use('a'), use('b'))], again, again);
    expect(callsOf(result)).toEqual([
      ['refund', 'a', 'unknown'],
      ['refund', 'b', 'error'],
    ]);
  });

  test("makes a call from before the run this run's, once, and a success does not", async () => {
    const again = [answering(use('old', 'wipe'), true), HI];
    const result = await exchanging([offer('refund'), calling(use('a'))], again, again, [answering(use('fine')), HI]);
    expect(callsOf(result)).toEqual([
      ['refund', 'a', 'unknown'],
      ['wipe', undefined, 'error'],
    ]);
  });
});

describe('a forced call', () => {
  const forced = (name, description) => ({ tools: [{ name, description, input_schema: {} }], ...force(name) });
  const OUTPUT = 'Respond with a JSON object.';

  test('that gets a result was a real call, and no answer', async () => {
    const result = await exchanging([forced('refund'), calling(use('a'))], [answering(use('a')), HI]);
    expect(callsOf(result)).toEqual([['refund', 'a', 'unknown']]);
    expect(endingsOf(result)).toEqual([['answered', 'Hi']]);
    expect(result).toUseOnlyTools(['refund']);
  });

  test("may have run, unless it is the AI SDK's tool for structured output", async () => {
    const resultOf = (name, description) => exchanging([forced(name, description), calling(use('a', name))]);
    expect(await resultOf('json', OUTPUT)).toUseOnlyTools([]);
    for (const result of [await resultOf('json', 'Stores JSON.'), await resultOf('save', OUTPUT)])
      expect(() => expect(result).toUseOnlyTools([])).toThrow('It is unknown whether agent ran');
  });
});

test.each([
  ['ai/6.0.1', { ...offer('json'), ...force('json') }, undefined],
  ['ai/10.0.0', {}, undefined],
  ['ai/6.0.1', { tools: [...offer('json').tools, ...offer('refund').tools], ...force('json') }, true],
  ['ai/5.0.1', {}, true],
  ['openai/6.0.1', {}, true],
])("a request may hide an agent of the app's own, unless it is generateObject's: %s %j", async (agent, fields, raw) => {
  const result = await exchanging([{ headers: { 'user-agent': agent }, ...fields }, HI]);
  expect(traceOf(result).branches[0].activations[0].work[0].raw).toBe(raw);
});
