// What a cassette takes for a credential, with no rule of the user's.
import { describe, expect, test } from 'vitest';
import { fieldsOf, MASK, record, sending, storedFields } from './support.ts';

const unique = (_name, index) => `v${index}-0123456789`;

describe('a value that travels beside the body', () => {
  /** What is stored of a request that repeats these values. */
  const repeated = async (values, options) => (await storedFields({ said: values }, options)).said;

  test('is masked in the body if its header names a key or an account, and otherwise is kept', async () => {
    const secret = [
      ...['authorization', 'proxy-authorization', 'x-authkind', 'x-api-key', 'x-token-id', 'x-secret', 'x-db-password'],
      ...['openai-organization', 'openai-project', 'anthropic-organisation', 'x-goog-user-project'],
    ];
    const plain = ['x-request-id', 'x-keyboard', 'x-ratelimit-tokens', 'idempotency-key', 'x-openai-project'];
    const headers = fieldsOf([...secret, ...plain], unique);
    expect(await repeated(headers, { headers })).toEqual({
      ...fieldsOf(secret, () => MASK),
      ...fieldsOf(plain, (name) => headers[name]),
    });
  });

  test('is found without its scheme, and a cookie without its name and attributes', async () => {
    const headers = {
      authorization: 'Bearer abc-12345',
      'x-api-key': 'a-1 b-23456',
      cookie: 'sid=first=1234; mypath=second-1234; Domain=shop.example;Path=/accounts',
    };
    const values = ['abc-12345', 'a-1 b-23456', 'first=1234', 'second-1234', 'shop.example', '/accounts'];
    expect(await repeated(values, { headers })).toEqual([MASK, MASK, MASK, MASK, 'shop.example', '/accounts']);
  });

  test('is a key in any query parameter but those that say what is asked', async () => {
    const path = '/v1/chat/completions?k=abc-12345&alt=sse-stream&api-version=2024-10-21&beta=prompt-tools';
    const plain = ['sse-stream', '2024-10-21', 'prompt-tools'];
    expect(await repeated(['abc-12345', ...plain], { path })).toEqual([MASK, ...plain]);
  });

  test('is a placeholder if it has under 8 characters and does not mix letters and digits', async () => {
    const values = ['unused', '1234567', 'abcdefgh', 'ab12'];
    const headers = Object.fromEntries(values.map((value, index) => [`x-${index}-key`, value]));
    expect(await repeated(values, { headers })).toEqual(['unused', '1234567', MASK, MASK]);
  });

  test("is also found in the response's headers", async () => {
    const reply = () => Response.json({ said: 'For org-12345' }, { headers: { 'openai-organization': 'org-12345' } });
    expect((await record(sending(), { reply })).response.body).toEqual({ said: `For ${MASK}` });
  });
});

describe("a request's setting", () => {
  test('is masked if its name says that it is a credential, in any case', async () => {
    const names = [
      ...['apiKey', 'X-Api-Key', 'session_token', 'pat', 'github_pat', 'githubPat', 'X-JWT', 'v2Sig', 'pwd', 'bearer'],
      ...['connectionString', 'secret_id', 'password', 'passphrase', 'cookies', 'credentials'],
      ...['auth', 'oauth', 'x_auth_header', 'authorization', 'authorisation', 'authentication'],
    ];
    expect(await storedFields(fieldsOf(names, unique))).toEqual(fieldsOf(names, () => MASK));
  });

  test('is kept if its name only sounds so, since it tells requests apart', async () => {
    const settings = fieldsOf(
      [
        ...['keyword', 'tokenizer', 'compat', 'author', 'coauth', 'rate_limit_key', 'ratelimit_key', 'idempotencyKey'],
        ...['prompt_cache_key', 'pageToken', 'stop_token', 'eos_token', 'bos_token'],
      ],
      unique,
    );
    expect(await storedFields(settings)).toEqual(settings);
  });

  test('that is a pair of name and value is judged by that name', async () => {
    const pairs = [
      { name: 'API_KEY', value: 'abc' },
      { key: 'password', value: 'abc' },
      { key: 'category', value: 'otters' },
      { name: 7, value: 'otters' },
      { token: 'abc', value: 'otters' },
      { key: 'abc' },
    ];
    expect((await storedFields({ pairs })).pairs).toEqual([
      { name: 'API_KEY', value: MASK },
      { key: 'password', value: MASK },
      pairs[2],
      pairs[3],
      { token: MASK, value: 'otters' },
      { key: MASK },
    ]);
  });

  test('that holds credentials keeps only their names and domains, and an empty one stays empty', async () => {
    const secrets = [{ name: 'N', domain: 'a.example', username: 'abc', name_hint: 'abc', other: '' }];
    expect((await storedFields({ secrets })).secrets).toEqual([{ ...secrets[0], username: MASK, name_hint: MASK }]);
    const auth = { id: 'abc-12345', parameters: {}, call_id: 'abc' };
    expect((await storedFields({ auth })).auth).toEqual({ id: MASK, parameters: {}, call_id: MASK });
  });

  test('is looked for in other text, unless it is a plain word under a name that merely ends in "key"', async () => {
    const secret = { api_key: 'swordfish', apikey: 'barracuda', key: 'stingrays', keyToken: 'mackerels' };
    const mixed = { row_key: 'abcdefgh1', col_key: '1abcdefgh' };
    const said = [...Object.values({ ...secret, ...mixed }), 'category'];
    const stored = await storedFields({ ...secret, ...mixed, sort_key: 'category', said });
    expect(stored.said).toEqual([...Array(6).fill(MASK), 'category']);
  });

  test('that is a URL loses its password and its secret parameters, and so does text that repeats them', async () => {
    const url = (password, key) => `https://ada:${password}@mcp.example/a?region=eu&api_key=${key}#top`;
    const settings = (password, key) => ({
      server_url: url(password, key),
      baseUri: url(password, key),
      endpoint: `postgres+ssl://:${password}@db.example`,
      said: `${password} ${key}`,
    });
    expect(await storedFields(settings('pass-1234', 'key-12345'))).toEqual(settings(MASK, MASK));
  });

  test("that is a URL loses a user's password, although nothing else shows it to be one", async () => {
    expect(await storedFields({ url: 'https://ada:abc@mcp.example' })).toEqual({
      url: `https://ada:${MASK}@mcp.example`,
    });
  });

  test('that is no URL, or has no credential in it, is kept', async () => {
    const settings = {
      a_url: 'https://mcp.example:8080/users/ada:lovelace@home',
      b_url: 'See https://a.example?key=value',
      c_url: 'https://a.example?key=value is the form',
      page: 'https://a.example?key=value',
    };
    expect(await storedFields(settings)).toEqual(settings);
  });

  test.each(['properties', '$defs', 'definitions', 'input_examples'])('in a schema is kept: %s', async (key) => {
    const schema = { [key]: { password: { description: 'Which one' }, logprobs: { enum: ['a'] } } };
    expect(await storedFields(schema)).toEqual(schema);
  });

  test('is no schema for a name that only holds the name of one', async () => {
    const settings = (password) => ({ connection_properties: { password }, properties_file: { password } });
    expect(await storedFields(settings('abc'))).toEqual(settings(MASK));
  });
});

describe("a tool's result", () => {
  const stored = async (result) => JSON.parse((await storedFields({ content: JSON.stringify(result) })).content);

  test('loses the values of the documented names, also in camel case', async () => {
    const names = ['api_key', 'apikey', 'openaiApiKey', 'client_secret', 'accessToken', 'refresh_token', 'id_token'];
    const all = [...names, 'authorization_token', 'auth_token', 'bearer_token', 'password', 'secret', 'privateKey'];
    expect(await stored(fieldsOf(all, () => 'abc'))).toEqual(fieldsOf(all, () => MASK));
  });

  test('has such a value masked where a text repeats it, a token also without its scheme', async () => {
    const json = { api_key: 'abc-12345', authorization: 'Bearer def-12345', note: 'ghi-12345' };
    expect((await storedFields({ said: 'abc-12345 def-12345 ghi-12345', json })).said).toBe(
      `${MASK} ${MASK} ghi-12345`,
    );
  });

  test('keeps other data that sounds secret, since tests assert on it', async () => {
    const names = ['token', 'password_hint', 'api_key_name', 'paid_token', 'cookie_count', 'fortune_cookie'];
    const result = { ...fieldsOf(names, unique), api_key: '', access_token: 7, id_token: null };
    expect(await storedFields({ json: result })).toEqual({ json: result });
  });

  test('keeps `authorization` and `cookie` only where they are plain words', async () => {
    const words = ['granted', 'chocolate chip', 'not_yet given', 'no Bearer here', 'Basic rights only'];
    const secrets = ['Bearer abc', 'basic abc', 'sid=a', '1a', 'a1', 'my session', 'abcdefghijklmnop'];
    const rows = (values) => values.map((value) => ({ authorization: value, cookie: value, 'Set-Cookie': value }));
    expect(await stored(rows([...words, ...secrets]))).toEqual(rows([...words, ...secrets.map(() => MASK)]));
  });

  test.each([
    ['json', (json) => ({ json })],
    ["Gemini's response", (response) => ({ name: 'look', response })],
    ["the AI SDK's value", (value) => ({ type: 'json', value })],
  ])('is data, and no setting, where it is sent as an object: %s', async (_name, part) => {
    const result = (api_key) => ({ part: part({ api_key, token: 'ETH', type: 'coin' }) });
    expect(await storedFields(result('abc'))).toEqual(result(MASK));
  });

  test('is not assumed for an object that only has such a name', async () => {
    const settings = (token) => ({
      a: { response: { token } },
      b: { type: 'text', value: { token } },
      c: { type: 'json', name: 'n', other: { token } },
    });
    expect(await storedFields(settings('abc'))).toEqual(settings(MASK));
  });
});

describe('what a model wrote', () => {
  const KEYS = ['Bearer abc', 'abcdefghijklmno1', 'ABCDEFGH', 'ab12'];
  const OTHERS = ['demo', 'qrstuvw', '1234567'];
  const rows = (values) => values.map((api_key) => ({ api_key, token: 'ETH' }));
  const [given, kept] = [rows([...KEYS, ...OTHERS]), rows([...KEYS.map(() => MASK), ...OTHERS])];

  test.each([
    ['input', (input) => ({ name: 'look', input })],
    ['args', (args) => ({ args })],
    ['JSON within its input', (value) => ({ args: { body: JSON.stringify(value) } })],
    ['arguments', (value) => ({ arguments: JSON.stringify(value) })],
    ['partial_json', (value) => ({ partial_json: JSON.stringify(value) })],
    ["an assistant's text", (value) => ({ role: 'assistant', content: JSON.stringify(value) })],
    ["a model's text", (value) => ({ role: 'model', parts: [{ text: JSON.stringify(value) }] })],
  ])('is masked unless the value is a short word, since a replay acts on it: %s', async (_name, part) => {
    expect(await storedFields({ part: part(given) })).toEqual({ part: part(kept) });
  });

  test("is not assumed for a request's own `input`, or for a name that only holds that of the arguments", async () => {
    const settings = (token) => ({ input: { token }, extra_args: { token }, args_for_server: { token } });
    expect(await storedFields(settings('abc'))).toEqual(settings(MASK));
  });
});
