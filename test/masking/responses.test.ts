// What a cassette stores of a response that holds a secret.
import { describe, expect, test } from 'vitest';
import { sse } from '../support/model-server.ts';
import { fieldsOf, MASK, record, sending } from './support.ts';

const redact = [/otter/, 'pin'];
const typed = (body, type) => () => new Response(body, { headers: { 'content-type': type } });
const stored = async (reply, rules = redact) => (await record(sending(), { reply, redact: rules })).response;
const streamed = async (chunks, rules) =>
  (await stored(typed(sse(chunks.map((data) => ({ data }))), 'text/event-stream'), rules)).events.map(
    ({ data }) => data,
  );

describe('a stream', () => {
  test('has a secret that spans its pieces masked, in each field that providers stream', async () => {
    const names = ['content', 'reasoning_content', 'text', 'delta', 'transcript', 'arguments', 'partial_json'];
    const chunk = (piece) => ({
      a: [fieldsOf([...names, 'thinking', 'reasoning', 'refusal', 'response', 'token'], () => piece)],
    });
    expect(await streamed(['An ot', 'te', 'r.'].map(chunk))).toEqual([`An ${MASK}.`, '', ''].map(chunk));
  });

  test.each(['type', 'index', 'output_index', 'content_index'])('keeps texts apart by their %s', async (owner) => {
    const chunks = (texts) => texts.map((text, index) => ({ [owner]: index % 2, part: { text } }));
    expect(await streamed(chunks(['ot', 'A ', 'ter', 'heron']))).toEqual(chunks([MASK, 'A ', '', 'heron']));
  });

  test('keeps texts apart by where they stand, and joins no other field', async () => {
    const chunks = ['ot', 'ter'].map((piece, index) => ({
      [`part${index}`]: { text: piece },
      text_id: piece,
      subresponse: piece,
    }));
    expect(await streamed(chunks)).toEqual(chunks);
  });

  test('keeps a piece that a rule matches only out of its context', async () => {
    const chunks = [{ text: 'otter' }, { text: 's' }];
    expect(await streamed(chunks, [/\botter\b/])).toEqual(chunks);
  });

  test("has its other fields masked, and a key's rule holds for a piece", async () => {
    const chunks = [{ note: 'An otter', text: 'Hi', pin: 1, empty: '', none: null }];
    expect(await streamed(chunks, [...redact, 'text'])).toEqual([
      { note: `An ${MASK}`, text: MASK, pin: MASK, empty: '', none: null },
    ]);
  });

  test("keeps each call's input that arrives whole apart", async () => {
    const chunks = (secret) =>
      [secret, 'Hi'].map((text) => ({ args: { text }, call: { name: 'say', input: { text } } }));
    expect(await streamed(chunks('otter'))).toEqual(chunks(MASK));
  });

  test("holds a model's words to the rules for those", async () => {
    const chunks = [{ arguments: '{"api_key":', note: '{"api_key":"mine"}' }, { arguments: '"mine"}' }];
    expect(await streamed(chunks)).toEqual(chunks);
  });

  test('has a secret masked that spans pieces within an object of the same name, as Anthropic streams', async () => {
    const chunks = (texts) => texts.map((text) => ({ delta: { text }, tool_input: { text } }));
    expect(await streamed(chunks(['ot', 'ter']))).toEqual(chunks([MASK, '']));
  });

  test("keeps its events' names, and has data that is no JSON masked", async () => {
    const events = (word) => [{ event: 'note', data: { said: word } }, { text: `An ${word}` }, { text: '[DONE]' }];
    expect((await stored(typed(sse(events('otter')), 'text/event-stream'))).events).toStrictEqual(events(MASK));
  });

  test('of one object to a line is masked as a stream, and kept as it is without a secret', async () => {
    const lines = async (text) => (await stored(typed(text, 'application/x-ndjson'))).text;
    expect(await lines('{"text":"ot"}\n{"text":"ter"}\n{"n":1}\n')).toBe(`{"text":"${MASK}"}\n{"text":""}\n{"n":1}\n`);
    expect(await lines('{ "text": "Hi" }\n{ "n": 1.0 }')).toBe('{ "text": "Hi" }\n{ "n": 1.0 }');
    expect(await lines('{"n":1}\nAn otter')).toBe(`{"n":1}\nAn ${MASK}`);
  });
});

describe('log probabilities', () => {
  const spelling = (...tokens) => ({ content: tokens.map((token) => ({ token, bytes: [1] })), model: 'm' });
  const NONE = { content: [], model: 'm' };

  test('that spell a secret are dropped, in the shape of each provider', async () => {
    const reply = {
      a: { logprobs: spelling('ot', 'ter') },
      b: { logprobs: { tokens: ['ot', 'ter'] } },
      c: { logprobsResult: { topCandidates: [{ token: 'x' }], chosen: [{ token: 'ot' }, null, { token: 'ter' }] } },
    };
    expect((await stored(reply, [/^otter$/])).body).toEqual({
      a: { logprobs: NONE },
      b: { logprobs: { tokens: [] } },
      c: { logprobsResult: { topCandidates: [], chosen: [] } },
    });
  });

  test('that spell none are kept', async () => {
    const reply = {
      a: { logprobs: spelling('her', 'on') },
      b: { logprobs: null },
      c: { logprobs: spelling('{"api_key":"mine"}') },
    };
    expect((await stored(reply)).body).toEqual(reply);
    const chunks = ['her', 'on'].map((text) => ({ text, logprobs: spelling(text) }));
    expect(await streamed(chunks)).toEqual(chunks);
  });

  test('of a stream are dropped if they spell a secret together, or if its text has one', async () => {
    const together = ['ot', 'ter'].map((token) => ({ logprobs: spelling(token) }));
    expect(await streamed(together)).toEqual([{ logprobs: NONE }, { logprobs: NONE }]);
    expect(await streamed([{ text: 'otter', thinking: 'Hm', logprobs: spelling('ott') }])).toEqual([
      { text: MASK, thinking: 'Hm', logprobs: NONE },
    ]);
  });
});

test("a failed request's error is masked", async () => {
  const team = () => sending()().catch(() => 'Failed.');
  const reply = () => Promise.reject(new TypeError('No route to otter'));
  expect((await record(team, { reply, redact })).response.error).toEqual({
    name: 'TypeError',
    message: `No route to ${MASK}`,
  });
});
