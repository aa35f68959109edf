import { writeFileSync } from 'node:fs';
import { run, toMermaid } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { buildReport } from '../../src/report/build.ts';
import { collectedRuns, entryOf } from '../report/collected.ts';
import { cassettePath, modelServer, sse } from '../support/model-server.ts';
import { clients, KEY, sdkModels } from '../support/providers.ts';
import { serve } from '../support/server.ts';
import { member } from '../support/teams.ts';
import { CASES, teamFor } from './earlier-cases.mjs';
import { clientNamed, looking, posting, recorded, textOf } from './support.ts';

const runs = collectedRuns();
const reportText = (redact, failures = []) => JSON.stringify(buildReport([entryOf(runs, failures)], { redact }));
const SSN = '123-45-6789';
const MISS = 'is not in the cassette';
const CHAT = clientNamed('openai chat in the AI SDK');

const HIDDEN = [
  ['after a line break', { note: `SSN:\n${SSN}` }, /\b\d{3}-\d{2}-\d{4}\b/],
  ['by an anchored rule', { note: SSN }, /^\d{3}-\d{2}-\d{4}$/],
  ['by a rule over several lines', { pem: `BEGIN\n${SSN}\nEND` }, /^BEGIN\n.*\nEND$/m],
  ['as a number', { card: 4111111111116789, n: 1 }, /\d{16}/],
  ['as keys', { [SSN]: 'a', '123-45-6789x': 'b', '987-65-6789': 'c' }, /\d{3}-\d{2}-\d{4}/],
  ['in JSON within text', `Found: {"ssn":"${SSN}"}`, 'ssn'],
  ['in JSON within JSON', { body: JSON.stringify({ rows: JSON.stringify([{ ssn: [SSN] }]) }) }, 'ssn'],
  ['in JSON with white space', JSON.stringify({ ssn: { all: SSN }, n: 1 }, null, 2), 'ssn'],
  ['in JSON that is cut off', `A 5" card: [{"n":1,"ssn":"${SSN}`, 'ssn'],
  ['as JavaScript or Python prints it', `Got { ssn: '${SSN}' } and {'ssn': 16789}`, 'ssn'],
  ['in an error', new Error(`No row {"ssn":"${SSN}"}`), 'ssn'],
];

describe.each([true, false])('with tools: %s, no file or view shows a secret', (tools) => {
  test.each(HIDDEN)('%s', async (_name, output, rule) => {
    const team = await looking(CHAT, () => (output instanceof Error ? Promise.reject(output) : output));
    const redact = [rule];
    const { result, file, replay } = await recorded(team, 'Go', { tools, redact });
    const views = [file, result.outline({ redact }), toMermaid(result, { redact }), reportText(redact)];
    expect(views.filter((view) => view.includes('6789'))).toEqual([]);
    expect((await replay()).text).toBe('Done.');
  });
});

describe.each(clients.flatMap((client) => ['generate', 'stream'].map((mode) => ({ ...client, mode }))))(
  '$name, in mode $mode',
  ({ mode, ...client }) => {
    test('masks a result and its echoes, and replays', async () => {
      const output = { ssn: SSN, card: 4111111111116789, access_token: 'token-6789-abc', cookie: 'sid=c6789cookie' };
      const input = { authorization: 'granted', to: 'ada6789@example.com' };
      const answer = `It is ${SSN}, with token-6789-abc and c6789cookie.`;
      const team = await looking(client, () => output, { input, answer });
      const redact = ['ssn', 'name', /\d{16}/, /\S+@example\.com/];
      const { file, replay } = await recorded(team, `Is it ${SSN}?`, { tools: true, redact }, { mode });
      expect(file).not.toContain('6789');
      const replayed = await replay();
      expect(replayed.text).toBe('It is [redacted], with [redacted] and [redacted].');
      expect(replayed).toHaveUsedTool('look', { input: { authorization: 'granted', to: '[redacted]' }, status: 'ok' });
      await expect(replay('Is it undefined?')).rejects.toThrow(MISS);
    });
  },
);

test('an outline masks a key only where it stands, and keeps the rest of a text as it is', async () => {
  const result = await run(() => `Found: {"ssn": "${SSN}", "n": 1.0}, so ${SSN}. The "ssn": ask, ssn: 1`, 'Go');
  expect(JSON.parse(result.outline({ redact: ['ssn'] }).split('returned ')[1])).toBe(
    `Found: {"ssn": "[redacted]", "n": 1.0}, so ${SSN}. The "ssn": ask, ssn: 1`,
  );
});

test('a report masks values of 40,000 characters', async () => {
  const values = ['a', 'b'].map((letter) => `${letter}6789 `.repeat(6700));
  await run(await looking(CHAT, () => values.map((pin) => ({ pin })), { answer: values[0] }), 'Go');
  expect(reportText(['pin'], [`Got "${values[1].slice(0, 30_000)}…"`])).not.toContain('6789');
});

test("a report masks a value that a failure's diff has split into lines", async () => {
  await run(await looking(CHAT, () => ({ pem: 'first-6789\nsecond-6789' })), 'Go');
  expect(reportText(['pem'], ['+ first-6789\n+ second-6789'])).not.toContain('6789');
});

describe('a credential', () => {
  test("in a request's settings is found by the pattern of its name, and a replay may have another", async () => {
    const settings = (key) => ({
      tools: [
        {
          type: 'mcp',
          server_url: `https://ada:p-${key}@mcp.example/sse?region=eu&apiKey=u-${key}`,
          headers: { 'X-Goog-Api-Key': `g-${key}`, CONTEXT7_API_KEY: `c-${key}`, 'X-Region': 'eu' },
        },
        { type: 'shell', network_policy: { domain_secrets: [{ domain: 'a.example', name: 'N', value: `d-${key}` }] } },
        { type: 'file_search', filters: { type: 'eq', key: 'category', value: 'otters' } },
        { type: 'function', parameters: { properties: { api_key: { type: 'string', description: 'Which one' } } } },
      ],
      data_sources: [{ parameters: { authentication: { type: 'api_key', key: `a-${key}` } } }],
      prompt_cache_key: 'support-desk',
    });
    const teamWith = await posting(() => ({ said: 'Used g-key-6789 for support-desk' }));
    const { file, replay } = await recorded(teamWith(settings('key-6789')), 'Go');
    expect(file).not.toContain('6789');
    for (const kept of ['region=eu', '"eu"', 'a.example', 'category', 'Which one']) expect(file).toContain(kept);
    expect((await replay('Go', teamWith(settings('x')))).text).toBe('{"said":"Used g-x for support-desk"}');
  });

  test.each([KEY, 'sk-6789'])('that an answer repeats is in no cassette, report or diagram: %s', async (key) => {
    const { url } = await modelServer(() => `Use ${key}`);
    const { file, result } = await recorded(member('clerk', { model: sdkModels['openai chat'](url, key) }), 'Go');
    expect([file, reportText([]), toMermaid(result)].filter((view) => view.includes('6789'))).toEqual([]);
  });

  test('that no trace holds is not passed to the reporter', async () => {
    await recorded(await looking(CHAT, () => 'Found.'), 'Go');
    expect(JSON.stringify(runs)).not.toContain(KEY);
  });

  const pieces = `Use ${KEY}`.match(/.{1,5}/g);
  const logprob = (token) => ({ token, logprob: -1, bytes: [...Buffer.from(token)], top_logprobs: [{ token }] });
  const choice = (delta, tokens) => ({ choices: [{ index: 0, delta, logprobs: { content: tokens.map(logprob) } }] });
  const stream = (chunks) => ['text/event-stream', sse(chunks.map((data) => ({ data })))];
  test.each([
    ['streamed log probabilities', ...stream(pieces.map((content) => choice({ content }, [content])))],
    ['log probabilities alone', ...stream(pieces.map((piece) => choice({}, [piece])))],
    ['whole log probabilities', 'application/json', JSON.stringify(choice({}, pieces))],
    ['a streamed refusal', ...stream(pieces.map((refusal) => choice({ refusal }, [])))],
    ['lines of JSON', 'application/x-ndjson', pieces.map((response) => JSON.stringify({ response })).join('\n')],
  ])('is not stored in pieces: %s', async (_name, type, body) => {
    const teamWith = await posting((_, response) => void response.writeHead(200, { 'content-type': type }).end(body));
    const { file } = await recorded(teamWith({}, KEY), 'Go');
    expect(pieces.slice(1, -1).filter((piece) => file.includes(piece))).toEqual([]);
    expect(file).not.toContain('"bytes"');
  });
});

test('a text file in a request is masked within its base64', async () => {
  const teamWith = await posting();
  const fileOf = (text) => ({ file_data: `data:text/plain;base64,${btoa(text)}` });
  const { file, replay } = await recorded(teamWith(fileOf('Of ACC-1')), 'Go', { redact: [/ACC-\d+/] });
  expect(file).toContain(fileOf('Of [redacted]').file_data);
  expect((await replay('Go', teamWith(fileOf('Of ACC-2')))).status).toBe('completed');
});

test('a rule for numbers leaves the figures of the protocol readable', async () => {
  const { replay } = await recorded(await looking(CHAT, () => [15]), 'Go', { redact: [/^\d+$/], tools: true });
  expect((await replay()).tokens.total).toBe(30);
});

describe('a mask matches', () => {
  test('only what its rule would hide', async () => {
    const { replay } = await recorded((await posting())(), 'Refund account ACC-1234', { redact: [/ACC-\d+/] });
    expect((await replay('Refund account ACC-9999')).status).toBe('completed');
    for (const other of ['undefined', 'BILL-123456', 'ACC-1234x'])
      await expect(replay(`Refund account ${other}`)).rejects.toThrow(MISS);
  });

  test('a word, in a replay that was not given the rules', async () => {
    const team = (await posting())();
    const { replay } = await recorded(team, 'Refund ACC-1234', { redact: [/ACC-\d+/] });
    expect((await replay('Refund ACC-1234', team, {})).status).toBe('completed');
    await expect(replay('Refund undefined', team, {})).rejects.toThrow(MISS);
  });

  test("in a credential's place, the replay's key or what looks like one", async () => {
    const teamWith = await posting();
    const { replay } = await recorded(teamWith({}, KEY), `Use ${KEY} now`);
    for (const key of [KEY, 'none']) expect((await replay(`Use ${key} now`, teamWith())).status).toBe('completed');
    for (const word of ['undefined', 'something'])
      await expect(replay(`Use ${word} now`, teamWith())).rejects.toThrow(MISS);
  });

  test("the same after a formatter has reordered the file's keys", async () => {
    const team = (await posting(() => ({ ssn: SSN })))({ about: `Of ${SSN}` });
    const { path, file, replay } = await recorded(team, 'Refund ACC-1', { redact: ['ssn', /ACC-\d+/] });
    const reversed = (_, item) =>
      item?.constructor === Object ? Object.fromEntries(Object.entries(item).reverse()) : item;
    writeFileSync(path, JSON.stringify(JSON.parse(file, reversed)));
    expect((await replay()).status).toBe('completed');
  });

  test('a number that a later reply showed to be secret', async () => {
    const teamWith = await posting(() => ({ pin: 46789 }));
    const { file, replay } = await recorded(teamWith({ code: 46789 }), '{"code":46789}', { redact: ['pin'] });
    expect([file.includes('6789'), (await replay()).status]).toEqual([false, 'completed']);
    await expect(replay('{"code":1}')).rejects.toThrow(MISS);
  });
});

describe("a key's value stays masked", () => {
  test('where instructions quote it from the context', async () => {
    const { url } = await modelServer(() => 'Done.');
    const team = member('clerk', { model: sdkModels['openai chat'](url), prompt: ({ name }) => `Serve ${name}.` });
    const { file, replay } = await recorded(team, 'Go', { redact: ['name'] }, { context: { name: 'Ada "L" King' } });
    expect([file.includes('King'), (await replay()).text]).toEqual([false, 'Done.']);
  });

  test('in a later turn, and in what is recorded after a replayed entry', async () => {
    const { url } = await modelServer(({ count }) => (count === 1 ? `{"ssn":"${SSN}"}` : `Still ${SSN}`));
    const team = member('clerk', { model: sdkModels['openai chat'](url) });
    const cassette = { path: cassettePath(), redact: ['ssn'], record: 'missing' };
    for (const next of ['And?', 'Again?']) {
      await run(team, next, { cassette, after: await run(team, `I am ${SSN}`, { cassette }) });
      expect(textOf(cassette.path)).not.toContain('6789');
    }
  });
});

describe('a cassette without `masks`', () => {
  const replay = async (name, prompt = CASES[name].prompt ?? 'Go', { redact, tools } = CASES[name]) =>
    run(teamFor(CASES[name], (await serve()).url, 'none'), prompt, {
      cassette: { path: `test/fixtures/masked-v1/${name}.json`, redact, tools },
    });

  test.each(Object.keys(CASES))('replays: %s', async (name) => {
    expect((await replay(name)).text).toBe('Done.');
  });

  test('replays without its rules, or with another match of them, but not with no value', async () => {
    expect((await replay('pattern', undefined, {})).text).toBe('Done.');
    expect((await replay('pattern', 'Refund account ACC-9999')).text).toBe('Done.');
    await expect(replay('pattern', 'Refund account undefined')).rejects.toThrow(MISS);
  });
});
