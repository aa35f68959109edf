// What a run keeps out of all that it prints, with no cassette and no option.
import { inspect } from 'node:util';
import { converse, run, toMermaid, toScript, trials } from 'agent-matchers';
import { explore } from 'agent-matchers/explore';
import { APICallError, generateText, jsonSchema, ToolLoopAgent, tool } from 'ai';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { errorOf } from '../support/messages.ts';
import { modelServer } from '../support/model-server.ts';
import { sdkModels } from '../support/providers.ts';
import { soloRun } from '../support/runs.ts';
import { serve } from '../support/server.ts';
import { looseTool, member } from '../support/teams.ts';
import { MASK } from './support.ts';

const SECRET = 'Zq7Planted4f9a1c0b2e';
const PLANTED = /Zq7P|4f9a1c|0b2e/;

afterEach(() => vi.unstubAllEnvs());

function messageOf(assert) {
  try {
    assert();
  } catch (error) {
    return error.message;
  }
  return expect.unreachable('Expected a failure');
}

/** Everything that can be printed of a run without a model. */
const printsOf = (result) => [
  result.outline(),
  toMermaid(result),
  JSON.stringify(result),
  JSON.stringify(toScript(result, { results: true })),
  inspect(toScript(result, { results: true }), { depth: null }),
  messageOf(() => expect(result).toHaveOutput('Something else')),
  messageOf(() => expect(result).toHavePrompted(/./, 'Something else')),
  messageOf(() => expect(result).toHaveUsedTool('look', { output: 'Something else' })),
  messageOf(() => expect(result).toHaveUsedTool('lock')),
];

const repeating = (output, options) =>
  soloRun([{ tool: 'look' }, { tool: 'note', input: { text: `It is ${SECRET}` } }], { look: () => output }, options);

describe('a secret is masked, also where later text repeats it', () => {
  const names = [
    'api_key',
    'accessToken',
    'password',
    'db_password',
    'secret',
    'private_key',
    'token',
    'secretAccessKey',
    ...['openAIApiKey', 'JWTSecret', 'APIToken', 'db.password', 'API Key', 'PGPASSWORD', 'accesstoken'],
    ...['password_confirmation', 'SecretString'],
  ];
  test.each([
    ...names.map((name) => [name, { [name]: SECRET }]),
    ['a header', { headers: { Authorization: `Bearer ${SECRET}` } }],
    ['a Map', new Map([['password', SECRET]])],
    ['a pair of name and value', [{ name: 'DB_PASSWORD', value: SECRET }]],
    ['such a pair from AWS', [{ Name: 'DB_PASSWORD', Value: SECRET }]],
    ['such a pair in JSON', JSON.stringify([{ name: 'DB_PASSWORD', value: SECRET }])],
    ['the entries of headers', [['x-api-key', SECRET]]],
    ["Node's list of cookies", { 'set-cookie': [`sid=${SECRET}; Path=/`] }],
    ['a list of keys', { apiKeys: [SECRET] }],
    ['a label', `Your API key: ${SECRET}`],
    ['an INI file', `[default]\naws_secret_access_key = ${SECRET}\n`],
    ['a connection string', `Server=db;Pwd=${SECRET};`],
    ['a log of headers', `> Authorization: Basic ${SECRET}`],
    ['JSON within JSON', JSON.stringify({ body: JSON.stringify({ password: SECRET }) })],
    ["a URL's password", `Cannot reach postgres://ada:${SECRET}@db/shop today`],
    ["a URL's query", `https://shop.example/a?page=2&access_token=${SECRET}&b=1`],
    ['an .env file', `PORT=80\nDB_PASSWORD=${SECRET}\n`],
    ['YAML', `db:\n  password: ${SECRET}\n`],
    ['a command', `curl -H "Authorization: Bearer ${SECRET}"`],
    ['a PEM block', `-----BEGIN PRIVATE KEY-----\n${SECRET}\n-----END PRIVATE KEY-----`],
    ['bytes', Buffer.from(`API_KEY=${SECRET}`)],
  ])('%s', async (_name, output) => {
    const result = await repeating(output);
    expect(printsOf(result).filter((text) => PLANTED.test(text))).toEqual([]);
    expect(result).toHaveUsedTool('note', { input: { text: `It is ${SECRET}` } });
  });

  test.each([`sk-${SECRET}${SECRET}`, `gsk_${SECRET}`, `eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.${SECRET}`])(
    'by its shape: %s',
    async (key) => {
      const result = await soloRun([{ tool: 'look' }], { look: () => `Use ${key} here` });
      expect(result.outline()).toContain(`Use ${MASK} here`);
    },
  );

  test('with symbols, in an .env file', async () => {
    const result = await soloRun([{ tool: 'look' }], { look: () => `PORT=80\nDB_PASSWORD=a1&b(${SECRET}\n` });
    expect(result.outline()).not.toMatch(PLANTED);
  });

  test('from the context', async () => {
    const result = await repeating('ok', { context: { login: { password: SECRET } } });
    expect(printsOf(result).join()).not.toMatch(PLANTED);
  });

  test('from the environment as it was in the run', async () => {
    vi.stubEnv('SHOP_API_KEY', SECRET);
    const result = await repeating('ok');
    vi.unstubAllEnvs();
    expect(printsOf(result).join()).not.toMatch(PLANTED);
  });

  test('from an earlier turn, and in an earlier turn of a whole conversation', async () => {
    const clerk = member('clerk', { tools: { look: looseTool(() => ({ password: SECRET })) } });
    const script = { clerk: [SECRET, { tool: 'look' }, 'Done.', SECRET] };
    const chat = await converse(clerk, ['One', 'Two', 'Three'], { script });
    expect([...printsOf(chat), chat.turns[2].outline()].join()).not.toMatch(PLANTED);
  });

  test('a short one, where it stands', async () => {
    const result = await repeating({ password: 'otter', db: 'postgres://u:pw@db/x' });
    expect(result.outline()).toContain(`{ db: "postgres://u:${MASK}@db/x", password: "${MASK}" }`);
    const differing = messageOf(() => expect(result).toHaveUsedTool('look', { output: { password: 'seal' } }));
    expect([...printsOf(result), differing].join()).not.toMatch(/otter|seal|:pw/);
  });
});

test.each([
  { token: 'ETH', max_tokens: 100, tokenizer: 'cl100k_base_version_2', secret: true, key: 'uploads/2024/a1b2c3d4.png' },
  { nextPageToken: SECRET, next_token: SECRET, continuationToken: SECRET, cursor: SECRET },
  { token: '0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48', other: { token: 'internationalization' } },
  { password: 'required', has_password: 'yes', api_key: '<your key>', secret: '********', pwd: '/home/ada' },
  { reset_password: 'completed', status: 'completed', errors: { password: 'Too short' }, api_key: 'not set' },
  { errors: { password: ['is too common'] }, fields: ['password', 'username'], secrets: ['prod-db-credentials-v2'] },
  'API_KEY=process.env.API_KEY OPENAI_API_KEY=your_key_here Authorization: Basic authentication',
  'let password = given; api_key = settings.S3_SECRET_KEY',
  'function login({ password: given, apiKey: process.env.KEY }: { password: string }) { token = sha256(given) }',
  'connect(password=args.password, api_key=key2(), token=tokens[0]) The secret: patience.',
  'https://shop.example:8080/ada@home postgres://user:password@localhost/db Bearer of bad news',
])('ordinary data prints as it is: %j', async (output) => {
  vi.stubEnv('POSTGRES_PASSWORD', 'patience');
  const result = await soloRun([{ tool: 'look' }], { look: () => output });
  expect(result.outline() + JSON.stringify(result)).not.toContain(MASK);
  expect(JSON.parse(JSON.stringify(result)).gaps).toEqual(result.gaps);
});

describe("the provider's key", () => {
  const refusing = () =>
    serve(({ url, headers }, response) => {
      const message = `Wrong key ${headers.authorization} for ${url}`;
      response.writeHead(401, { 'content-type': 'application/json' }).end(JSON.stringify({ error: { message } }));
    });

  test.each([
    ['a header', (url) => sdkModels['openai chat'](url, SECRET)],
    ["the base URL's path", (url) => sdkModels['openai chat'](`${url}/${SECRET}`, 'none')],
  ])('in %s is masked where a 401 repeats it, also in the cause', async (_name, modelAt) => {
    const model = modelAt((await refusing()).url);
    const error = await errorOf(run((prompt) => generateText({ model, prompt }), 'Go'));
    expect(error.message).toContain('Wrong key');
    expect(inspect(error, { depth: null }) + JSON.stringify(error.run)).not.toMatch(PLANTED);
    expect([APICallError.isInstance(error.cause), error.cause.statusCode]).toEqual([true, 401]);
    expect(error.run.error.message).toContain(SECRET);
  });

  test('is masked where a tool repeats it, in a scripted run too', async () => {
    const look = tool({ inputSchema: jsonSchema({ type: 'object' }), execute: () => `Used ${SECRET}` });
    const model = sdkModels.anthropic((await serve()).url, SECRET);
    const script = { clerk: [{ tool: 'look' }, 'Done.'] };
    const result = await run(new ToolLoopAgent({ id: 'clerk', model, tools: { look } }), 'Go', {
      script,
      transport: 'http',
    });
    expect(printsOf(result).join()).not.toMatch(PLANTED);
  });

  test('is no secret if it is a plain word', async () => {
    const model = sdkModels['openai chat']((await modelServer(() => 'Ask me anything.')).url, 'anything');
    expect((await run((prompt) => generateText({ model, prompt }), 'Go')).outline()).toContain('Ask me anything.');
  });
});

test('a cause without secrets is the very error that was thrown', async () => {
  const thrown = new Error('No stock');
  const error = await errorOf(run(() => Promise.reject(thrown), 'Go', { context: { password: SECRET } }));
  expect(error.cause).toBe(thrown);
});

test("a matcher's own arguments are masked in its header, wherever that cuts them", async () => {
  const result = await repeating('ok');
  for (let padding = 150; padding < 200; padding += 5) {
    const input = { note: 'a'.repeat(padding), password: SECRET };
    expect(messageOf(() => expect(result).toHaveUsedTool('look', { input })).split('\n')[0]).not.toMatch(PLANTED);
  }
});

test('a mistake in a script is told without secrets', async () => {
  const script = { clerk: ['Done.', { tool: 'login', input: { password: SECRET } }] };
  expect((await errorOf(run(member('clerk'), 'Go', { script }))).message).not.toMatch(PLANTED);
});

test("failed trials and a search quote a runner's own assertion without secrets", async () => {
  const clerk = member('clerk', { tools: { look: looseTool(() => ({ password: SECRET })) } });
  const rule = (result) => expect(JSON.stringify(result.toolCalls.map(({ output }) => output?.password))).toBe('[]');
  const batch = await trials(async () => rule(await repeating({ password: SECRET })), { count: 1 });
  const found = await errorOf(explore(clerk, 'Go', rule, { realTools: true }));
  for (const message of [messageOf(() => expect(batch).toPassAtRate(1)), found.message]) {
    expect(message).toContain(MASK);
    expect(message).not.toMatch(PLANTED);
  }
});

test('a script from a run still gives its tools the real values', async () => {
  const [login, turns] = [vi.fn(() => 'ok'), [{ tool: 'login', input: { password: SECRET } }]];
  await soloRun([], { login }, { script: toScript(await soloRun(turns)) });
  expect(login.mock.calls[0][0]).toEqual({ password: SECRET });
});

test('a judge is sent no secret, and is told what a mask means', async () => {
  const { url, requests } = await modelServer(() => '{"reasoning":"It does.","score":1}');
  const model = sdkModels['openai chat'](url);
  await expect(await repeating({ password: SECRET })).toSatisfyRubric(`Notes ${SECRET}`, { model });
  expect(requests[0].raw).not.toMatch(PLANTED);
  expect(requests[0].raw).toContain('The team had the real value');
});

describe('a saved run', () => {
  const login = (password) => ({ tool: 'login', input: { user: 'ada', password } });
  const runs = async () => {
    const turns = [
      login(SECRET),
      login(`${SECRET}1`),
      login(`${SECRET}2`),
      { tool: 'pay', input: { password: 'b-12345678' } },
    ];
    const result = await soloRun(
      [],
      { login: () => 'no', pay: () => 'ok' },
      { script: { clerk: [...turns, `It is ${SECRET}.`] } },
    );
    return [result, JSON.parse(JSON.stringify(result))];
  };
  const using = (input) => (it) => it.toHaveUsedTool('login', { input });

  test.each([
    ['a value', using({ password: SECRET })],
    ['the mask itself', using({ password: MASK })],
    ['a RegExp', using({ password: /^Zq7/ })],
    ['a predicate', using((input) => !input.password.includes('Zq7'))],
    ['an asymmetric matcher', using(expect.objectContaining({ password: expect.not.stringContaining('Zq7') }))],
    ['a trajectory', (it) => it.toFollowTrajectory([login(SECRET)])],
    ['an answer', (it) => it.toHaveOutput(SECRET)],
    ['an answer that only the mask fits', (it) => it.toHaveOutput(/^It is \D+\.$/)],
    ['a prompt', (it) => it.toHavePrompted('clerk', SECRET)],
    ['a prompt that only the mask fits', (it) => it.toHavePrompted('clerk', MASK)],
    ['a loop', (it) => it.toHaveNoLoops()],
    ['`same` keys', (it) => it.toUseToolOnlyAfter('pay', 'login', { same: ['password'] })],
    [
      'a `same` function',
      (it) => it.toUseToolOnlyAfter('pay', 'login', { same: (a, b) => a.input.password === b.input.password }),
    ],
  ])('throws for a question that needs a masked value: %s', async (_name, assert) => {
    const [, saved] = await runs();
    for (const it of [expect(saved), expect(saved).not]) expect(() => assert(it)).toThrow('A saved run holds');
  });

  test('answers every other question, and prints as the run did', async () => {
    const [result, saved] = await runs();
    using({ user: 'ada', password: expect.any(String) })(expect(saved));
    using((input) => input.user === 'ada')(expect(saved));
    using({ user: 'bob', password: SECRET })(expect(saved).not);
    expect(saved).toHaveOutput('It is');
    expect(saved).toHavePrompted('clerk', 'ada');
    expect(toMermaid(saved)).toBe(toMermaid(result));
  });
});
