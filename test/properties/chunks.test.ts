import { readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { run } from 'agent-matchers';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { clients, officialClient, search, searching } from '../support/providers.ts';
import { serve } from '../support/server.ts';
import { forAll, oneIn, testTimeout } from './property.ts';

vi.setConfig({ testTimeout });

const PIECES = ['é', '語', '🦦', 'e\u0301', '\u2028', '\uFEFF', '\r\n', '\n\n', 'data: ', '"', '\\', ' ', 'otter'];
const texts = fc.array(fc.constantFrom(...PIECES), { maxLength: 6 }).map((pieces) => `🦦${pieces.join('')}.`);
/** A negative one counts from the end, where a client may stop reading. */
const picks = fc.array(fc.oneof(fc.nat(9999), fc.integer({ min: -4, max: -1 })), { maxLength: 3 });

/** How a response is put on the wire. Each list picks places to cut it at. */
const deliveries = fc.record({
  isCrlf: fc.boolean(),
  hasComments: oneIn(3),
  anywhere: picks,
  inCharacter: picks,
  inCrlf: picks,
});
const WHOLE = { isCrlf: false, hasComments: false, anywhere: [], inCharacter: [], inCrlf: [] };

function chunksOf(text, isStream, { isCrlf, hasComments, anywhere, inCharacter, inCrlf }) {
  const lines = isStream && hasComments ? text.replaceAll('\n\n', '\n\n: still here\n\n') : text;
  const bytes = Buffer.from(isCrlf ? lines.replaceAll('\n', '\r\n') : lines);
  const among = (chosen, isPlace) => {
    const places = [...bytes.keys()].filter((at) => at > 0 && isPlace(at));
    return places.length === 0 ? [] : chosen.map((pick) => places.at(pick % places.length));
  };
  const cuts = new Set([
    0,
    ...among(anywhere, () => true),
    ...among(inCharacter, (at) => isContinuation(bytes[at])),
    ...among(inCrlf, (at) => bytes[at - 1] === 13),
  ]);
  return [...cuts].sort((a, b) => a - b).map((at, index, all) => bytes.subarray(at, all[index + 1]));
}

const isContinuation = (byte) => (byte & 0xc0) === 0x80;

/** Passes a provider's responses on, in the chunks that `cut` makes of them. */
function relayTo(origin, cut) {
  return serve(async ({ url, raw }, response) => {
    const answer = await fetch(origin + url, { method: 'POST', body: raw });
    const type = answer.headers.get('content-type');
    response.writeHead(200, { 'content-type': type });
    for (const chunk of cut(await answer.text(), type === 'text/event-stream')) {
      await new Promise((resolve) => response.write(chunk, resolve));
      // The client shares this event loop, and must read a chunk before the next joins it.
      await nextTurn();
      await nextTurn();
    }
    response.end();
  });
}

/** No driver knows this team, so its trace is read from the bytes. */
const bareClient = (url) => async (content) => {
  const messages = [{ role: 'user', content }];
  const completions = officialClient(url).chat.completions;
  const ask = async () => (await completions.stream({ model: 'm', messages }).finalChatCompletion()).choices[0].message;
  const asked = await ask();
  const results = asked.tool_calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: 'Found.' }));
  messages.push(asked, ...results);
  return (await ask()).content;
};

const teams = [
  ...clients.map(({ name, framework, modelAt }) => ({
    name,
    teamAt: (url) => framework.build({ name: 'clerk', tools: { search }, model: modelAt(url) }),
  })),
  { name: 'the OpenAI client with no framework', teamAt: bareClient },
];

const cases = fc.noBias(
  fc.record({
    queries: fc.array(texts, { minLength: 1, maxLength: 2 }),
    answer: texts,
    mode: oneIn(4).map((isRare) => (isRare ? 'generate' : 'stream')),
    delivery: deliveries,
  }),
);
const example = {
  queries: ['語'],
  answer: 'é\r\n🦦',
  mode: 'stream',
  delivery: { isCrlf: true, hasComments: false, anywhere: [3], inCharacter: [0, 1, 2], inCrlf: [0, 1, -1] },
};

test.each(teams)('$name: a replay gives the recorded run, however that was cut into chunks', async ({ teamAt }) => {
  let now;
  const origin = await modelServer(({ results }) => (results ? now.answer : now.queries.map(searching)));
  const relay = await relayTo(origin.url, (text, isStream) => {
    const chunks = chunksOf(text, isStream, now.delivery);
    now.reach(
      'a cut in a character',
      chunks.some(([first]) => isContinuation(first)),
    );
    now.reach(
      'a cut in a CRLF',
      chunks.some((chunk) => chunk.at(-1) === 13),
    );
    return chunks;
  });
  const team = teamAt(relay.url);
  const reaches = ['a cut in a character', 'a cut in a CRLF'];

  await forAll(cases, { cases: 1, reaches, examples: [example] }, async (given, reach) => {
    const [whole, cut] = [cassettePath(), cassettePath()];
    const go = (path, record) => run(team, 'Go', { mode: given.mode, cassette: { path, record } });
    now = { ...given, reach, delivery: WHOLE };
    const expected = await go(whole, 'all');
    expect(expected.text).toBe(given.answer);
    expect(expected.toolCalls.map(({ input }) => input.q)).toEqual(given.queries);

    now = { ...given, reach };
    const recorded = await go(cut, 'all');
    const sent = relay.requests.length;
    const replayed = await go(cut, 'none');
    expect(relay.requests.length).toBe(sent);
    for (const result of [recorded, replayed])
      expect([result.outline(), result.text, result.tokens]).toEqual([
        expected.outline(),
        given.answer,
        expected.tokens,
      ]);
    expect(readFileSync(cut, 'utf8')).toBe(readFileSync(whole, 'utf8'));
  });
});
