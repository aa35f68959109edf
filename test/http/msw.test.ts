// Also runs on msw 3 and ai 7, in the package check.

import { mkdtempSync, rmSync } from 'node:fs';
import nodeHttp from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { run } from 'agent-matchers';
import { modelHandlers } from 'agent-matchers/msw';
import { HttpResponse, http } from 'msw';
import { setupServer } from 'msw/node';
import OpenAI from 'openai';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../support/server.ts';

const REPLY = { choices: [{ index: 0, message: { role: 'assistant', content: 'Real.' }, finish_reason: 'stop' }] };
const QUESTION = { model: 'm', messages: [{ role: 'user', content: 'Go' }] };
const unhandled = vi.fn();
let provider;
let server;

beforeEach(async () => {
  provider = await serve(() => REPLY);
  server = setupServer(
    ...modelHandlers(),
    http.post(`${provider.url}/channel/messages`, () => HttpResponse.json('posted')),
  );
  server.events.on('request:unhandled', unhandled);
  server.listen({ onUnhandledRequest: 'error', onUnhandledFrame: 'error' });
  vi.spyOn(console, 'error').mockImplementation(() => {});
});

afterEach(() => {
  server.close();
  unhandled.mockClear();
  vi.restoreAllMocks();
});

const viaFetch = async (path, body) =>
  (await fetch(provider.url + path, { method: 'POST', body: JSON.stringify(body) })).json();
const viaHttp = (path, body) =>
  new Promise((resolve, reject) => {
    nodeHttp
      .request(provider.url + path, { method: 'POST' }, (response) => resolve(text(response).then(JSON.parse)))
      .on('error', reject)
      .end(JSON.stringify(body));
  });

test.each([
  ['fetch', viaFetch],
  ['node:http', viaHttp],
])(
  "a client on %s is scripted, recorded and replayed, while the app's handlers and strict mode work",
  async (_name, post) => {
    const team = async () => {
      const { choices } = await post('/v1/chat/completions', QUESTION);
      await post('/forgotten', {}).catch(() => {});
      return `${choices[0].message.content} ${await post('/channel/messages', { content: 'Hi' })}`;
    };
    const folder = mkdtempSync(join(tmpdir(), 'cassettes-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const path = join(folder, 'run.json');
    const texts = [];
    for (const options of [
      { script: { agent: ['Scripted.'] } },
      { cassette: { path, record: 'all' } },
      { cassette: path },
    ])
      texts.push((await run(team, 'Go', options)).text);
    expect(texts).toEqual(['Scripted. posted', 'Real. posted', 'Real. posted']);
    expect([provider.requests.map(({ url }) => url), unhandled.mock.calls.length]).toEqual([
      ['/v1/chat/completions'],
      3,
    ]);
  },
);

test('outside a run, a model request is as unhandled as any other', async () => {
  await viaFetch('/v1/chat/completions', QUESTION).catch(() => {});
  expect([provider.requests, unhandled.mock.calls.length]).toEqual([[], 1]);
});

test("the official client, built with msw's fetch, retries a scripted 429", async () => {
  const client = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'none' });
  const team = async () => (await client.chat.completions.create(QUESTION)).choices[0].message.content;
  expect(
    (await run(team, 'Go', { script: { agent: [{ error: { status: 429 } }, 'Done.'] }, timeout: 5000 })).text,
  ).toBe('Done.');
});

test('a request to handlers which are not listening is not sent', async () => {
  server.close();
  await expect(run(() => viaHttp('/v1/chat/completions', QUESTION), 'Go', { script: {} })).rejects.toThrow(
    /was not sent.* that is listening/,
  );
  expect(provider.requests).toEqual([]);
  // msw 3 refuses to close a server twice.
  server.listen();
});
