import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { createOpenAI } from '@ai-sdk/openai';
import { generate } from '@deepagents/agent';
import { createDeepAgentsAdapter, run } from 'agent-matchers';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { chat } from '../../src/http/formats/chat.ts';
import { errorOf, shown } from '../support/messages.ts';
import { cassettePath, modelServer, sse } from '../support/model-server.ts';
import { KEY, officialClient, sdkModels, searching } from '../support/providers.ts';
import { serve } from '../support/server.ts';
import { looseTool, member, searchTool } from '../support/teams.ts';
import { asTest } from './as-test.ts';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

const clerkAt = ({ url }, rest, key) => member('clerk', { model: sdkModels['openai chat'](url, key), ...rest });
const textOf = (path) => readFileSync(path, 'utf8');
const requestsIn = (path) => JSON.parse(textOf(path)).requests;
const promptsIn = (path) => requestsIn(path).map(({ request }) => request.body.messages.at(-1).content);
const record = (team, prompt, path, rest, options) =>
  run(team, prompt, { cassette: { path, record: 'missing', ...rest }, ...options });
const counting = () => modelServer(({ count }) => `Reply ${count}`);
const messageOf = async (promise, path) => (await errorOf(promise)).message.replaceAll(path, 'run.json');
const chunk = (content) => ({ data: { id: 'c', choices: [{ index: 0, delta: { role: 'assistant', content } }] } });
const ENDING = [{ data: { id: 'c', choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] } }, { text: '[DONE]' }];
const startStream = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const chatBody = (text) => chat.body({ id: 'c', model: 'm', text, calls: [] });

describe('matching', () => {
  test('a three-step loop is three entries, and two agents with one message each get their own reply', async () => {
    const server = await modelServer(({ instructions, results }) =>
      instructions.includes('writer') ? 'Written.' : [searching('a'), { tool: 'transfer_to_writer' }][results],
    );
    const team = clerkAt(server, {
      tools: { search: searchTool() },
      handoffs: [member('writer', { model: sdkModels['openai chat'](server.url) })],
    });
    const path = cassettePath();
    const recorded = await record(team, 'Go', path);
    expect(requestsIn(path).map(({ agent }) => agent)).toEqual(['clerk', 'clerk', 'writer']);
    expect([(await run(team, 'Go', { cassette: path })).outline(), server.requests.length]).toEqual([
      recorded.outline(),
      3,
    ]);
  });

  test('edited instructions or tools are a miss, with a diff and the command', async () => {
    const [server, path] = [await counting(), cassettePath()];
    const miss = (rest) => messageOf(run(clerkAt(server, rest), 'Go', { cassette: path, throwOnError: false }), path);
    const absent = await miss();
    await record(clerkAt(server), 'Go', path);
    expect(
      shown(
        [absent, await miss({ prompt: 'You are the cashier.' }), await miss({ tools: { search: searchTool() } })].join(
          '\n\n',
        ),
      ),
    ).toMatchInlineSnapshot(`
      clerk's model request cannot be replayed: there is no cassette run.json.

      To record it, run: AGENT_RECORD=missing npx vitest run

      Run stopped after 1 step
        > clerk
            unfinished

      clerk's model request is not in the cassette run.json. The nearest entry, of clerk, differs (- recorded, + now):

        - body.messages[0].content: "You are the clerk.\\n\\n"
        + body.messages[0].content: "You are the cashier.\\n\\n"

      To record it, run: AGENT_RECORD=missing npx vitest run

      Run stopped after 1 step
        > clerk
            unfinished

      clerk's model request is not in the cassette run.json. The nearest entry, of clerk, differs (- recorded, + now):

        - body.tools: (missing)
        + body.tools: [{ type: "function", function: { name: "search", parameters: { $schema: "http://json-schema.org/draft-07/schema#", type…
        - body.tool_choice: (missing)
        + body.tool_choice: "auto"

      To record it, run: AGENT_RECORD=missing npx vitest run

      Run stopped after 1 step
        > clerk
            unfinished
    `);
    expect(server.requests).toHaveLength(1);
  });

  test('identical requests play in turn, and each entry once', async () => {
    const [server, path] = [await counting(), cassettePath()];
    const client = officialClient(server.url);
    const asking = (times) => async () => {
      const replies = [];
      while (replies.length < times)
        replies.push((await client.chat.completions.create({ model: 'm', messages: [] })).choices[0].message.content);
      return replies.join();
    };
    await record(asking(2), 'Go', path);
    expect((await run(asking(2), 'Go', { cassette: path })).text).toBe('Reply 1,Reply 2');
    await expect(run(asking(3), 'Go', { cassette: path })).rejects.toThrow(
      'It was recorded 2 times, and each entry plays once.',
    );
  });

  test("the order of keys and of one turn's tool results, and CRLF in a prompt, make no difference", async () => {
    const [server, path] = [await counting(), cassettePath()];
    const results = ['a', 'b'].map((id) => ({ role: 'tool', tool_call_id: id, content: id }));
    const posting = (body) => async () =>
      (await fetch(`${server.url}/chat/completions`, { method: 'POST', body: JSON.stringify(body) })).status;
    await record(posting({ model: 'm', messages: [{ role: 'user', content: 'a\nb' }, ...results] }), 'Go', path);
    expect(
      (
        await run(
          posting({ messages: [{ content: 'a\r\nb', role: 'user' }, ...results.toReversed()], model: 'm' }),
          'Go',
          { cassette: path },
        )
      ).output,
    ).toBe(200);
  });

  test.each([[[/\d{4}-\d\d-\d\d/]], [(text) => text.replace(/\d{4}-\d\d-\d\d/g, 'DATE')]])(
    'normalize hides a date: %s',
    async (normalize) => {
      const [team, path] = [clerkAt(await counting()), cassettePath()];
      await record(team, 'Today is 2026-01-01', path);
      expect((await run(team, 'Today is 2027-02-02', { cassette: { path, normalize } })).text).toBe('Reply 1');
      await expect(run(team, 'Tomorrow is 2027-02-02', { cassette: { path, normalize } })).rejects.toThrow(
        'is not in the cassette',
      );
    },
  );

  test('a request in a format that scripts do not speak is recorded too, and other traffic is not', async () => {
    const server = await serve(({ url }, response) =>
      url === '/audio/speech'
        ? response.writeHead(200, { 'content-type': 'audio/mpeg' }).end(Buffer.from([255, 0]))
        : 'weather',
    );
    const post = (path, body) => fetch(server.url + path, { method: 'POST', body: JSON.stringify(body) });
    const team = async () => [
      new Uint8Array(await (await post('/audio/speech', { model: 'm', input: 'Hi' })).arrayBuffer()),
      await (await post('/weather', {})).json(),
    ];
    const path = cassettePath();
    await record(team, 'Go', path);
    expect((await run(team, 'Go', { cassette: path })).output).toEqual([new Uint8Array([255, 0]), 'weather']);
    expect(server.requests.map(({ url }) => url)).toEqual(['/audio/speech', '/weather', '/weather']);
  });
});

describe('recording', () => {
  test('AGENT_RECORD sets the mode, the option overrides it, and any other value is an error', async () => {
    const [server, path] = [await counting(), cassettePath()];
    const textWith = async (value, cassette = path) => {
      vi.stubEnv('AGENT_RECORD', value);
      return (await run(clerkAt(server), 'Go', { cassette })).text;
    };
    expect([
      await textWith('missing'),
      await textWith('missing'),
      await textWith('all'),
      await textWith(''),
      await textWith('all', { path, record: 'none' }),
    ]).toEqual([1, 1, 2, 2, 2].map((n) => `Reply ${n}`));
    await expect(textWith('true')).rejects.toThrow(
      'The variable AGENT_RECORD must be "none", "missing" or "all", but it is "true".',
    );
    await expect(textWith('', { path, record: true })).rejects.toThrow('`record` must be');
    await expect(textWith('', { path, normalise: [] })).rejects.toThrow('Did you mean `normalize`?');
  });

  test('the turns of a conversation share a file', async () => {
    const [team, path] = [clerkAt(await counting()), cassettePath()];
    const converse = async (mode) =>
      (await record(team, 'Two', path, { record: mode }, { after: await record(team, 'One', path, { record: mode }) }))
        .text;
    expect([await converse('all'), await converse('none'), promptsIn(path)]).toEqual([
      'Reply 2',
      'Reply 2',
      ['One', 'Two'],
    ]);
  });

  test.each(['missing', 'all'])(
    'runs that record to one file at once keep all their entries, with %s',
    async (mode) => {
      const [team, path] = [clerkAt(await counting()), cassettePath()];
      asTest('a');
      await record(team, 'a', path);
      asTest('a');
      await Promise.all(['a', 'b', 'c', 'd'].map((prompt) => record(team, prompt, path, { record: mode })));
      expect(promptsIn(path).sort()).toEqual(['a', 'b', 'c', 'd']);
      expect(readdirSync(dirname(path))).toEqual(['run.json']);
    },
  );

  test("a writer waits for another process's lock, and takes over one that a dead process left", async () => {
    const [team, path] = [clerkAt(await counting()), cassettePath()];
    mkdirSync(`${path}.lock`, { recursive: true });
    const recording = record(team, 'Go', path);
    await sleep(300);
    expect(existsSync(path)).toBe(false);
    utimesSync(`${path}.lock`, 0, 0);
    await recording;
    expect(promptsIn(path)).toEqual(['Go']);
  });

  test('the old file stays whole while a recording goes on, and after one that fails or times out', async () => {
    const path = cassettePath();
    await record(clerkAt(await counting()), 'Go', path);
    const old = textOf(path);
    const during = [];
    const failing = await serve((_request, response) => response.writeHead(401).end('{}'));
    const hanging = await modelServer(({ results }) =>
      results ? new Promise(() => during.push(textOf(path))) : searching('a'),
    );
    for (const server of [failing, hanging]) {
      const result = await record(
        clerkAt(server, { tools: { search: searchTool() } }),
        'Go',
        path,
        { record: 'all' },
        { timeout: 500, throwOnError: false },
      );
      expect([result.status === 'completed', textOf(path)]).toEqual([false, old]);
    }
    expect(during).toEqual([old]);
  });

  test('a stream arrives as it is sent, and a character split across chunks is stored whole', async () => {
    const firstArrived = new EventTarget();
    const server = await serve(async (_request, response) => {
      const rest = Buffer.from(sse([chunk(' 🦦'), ...ENDING]));
      const cut = rest.indexOf('🦦') + 2;
      startStream(response).write(Buffer.concat([Buffer.from(sse([chunk('An')])), rest.subarray(0, cut)]));
      await new Promise((resolve) => firstArrived.addEventListener('text', resolve));
      response.end(rest.subarray(cut));
    });
    const path = cassettePath();
    for (const mode of ['missing', 'none']) {
      const stream = createDeepAgentsAdapter(clerkAt(server), { cassette: { path, record: mode } }).stream(
        { prompt: 'Go' },
        () => firstArrived.dispatchEvent(new Event('text')),
      );
      expect((await stream.result).text).toBe('An 🦦');
    }
    expect(requestsIn(path)[0].response.events).toEqual([chunk('An'), chunk(' 🦦'), ...ENDING]);
  });

  test.each([
    ['a CR whose LF is yet to come', '\r\n\r', { official: 'An otter' }],
    ['no blank line', '\n', { official: 'An otter', sdk: 'An' }],
    ['no line break', '', { official: 'An otter', sdk: 'An' }],
  ])('a stream that ends in %s replays as each client read it', async (_what, ending, texts) => {
    const server = await serve((_request, response) => {
      startStream(response).end(sse([chunk('An'), ENDING[0], chunk(' otter')]).trimEnd() + ending);
    });
    async function official(content) {
      const request = { model: 'm', messages: [{ role: 'user', content }], stream: true };
      let text = '';
      for await (const { choices } of await officialClient(server.url).chat.completions.create(request))
        text += choices[0].delta.content ?? '';
      return text;
    }
    const teams = { official, sdk: clerkAt(server) };
    for (const [client, text] of Object.entries(texts)) {
      const path = cassettePath();
      for (const mode of ['all', 'none'])
        expect((await record(teams[client], 'Go', path, { record: mode }, { mode: 'stream' })).text).toBe(text);
    }
  });

  test.each([
    ['gzip', gzipSync],
    ['br', brotliCompressSync],
  ])('a %s response is stored decoded', async (encoding, compress) => {
    const server = await serve((_request, response) =>
      response
        .writeHead(200, { 'content-type': 'application/json', 'content-encoding': encoding })
        .end(compress(JSON.stringify(chatBody('Héllo')))),
    );
    const path = cassettePath();
    expect([
      (await record(clerkAt(server), 'Go', path)).text,
      (await run(clerkAt(server), 'Go', { cassette: path })).text,
    ]).toEqual(['Héllo', 'Héllo']);
    expect(requestsIn(path)[0].response.body.choices[0].message.content).toBe('Héllo');
  });

  test('a retried error replays, and the client is told not to wait', async () => {
    const server = await serve((_request, response) =>
      server.requests.length === 1 ? response.writeHead(429, { 'retry-after-ms': '30' }).end('{}') : chatBody('Done.'),
    );
    const path = cassettePath();
    await record(clerkAt(server), 'Go', path);
    const timers = vi.spyOn(globalThis, 'setTimeout');
    const replayed = await run(clerkAt(server), 'Go', { cassette: path });
    expect([
      replayed.text,
      replayed.steps[0].error?.statusCode,
      timers.mock.calls.map(([, ms]) => ms).filter((ms) => ms <= 2000),
    ]).toEqual(['Done.', 429, [1]]);
    timers.mockRestore();
  });

  test('replay works under fake timers', async () => {
    const [team, path] = [clerkAt(await counting()), cassettePath()];
    await record(team, 'Go', path, {}, { mode: 'stream' });
    vi.useFakeTimers();
    expect((await run(team, 'Go', { cassette: path, mode: 'stream' })).text).toBe('Reply 1');
  });
});

describe('secrets', () => {
  test('no key, cookie or organisation id is on disk, in either direction, and the request still matches', async () => {
    const sent = {
      cookie: 'theme=x; sid=cookie-sent-123',
      'openai-organization': 'org-sent-123',
      'api-key': 'azure-key-123',
    };
    const received = { 'set-cookie': '__cf=cookie-back-123; Path=/', 'anthropic-organization-id': 'org-back-123' };
    const secrets = [
      KEY,
      'query-key-123',
      'cookie-sent-123',
      'org-sent-123',
      'azure-key-123',
      'cookie-back-123',
      'org-back-123',
    ];
    const server = await serve((_request, response) => {
      const pieces = secrets.join(' ').match(/.{1,5}/g);
      response
        .writeHead(200, { ...received, 'content-type': 'text/event-stream' })
        .end(sse([...pieces.map(chunk), ...ENDING]));
    });
    const posting = (key, headers) => async () => {
      const body = JSON.stringify({
        model: 'm',
        stream: true,
        messages: [{ role: 'user', content: `My key is ${KEY}, in org-sent-123.` }],
      });
      return (
        await fetch(`${server.url}/chat/completions?key=query-key-123`, {
          method: 'POST',
          body,
          headers: { ...headers, authorization: `Bearer ${key}` },
        })
      ).text();
    };
    const path = cassettePath();
    await record(posting(KEY, sent), 'Go', path);
    const said = requestsIn(path)[0]
      .response.events.map(({ data }) => data?.choices[0].delta.content)
      .join('');
    for (const secret of secrets) expect(textOf(path) + said).not.toContain(secret);
    for (const team of [posting(KEY, sent), posting('another-key-456')])
      expect((await run(team, 'Go', { cassette: path })).status).toBe('completed');
    expect(server.requests).toHaveLength(1);
  });

  test.each(['generate', 'stream'])(
    'redact masks keys and patterns, also in tool arguments and results, in mode %s',
    async (mode) => {
      const server = await modelServer(({ results }) =>
        results ? 'Mailed ada@example.com.' : { tool: 'login', input: { user: 'ada', password: 'hunter2' } },
      );
      const team = clerkAt(server, { tools: { login: looseTool(() => ({ session: { token: 'abc123' } })) } });
      const cassette = { path: cassettePath(), tools: true, redact: ['password', 'session', /\S+@example\.com/] };
      await run(team, 'Mail ada@example.com', { mode, cassette: { ...cassette, record: 'all' } });
      expect(textOf(cassette.path)).not.toMatch(/hunter2|abc123|example\.com/);
      expect((await run(team, 'Mail bob@example.com', { mode, cassette })).text).toBe('Mailed [redacted].');
    },
  );
});

describe('tools', () => {
  const serverFor = (...names) => modelServer(({ results }) => (results ? 'Done.' : names.map((tool) => ({ tool }))));

  test('redact masks within any kind of result, and leaves the rest of it whole', async () => {
    const shared = { pin: 'hunter2' };
    const found = {
      value: shared,
      items: shared,
      ids: new Set([7n, 4111111111111111n, 'ada@example.com']),
      byName: new Map([['value', 'hunter2']]),
      failure: new Error('No ada@example.com'),
      at: new Date(0),
    };
    const team = clerkAt(await serverFor('find'), {
      tools: { find: { ...looseTool(() => found), toModelOutput: () => ({ type: 'text', value: 'Found.' }) } },
    });
    const cassette = { path: cassettePath(), tools: true, redact: ['value', 'items', /\d{16}/, /\S+@example\.com/] };
    await run(team, 'Go', { cassette: { ...cassette, record: 'all' } });
    expect(textOf(cassette.path)).not.toMatch(/hunter2|4111|example\.com/);
    expect((await run(team, 'Go', { cassette })).toolCalls[0].output).toEqual({
      value: '[redacted]',
      items: '[redacted]',
      ids: new Set([7n, '[redacted]']),
      byName: new Map([['value', '[redacted]']]),
      failure: new Error('No [redacted]'),
      at: new Date(0),
    });
  });

  test('listed tools replay their results and errors, and others really run', async () => {
    const bodies = {
      book: vi.fn(() => ({ at: new Date(0) })),
      fail: vi.fn(() => Promise.reject(new RangeError('Full'))),
      look: vi.fn(() => 'Sunny'),
    };
    const tools = Object.fromEntries(Object.entries(bodies).map(([name, body]) => [name, looseTool(() => body())]));
    const [team, path] = [clerkAt(await serverFor('book', 'fail', 'look'), { tools }), cassettePath()];
    const recorded = await record(team, 'Go', path, { tools: ['book', 'fail'] });
    const replayed = await run(team, 'Go', { cassette: { path, tools: ['book', 'fail'] } });
    expect(replayed.outline()).toBe(recorded.outline());
    expect(replayed.toolCalls).toMatchObject([{ output: { at: new Date(0) } }, { error: { name: 'RangeError' } }, {}]);
    expect(Object.values(bodies).map(({ mock }) => mock.calls.length)).toEqual([1, 1, 2]);
  });

  test('a tool that was not recorded, or is misspelt, does not run in a replay', async () => {
    const body = vi.fn(() => 'Sent');
    const [team, path] = [
      clerkAt(await serverFor('send_mail'), { tools: { send_mail: looseTool(body) } }),
      cassettePath(),
    ];
    await record(team, 'Go', path);
    await expect(run(team, 'Go', { cassette: { path, tools: true } })).rejects.toThrow(
      "clerk's call to send_mail is not in the cassette",
    );
    await expect(run(team, 'Go', { cassette: { path, tools: ['send_mial'] } })).rejects.toThrow(
      'Did you mean send_mail?',
    );
    expect(body).toHaveBeenCalledOnce();
  });
});

describe('the file', () => {
  const FIXTURE = 'test/fixtures/cassette-v1.json';
  const fixtureTeam = (server) => clerkAt(server, { tools: { search: searchTool() } });
  const replay = async (path, rest) =>
    run(fixtureTeam(await serve()), 'Go', { cassette: { path, tools: true, ...rest } });
  const saved = (text) => {
    const path = cassettePath();
    mkdirSync(dirname(path));
    writeFileSync(path, text);
    return path;
  };

  test('is written in version 1', async () => {
    const path = cassettePath();
    await record(fixtureTeam(await modelServer(({ results }) => (results ? 'Done.' : searching('a')))), 'Go', path, {
      tools: true,
    });
    const USED_BY = /,\s+"usedBy": \[\s+"[\da-f]{8}"\s+\]/g;
    expect(textOf(path).match(USED_BY)).toHaveLength(3);
    expect(textOf(path).replace(USED_BY, '')).toBe(textOf(FIXTURE));
  });

  test('reads the same with CRLF, a BOM or other white space', async () => {
    const text = textOf(FIXTURE);
    for (const variant of [text, text.replaceAll('\n', '\r\n'), `\uFEFF${text}`, JSON.stringify(JSON.parse(text))])
      expect((await replay(saved(variant))).text).toBe('Done.');
  });

  test('that is damaged, newer or in conflict is named with the cause, and is overwritten only by `all`', async () => {
    const text = textOf(FIXTURE);
    const variants = [
      '',
      text.slice(0, 60),
      text.replace('  "version"', '<<<<<<< HEAD\n  "version"'),
      text.replace('"version": 1', '"version": 2'),
      text.replace('"status": 200', '"status": "200"'),
      text.replace('"response"', '"respones"'),
    ];
    const messages = [];
    for (const variant of variants) {
      const path = saved(variant);
      messages.push((await messageOf(replay(path), path)).replace(/UTF-8: .*?\. R/, 'UTF-8: …. R'));
      await expect(replay(path, { record: 'missing' })).rejects.toThrow(path);
      expect(textOf(path)).toBe(variant);
      await record(clerkAt(await counting()), 'Go', path, { record: 'all' });
      expect(promptsIn(path)).toEqual(['Go']);
    }
    expect(shown(messages.join('\n'))).toMatchInlineSnapshot(`
      The cassette run.json is empty. Restore it, or record it anew with AGENT_RECORD=all.
      The cassette run.json is not JSON in UTF-8: …. Restore it, or record it anew with AGENT_RECORD=all.
      The cassette run.json has a merge conflict at line 3. Restore it, or record it anew with AGENT_RECORD=all.
      The cassette run.json has version 2, and this agent-matchers reads up to version 1. Upgrade agent-matchers.
      The cassette run.json is damaged at requests[0].response.status: Invalid input: expected number, received string. Restore it, or record it anew with AGENT_RECORD=all.
      The cassette run.json is damaged at requests[0].response: Invalid input: expected object, received undefined. Restore it, or record it anew with AGENT_RECORD=all.
    `);
    await expect(replay('test')).rejects.toThrow('The cassette test cannot be read');
  });

  test.each(['{"name":"app"}', 'export const a = 1;'])('that is %s is never overwritten', async (text) => {
    const path = saved(text);
    await expect(replay(path, { record: 'all' })).rejects.toThrow('so it is some other file');
    expect(textOf(path)).toBe(text);
  });

  test.each([
    ['"Done."', Buffer.from('"Doné."', 'latin1'), 'cannot be read: it is not UTF-8'],
    ['"application/json"', '"application/語"', 'is damaged at requests[0].response.contentType'],
    ['"About a."', '{ "$": "set" }', 'is damaged at tools[0].output'],
    ['"About a."', '{ "$": "bigint", "value": "a" }', 'is damaged at tools[0].output'],
    ['"Go"', '['.repeat(5000) + ']'.repeat(5000), 'is nested deeper than 1000 levels'],
  ])('with a value that cannot be replayed is refused (%#)', async (old, value, message) => {
    const text = textOf(FIXTURE);
    const at = text.indexOf(old);
    const path = saved(
      Buffer.concat([text.slice(0, at), value, text.slice(at + old.length)].map((part) => Buffer.from(part))),
    );
    await expect(replay(path)).rejects.toThrow(`The cassette ${path} ${message}`);
  });

  test('holds a request as deep as it can read back, and no deeper', async () => {
    const { url } = await serve((_request, response) => void response.writeHead(204, { 'content-type': 'a/b' }).end());
    const posting = (depth) => ({
      async invoke() {
        const body = `{"model":"m","extra":${'['.repeat(depth)}${']'.repeat(depth)}}`;
        return { result: String((await fetch(`${url}/chat/completions`, { method: 'POST', body })).status) };
      },
    });
    const path = cassettePath();
    await record(posting(995), 'Go', path);
    expect((await run(posting(995), 'Go', { cassette: path })).text).toBe('204');
    await expect(record(posting(996), 'Go', path)).rejects.toThrow('not saved: it would be nested deeper than 1000');
  });

  test('of 1,000 entries is matched with work that is linear', async () => {
    const body = (n) => ({ model: 'm', messages: [{ role: 'user', content: `Q${n}` }] });
    const numbers = Array.from({ length: 1000 }, (_, n) => n);
    const requests = numbers.map((n) => ({
      agent: 'agent',
      request: { method: 'POST', path: '/chat/completions', body: body(n) },
      response: { status: 200, contentType: 'application/json', body: n },
    }));
    const path = saved(JSON.stringify({ format: 'agent-matchers/cassette', version: 1, requests }));
    const { url } = await serve();
    const post = async (n) =>
      (await fetch(`${url}/chat/completions`, { method: 'POST', body: JSON.stringify(body(n)) })).json();
    const normalize = vi.fn((text) => text);
    const result = await run(
      { invoke: async () => ({ result: (await Promise.all(numbers.toReversed().map(post))).join() }) },
      'Go',
      { cassette: { path, normalize } },
    );
    expect(result.text).toBe(numbers.toReversed().join());
    // Five strings for each entry, and five for each request.
    expect(normalize).toHaveBeenCalledTimes(10_000);
  });
});

describe('a replay is true to its recording', () => {
  test('where a connection failed and was retried, or the client gave up and fell back', async () => {
    const server = await serve((_request, response) => {
      if (server.requests.length === 1) return response.writeHead(200).destroy();
      return server.requests.length === 3 ? new Promise(() => {}) : chatBody('Done.');
    });
    const ask = (abortSignal) => generate(clerkAt(server), 'Go', {}, { abortSignal });
    const team = async () => (await ask()).text + (await ask(AbortSignal.timeout(200)).catch(({ name }) => name));
    const path = cassettePath();
    const [recorded, replayed] = [await record(team, 'Go', path), await run(team, 'Go', { cassette: path })];
    expect([recorded.text, replayed.text, server.requests.length]).toEqual([
      'Done.TimeoutError',
      'Done.TimeoutError',
      3,
    ]);
    expect(replayed.steps.map(({ error }) => error !== undefined)).toEqual([true, true]);
  });

  test("where a tool's result has its own JSON", async () => {
    class Money {
      cents = 500;
      toJSON() {
        return `$${this.cents / 100}`;
      }
    }
    const price = new Money();
    const team = clerkAt(await modelServer(({ results }) => (results ? 'Done.' : { tool: 'price' })), {
      tools: { price: looseTool(() => ({ price })) },
    });
    const path = cassettePath();
    await record(team, 'Go', path, { tools: true });
    expect(await run(team, 'Go', { cassette: { path, tools: true } })).toHavePrompted('clerk', '$5');
  });

  test('where the test expects the team to fail', async () => {
    const clerk = clerkAt(await counting());
    const team = async (prompt) => Promise.reject(new Error((await generate(clerk, prompt, {})).text));
    const path = cassettePath();
    for (const mode of ['missing', 'all']) {
      asTest('a');
      await record(team, 'Go', path, { record: mode }, { throwOnError: false });
    }
    await expect(run(team, 'Go', { cassette: path })).rejects.toThrow('The run failed: Reply 1');
  });
});

test("a server's credentials in a body or a query stay off the disk, and signing in is no model request", async () => {
  const server = await serve(({ url }) =>
    url === '/oauth/token' ? { refresh_token: 'refresh-123' } : chatBody('Used mcp-secret-123 and query-code-123'),
  );
  const post = (path, body) => fetch(server.url + path, { method: 'POST', body: JSON.stringify(body) });
  const signingIn = async (url, { body }) => {
    await post('/oauth/token', { client_secret: 'client-123' });
    return post(`${new URL(url).pathname}?code=query-code-123`, {
      ...JSON.parse(body),
      tools: [{ type: 'mcp', headers: { Authorization: 'Bearer mcp-secret-123' } }],
    });
  };
  const model = createOpenAI({ baseURL: server.url, apiKey: KEY, fetch: signingIn }).chat('m');
  const path = cassettePath();
  await record(member('clerk', { model }), 'Go', path);
  expect([requestsIn(path).length, textOf(path).match(/-123/g)]).toEqual([1, null]);
});

describe('no entry that is in use is dropped', () => {
  test('by another branch of a conversation', async () => {
    const [team, path] = [clerkAt(await counting()), cassettePath()];
    const after = await record(team, 'Go', path);
    for (const prompt of ['Yes', 'No']) await record(team, prompt, path, {}, { after });
    expect(promptsIn(path)).toEqual(['Go', 'Yes', 'No']);
  });

  test('by a slower run, where the faster one recorded the same again', async () => {
    const [team, path] = [
      clerkAt(await modelServer(({ input }) => sleep(input === 'b' ? 50 : 0, 'Same'))),
      cassettePath(),
    ];
    asTest('a');
    await record(team, 'a', path);
    asTest('a');
    await Promise.all(['a', 'b'].map((prompt) => record(team, prompt, path, { record: 'all' })));
    expect(promptsIn(path)).toEqual(['a', 'b']);
  });
});
