// Clients that do not use our fetch, and the ban on real models.
import { once } from 'node:events';
import { request } from 'node:http';
import { connect, createServer } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import { forbidRealModels, run } from 'agent-matchers';
import { generateText } from 'ai';
import { Agent, WebSocket as UndiciWebSocket, fetch as undiciFetch } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { originalOf } from '../../src/support/intercept.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { sdkModels } from '../support/providers.ts';
import { serve } from '../support/server.ts';
import { looseTool, member } from '../support/teams.ts';
import { rawClients } from './clients.ts';

const post = { method: 'POST', body: '{"model":"m","messages":[]}' };
const CHAT = '/v1/chat/completions';
const toSocket = (url) => url.replace('http', 'ws');

async function serveHttp2() {
  const requests = [];
  const server = createServer((seen, response) => {
    requests.push(seen.url);
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

async function viaHttp2(url) {
  const { origin, pathname } = new URL(url);
  const session = connect(origin);
  try {
    await once(session.request({ ':method': 'POST', ':path': pathname }).end().resume(), 'end');
  } finally {
    session.destroy();
  }
}

const transports = [
  ['a fetch that it took', CHAT, (url) => originalOf(fetch)(url, post)],
  ['an undici dispatcher', CHAT, (url) => undiciFetch(url, { ...post, dispatcher: new Agent() })],
  ['node:http', CHAT, async (url) => once(request(url, post).end(post.body), 'response')],
  ['a WebSocket', '/v1/realtime', async (url) => once(new WebSocket(toSocket(url)), 'open')],
  ['a WebSocket', '/v1/responses', async (url) => once(new UndiciWebSocket(toSocket(url)), 'error')],
  ['node:http2', '/model/m/converse', viaHttp2, serveHttp2],
];

describe.each(transports)('a client that uses %s, at %s', (uses, path, send, start = serve) => {
  /** `sent` settles when the client has given up or got its answer, which may be after the run has stopped. */
  async function setUp(at = path) {
    const { url, requests } = await start();
    const attempt = { sent: undefined };
    const team = () => {
      attempt.sent = send(url + at).then(() => 'Sent.', String);
      return attempt.sent;
    };
    const count = () => attempt.sent.then(() => sleep(20)).then(() => requests.length);
    return { team, count };
  }

  test('is refused under a script or a cassette', async () => {
    const { team, count } = await setUp();
    for (const options of [{ script: {} }, { cassette: cassettePath() }]) {
      await expect(run(team, 'Go', options)).rejects.toThrow(`was not sent, since its client uses ${uses}`);
      expect(await count()).toBe(0);
    }
  });

  test("may carry the app's other traffic", async () => {
    const { team, count } = await setUp('/orders');
    onTestFinished(forbidRealModels());
    await run(team, 'Go', { script: {} });
    expect(await count()).toBe(1);
  });

  test('makes questions on all model calls throw in a live run', async () => {
    const { team, count } = await setUp();
    const model = sdkModels['openai chat'](
      (await modelServer(({ results }) => (results ? 'Done.' : { tool: 'work' }))).url,
    );
    const result = await run(member('clerk', { model, tools: { work: looseTool(team) } }), 'Go');
    expect(await count()).toBe(1);
    expect(result).toHaveUsedTool('work');
    for (const ask of [
      () => expect(result).toFinishWithin({ tokens: 99 }),
      () => expect(result).toUseOnlyTools(['work']),
      () => expect(result).not.toHaveUsedTool('refund'),
    ])
      expect(ask).toThrow(`could not be read, since its client uses ${uses}`);
  });

  test('is refused in a live run whose stub it could get past', async () => {
    const { team, count } = await setUp();
    await expect(run(team, 'Go', { tools: { refund: () => 1 } })).rejects.toThrow('could call refund past the stub');
    expect(await count()).toBe(0);
  });

  test('is refused by forbidRealModels() until that is lifted', async () => {
    const { team, count } = await setUp();
    const lift = forbidRealModels();
    onTestFinished(lift);
    await expect(run(team, 'Go')).rejects.toThrow('forbidRealModels() is in force');
    await team();
    expect(await count()).toBe(0);
    lift();
    await team();
    expect(await count()).toBe(1);
  });
});

describe('forbidRealModels()', () => {
  test('tells each client why, outside a run', async () => {
    const { url, requests } = await serve();
    onTestFinished(forbidRealModels());
    const attempts = [
      ...Object.values(rawClients).map(({ ask }) => ask(url)),
      ...Object.values(sdkModels).map((modelAt) => generateText({ model: modelAt(url), prompt: 'Go' })),
      fetch(url + CHAT, post),
    ];
    await Promise.all(attempts.map((it) => expect(it).rejects.toThrow('forbidRealModels() is in force')));
    expect(requests).toEqual([]);
  });

  test('rejects a live run, and lets scripts, recordings and replays through', async () => {
    const { url, requests } = await modelServer(() => 'Real.');
    const team = member('clerk', { model: sdkModels['openai chat'](url) });
    const path = cassettePath();
    onTestFinished(forbidRealModels());
    await expect(run(team, 'Go', { throwOnError: false })).rejects.toThrow('forbidRealModels() is in force');
    const texts = [];
    for (const options of [
      { script: { clerk: ['Hi'] }, transport: 'http' },
      { cassette: { path, record: 'all' } },
      { cassette: path },
    ])
      texts.push((await run(team, 'Go', options)).text);
    expect([texts, requests.length]).toEqual([['Hi', 'Real.', 'Real.'], 1]);
  });

  test('holds until every ban is lifted', async () => {
    const { url } = await serve();
    const [first, second] = [forbidRealModels(), forbidRealModels()];
    onTestFinished(second);
    first();
    first();
    await expect(fetch(url + CHAT, post)).rejects.toThrow('is in force');
    second();
    expect((await fetch(url + CHAT, post)).status).toBe(200);
  });
});
