// Which requests a cassette answers, where the recorded one has masks in it.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { asUser, MASK, record, replays, sending } from './support.ts';

/** Those of the values with which a team's request is answered. */
async function answered(path, teamWith, values, cassette) {
  const matching = [];
  for (const value of values) if (await replays(path, teamWith(value), cassette)) matching.push(value);
  return matching;
}

const saying = (value) => sending(asUser(`Use ${value} now`));
const withPin = (pin) => ({ redact: ['pin'], context: { pin } });

test("an entry lists each mask's kind in the order of sorted keys, and no kind where nothing is masked", async () => {
  const body = { z: 'abc-12345', b: ['Ab 1-é', 4711], a: { pin: 1 }, c: '4711' };
  const { masks } = await record(sending(body, { headers: { 'x-api-key': 'abc-12345' } }), withPin(['Ab 1-é', 4711]));
  expect(masks).toEqual(['rule', '6 digits letters spaces symbols', 'number 4', '4 digits', 'credential']);
  expect((await record(sending(), withPin('otter'))).file.requests[0]).not.toHaveProperty('masks');
});

test("a rule's mask matches what the rule hides now, and without the rule any one word", async () => {
  const redact = [/id-\d+/];
  const { path } = await record(saying('id-1'), { redact });
  expect(await answered(path, saying, ['id-22', 'other'], { redact })).toEqual(['id-22']);
  const words = ['other', 'nullable', 'annull'];
  expect(await answered(path, saying, [...words, 'two words', 'a"b', 'undefined', 'null', 'NaN', ''])).toEqual(words);
});

test("a credential's mask matches the replay's own, or 8 characters that are no plain word", async () => {
  const teamWith = (key) => (value) => sending(asUser(`Use ${value} now`), { headers: { 'x-api-key': key } });
  const { path } = await record(teamWith('abc-12345')('abc-12345'));
  const keys = ['none', 'xyz-6789', '1abcdefg', 'abcdefg1', 'abcdefghijklmnop'];
  const others = ['xyz-678', 'password', 'a xyz-67890', 'xyz-67890 a'];
  expect(await answered(path, teamWith('none'), [...keys, ...others])).toEqual(keys);
});

describe("a repeated value's mask", () => {
  test('matches text of the same length and kinds of character', async () => {
    const { path } = await record(saying('12-34'), withPin('12-34'));
    expect(await answered(path, saying, ['56/78', '5"678', MASK, '56-789', '56a78', '56 78'])).toEqual([
      '56/78',
      '5"678',
      MASK,
    ]);
  });

  test('matches only if the rest of the request is the same', async () => {
    const teamWith = (text) => sending(asUser(text));
    const { path } = await record(teamWith('A otter, a b c d.'), withPin(['otter', 'b c d']));
    const others = ['B heron, a e f g.', 'A heron, b e f g.', 'A heron, a e f g!', 'A heron, a e f g. More'];
    expect(await answered(path, teamWith, ['A heron, a e f g.', ...others])).toEqual(['A heron, a e f g.']);
  });

  test('matches a value that holds the text after the mask', async () => {
    const teamWith = (value) => sending(asUser(`${value} otter`));
    const { path } = await record(teamWith('ab cd'), withPin(['ab cd', 'otter']));
    expect(await answered(path, teamWith, ['e fgh', 'efghi'])).toEqual(['e fgh']);
  });

  test('never reaches beyond its string', async () => {
    const { path } = await record(sending({ said: ['a-b-cd-'] }), withPin('a-b-cd-'));
    expect(await answered(path, (said) => sending({ said }), [['e-f-gh-'], ['ab', 'cd']])).toEqual([['e-f-gh-']]);
  });

  test('matches a value in JSON within the text as it reads', async () => {
    const teamWith = (said) => sending(asUser(JSON.stringify({ said })));
    const { path } = await record(teamWith('ab-cd'), withPin('ab-cd'));
    expect(await answered(path, teamWith, ['ef"gh', 'ef"ghi'])).toEqual(['ef"gh']);
  });

  test.each([
    ['a field', (seed) => sending({ seed, z: 1 })],
    ['JSON within a text', (seed) => sending(asUser(JSON.stringify({ seed, z: 1 })))],
  ])('for a number matches a number of that length, or a replayed mask: in %s', async (_name, teamWith) => {
    const { path } = await record(teamWith(4711), withPin(4711));
    const numbers = [1234, -123, 1.25, MASK];
    expect(await answered(path, teamWith, [...numbers, 12345, 1e21, '12', true, [12]])).toEqual(numbers);
  });

  test('matches what `normalize` ignores', async () => {
    const { path } = await record(saying('otter'), withPin('otter'));
    expect(await replays(path, saying('id-1234567'), { normalize: [/id-\d+/] })).toBe(true);
  });
});

test("a replay's placeholder key may also be a word of the prompt", async () => {
  const teamWith = (key) =>
    sending({ ...asUser('A placeholder'), session_token: key, seed: 12345678 }, { headers: { 'x-api-key': key } });
  const { path } = await record(teamWith('abc-12345'));
  const keys = ['placeholder', '12345678'];
  expect(await answered(path, teamWith, keys)).toEqual(keys);
});

test.each([
  ['credential', { headers: { 'x-api-key': 'abc-12345' } }, {}],
  ['9 digits letters symbols', {}, withPin('abc-12345')],
])('what filled the mask of a %s stays out of the entries that are recorded next', async (kind, request, options) => {
  const { path } = await record(sending(asUser('Use abc-12345 now'), request), options);
  const team = () => saying('xyz-67890')().then(sending({ said: 'xyz-67890' }));
  const { file } = await record(team, { path, record: 'missing' });
  expect(file.requests[1]).toMatchObject({ request: { body: { said: MASK } }, masks: [kind] });
});

test("a word that filled a rule's mask is not taken for a secret", async () => {
  const { path } = await record(saying('id-1'), { redact: [/id-\d+/] });
  const { file } = await record(() => saying('other')().then(sending({ said: 'other' })), { path, record: 'missing' });
  expect(file.requests[1].request.body.said).toBe('other');
});

describe('an entry without `masks`, as earlier releases wrote it', () => {
  async function earlierCassette(body) {
    const { path } = await record(sending(body));
    const file = JSON.parse(readFileSync(path, 'utf8'));
    Object.assign(file.requests[0].request.body, body);
    delete file.requests[0].masks;
    writeFileSync(path, JSON.stringify(file));
    return path;
  }

  test('matches where those releases masked a field by its name', async () => {
    const names = ['authorization', 'authorization_token', 'x-api-key', 'apiKey', 'api_key', 'id_token', 'cookie'];
    const kept = { my_cookie: 'a b', cookie_jar: 'a b', refresh_token: 7 };
    const body = (value) => ({ json: { ...Object.fromEntries(names.map((name) => [name, value])), ...kept } });
    expect(await replays(await earlierCassette(body(MASK)), sending(body('two words')))).toBe(true);
  });

  test('matches where they masked by a rule, in JSON text too, which they wrote anew only if it changed', async () => {
    const same = { spaced: '{ "n": 1 }', prose: 'Got {"pin":"a b"}' };
    const path = await earlierCassette({ ...same, type: MASK, pin: MASK, text: `[{"pin":"${MASK}"}]` });
    const team = sending({ ...same, type: 'otter', pin: 7, text: ' [ { "pin": 7 } ]' });
    expect(await replays(path, team, { redact: ['pin', /otter/] })).toBe(true);
    const tight = sending({ ...same, type: 'otter', pin: 7, text: '[{"pin":7}]' });
    expect(await replays(path, tight, { redact: ['pin', /otter/] })).toBe(true);
  });

  test("matches JSON text that they left alone, since no rule was a key's", async () => {
    const path = await earlierCassette({ type: MASK, text: '{ "cookie": "a=1" }' });
    expect(await replays(path, sending({ type: 'otter', text: '{ "cookie": "a=1" }' }), { redact: [/otter/] })).toBe(
      true,
    );
  });
});
