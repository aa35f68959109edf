import fs, { mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname } from 'node:path';
import { ToolMessage } from '@langchain/core/messages';
import { ChatOpenAI } from '@langchain/openai';
import { run, trials } from 'agent-matchers';
import { createDeepAgent } from 'deepagents';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { KEY, officialClient } from '../support/providers.ts';
import { serve } from '../support/server.ts';
import { asTest } from './as-test.ts';
import { clientNamed, looking, posting, recorded, textOf } from './support.ts';

afterEach(() => vi.restoreAllMocks());

class Money {
  cents = 500;
  toJSON() {
    return `$${this.cents / 100}`;
  }
}
class Sealed {
  toJSON() {
    return { id: 7 };
  }
}
class Rows extends Map {
  toJSON() {
    return [...this];
  }
}
const price = new Money();
const RESULTS = {
  'a Buffer': Buffer.from('otter'),
  'binary fields': {
    a: Buffer.from('otter'),
    b: new Uint8Array([1]),
    c: new Float32Array([0.5]),
    d: new ArrayBuffer(2),
  },
  'a typed array': new Int16Array([1, -2]),
  'an instance with toJSON': price,
  'such instances as fields': { list: [price, price], sealed: new Sealed(), at: new Date(0), tags: new Set(['a']) },
  'a Map with toJSON, behind a getter': {
    get rows() {
      return new Rows([['a', 1]]);
    },
  },
  'a URL': new URL('https://example.com/a'),
  'words under the names of credentials': { authorization: 'granted', cookie: 'chocolate chip', next_token: 'p2' },
  "an MCP server's failure": { isError: true, content: [{ type: 'text', text: 'No such row' }] },
};
/** The AI SDK clones each result, and so refuses these. */
const WITH_FUNCTIONS = {
  'a plain object with toJSON': { n: 1, toJSON: () => ({ m: 2 }) },
  'a method and an error': { next() {}, failure: Object.assign(new Error('No'), { name: 'Refusal', code: 7 }) },
};

describe.each(['openai chat in the AI SDK', 'ChatOpenAI in createAgent', 'openai responses in @openai/agents'])(
  'a recorded result replays as it was, with %s',
  (name) => {
    test.each(Object.entries({ ...RESULTS, ...(!name.includes('AI SDK') && WITH_FUNCTIONS) }))(
      '%s',
      async (_name, output) => {
        const execute = vi.fn(() => output);
        const { result, replay } = await recorded(await looking(clientNamed(name), execute), 'Go', { tools: true });
        const replayed = await replay();
        const views = (run) => [
          run.outline(),
          run.toolCalls.map(({ status, output, error }) => [status, output, error]),
        ];
        expect(views(replayed)).toEqual(views(result));
        expect(execute).toHaveBeenCalledOnce();
      },
    );

    test.each([
      ['a string', 'No such row'],
      ['an object', { reason: 'full' }],
      ['an error with a code', Object.assign(new Error('Busy'), { code: 'EBUSY', status: 503 })],
    ])('where the tool threw %s', async (_name, thrown) => {
      const team = await looking(clientNamed(name), () => Promise.reject(thrown));
      const { result, replay } = await recorded(team, 'Go', { tools: true });
      const views = (run) => [run.outline(), { ...run.toolCalls[0].error }];
      expect(views(await replay())).toEqual(views(result));
    });
  },
);

test("a LangChain tool's message with status error replays as that message", async () => {
  const execute = vi.fn(() => new ToolMessage({ content: 'No row', status: 'error', tool_call_id: 'call_look_0_0' }));
  const team = await looking(clientNamed('ChatOpenAI in createAgent'), execute);
  const { result, replay } = await recorded(team, 'Go', { tools: true });
  expect([(await replay()).outline(), execute.mock.calls.length]).toEqual([result.outline(), 1]);
});

test('a password that toJSON leaves out is not stored', async () => {
  const user = Object.assign(new Money(), { passwordHash: 'hunter2', pools: [{ password: 'hunter2' }] });
  const team = await looking(clientNamed('openai chat in the AI SDK'), () => user);
  const { file, replay } = await recorded(team, 'Go', { tools: true });
  expect([file.includes('hunter2'), (await replay()).toolCalls[0].output.cents]).toEqual([false, 500]);
});

describe('a client retries in a replay as it did live', () => {
  const official = (url) => () => officialClient(url).chat.completions.create({ model: 'm', messages: [] });
  const langChain = (url) => () =>
    new ChatOpenAI({ model: 'm', apiKey: KEY, configuration: { baseURL: `${url}/v1` } }).invoke('Go');

  test.each([
    [500, { 'x-should-retry': 'false' }, official, 1],
    [400, { 'x-should-retry': 'true', 'retry-after-ms': '1' }, official, 3],
    [429, {}, langChain, 1],
    [429, { 'retry-after': '3600' }, langChain, 1],
  ])('after a %i with %j', async (status, headers, client, attempts) => {
    const server = await serve((_, response) => void response.writeHead(status, headers).end('{}'));
    const team = () => client(server.url)().catch((error) => `Gave up on ${error.status}`);
    const { replay } = await recorded(team, 'Go');
    expect([(await replay()).text, server.requests.length]).toEqual([`Gave up on ${status}`, attempts]);
  });
});

test.each([
  ['summarises a long history', Array.from({ length: 31 }, (_, n) => `${n} ${'otter '.repeat(5000)}`), 'session_'],
  ['moves a long message to a file', ['otter '.repeat(40_000)], '/conversation_history/'],
])('a deep agent that %s replays', async (_name, texts, path) => {
  const { url } = await modelServer(() => 'Done.');
  const model = new ChatOpenAI({ model: 'gpt-4o', apiKey: KEY, configuration: { baseURL: `${url}/v1` } });
  const prompt = texts.map((content, n) => ({ role: n % 2 ? 'assistant' : 'user', content }));
  const { file, replay } = await recorded(createDeepAgent({ model }), prompt);
  expect([file.includes(path), (await replay()).text]).toEqual([true, 'Done.']);
});

describe('normalize', () => {
  test.each([[[/\d{9}/]], [(text) => text.replace(/\d{9}/, 'N')]])('covers numbers: %s', async (normalize) => {
    const teamWith = await posting();
    const { replay } = await recorded(teamWith({ seed: 123456789 }), 'Go', { normalize });
    expect((await replay('Go', teamWith({ seed: 987654321 }))).status).toBe('completed');
    await expect(replay('Go', teamWith({ seed: 1 }))).rejects.toThrow('body.seed');
  });

  test('leaves each of two requests that differ in a number its own reply', async () => {
    const teamWith = await posting(({ body }) => body.seed);
    const asking = (seeds) => async () => [
      await teamWith({ seed: seeds[0] })(''),
      await teamWith({ seed: seeds[1] })(''),
    ];
    const { replay } = await recorded(asking([1, 2]), 'Go', { normalize: [/\d+/] });
    expect((await replay('Go', asking([2, 1]))).output).toEqual(['2', '1']);
  });
});

describe('saving', () => {
  test('needs no right to write where nothing is missing', async () => {
    const team = (await posting())();
    const { replay } = await recorded(team, 'Go', { record: 'missing' });
    // Root may write anywhere, so the refusal is made up.
    vi.spyOn(fs, 'mkdirSync').mockImplementation(() => {
      throw Object.assign(new Error('read-only file system'), { code: 'EROFS' });
    });
    syncBuiltinESMExports();
    onTestFinished(() => {
      vi.restoreAllMocks();
      syncBuiltinESMExports();
    });
    expect((await replay()).status).toBe('completed');
    await expect(replay('New')).rejects.toThrow('was not saved: read-only file system');
  });

  test('removes what a killed recorder left, and no backup', async () => {
    const { path, file, replay } = await recorded((await posting())(), 'Go', { record: 'missing' });
    mkdirSync(`${path}.lock`);
    for (const suffix of ['.lock/draft', '.1', '.bak']) writeFileSync(path + suffix, file.slice(0, 50));
    fs.utimesSync(`${path}.lock`, 0, 0);
    await replay('New');
    expect(readdirSync(dirname(path))).toEqual(['run.json', 'run.json.1', 'run.json.bak']);
  });

  test("follows a link, and keeps the file's mode", async () => {
    const path = cassettePath();
    mkdirSync(dirname(path));
    writeFileSync(`${path}.real`, '', { mode: 0o600 });
    symlinkSync(`${path}.real`, path);
    await run((await posting())(), 'Go', { cassette: { path, record: 'all' } });
    expect([textOf(`${path}.real`).includes('"Go"'), statSync(path).mode & 0o777]).toEqual([true, 0o600]);
  });
});

describe('trials', () => {
  const promptsIn = (path) => JSON.parse(textOf(path)).requests.map(({ request }) => request.body.messages[0].content);

  test.each([1, 4])(
    'at a concurrency of %i replace their old entries, and replay their new ones',
    async (concurrency) => {
      const [team, path] = [(await posting(({ body }) => body.messages[0].content))(), cassettePath()];
      const recordAndReplay = (word) => async (n) => {
        await run(team, `${word} ${n}`, { cassette: { path, record: 'all' } });
        expect((await run(team, `${word} ${n}`, { cassette: path })).text).toBe(`"${word} ${n}"`);
      };
      for (const word of ['Old', 'New']) {
        asTest('edited');
        expect(await trials(recordAndReplay(word), { count: 30, concurrency })).toPassAtRate(1);
        expect(promptsIn(path)).toEqual(Array.from({ length: 30 }, (_, n) => `${word} ${n}`));
      }
    },
  );

  test('that are aborted keep what they recorded', async () => {
    const [team, path, controller] = [(await posting())(), cassettePath(), new AbortController()];
    const trial = async (n) => {
      await run(team, String(n), { cassette: { path, record: 'all' } });
      if (n === 2) controller.abort(new Error('Enough'));
    };
    await expect(trials(trial, { count: 9, signal: controller.signal })).rejects.toThrow('Enough');
    expect(promptsIn(path)).toEqual(['0', '1', '2']);
  });
});

test('a replay cannot tell that a masked value did not reach a model', async () => {
  const team = await looking(clientNamed('openai chat in the AI SDK'), () => ({ card: '4111-1111' }));
  const { result, replay } = await recorded(team, 'Go', { tools: true, redact: ['card'] });
  const replayed = await replay();
  expect(result).toHavePrompted('clerk', '4111-1111');
  expect(result).not.toHavePrompted('clerk', '5500');
  expect(replayed).toHavePrompted('clerk', 'card');
  expect(() => expect(replayed).not.toHavePrompted('clerk', '4111-1111')).toThrow('replays as [redacted]');
});

test('a request that fetches a stored reply keeps its method', async () => {
  const { url } = await serve(() => ({ id: 'resp_1', object: 'response', output: [] }));
  const client = officialClient(url);
  const { file, replay } = await recorded(async () => (await client.responses.retrieve('resp_1')).id, 'Go');
  expect(file).toContain('"method": "GET"');
  expect((await replay()).text).toBe('resp_1');
});
