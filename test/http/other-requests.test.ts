// Requests to a provider that ask for no reply in a format that we speak.
import { Agent, OpenAIConversationsSession, Runner } from '@openai/agents';
import { run } from 'agent-matchers';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { cassettePath } from '../support/model-server.ts';
import { serve } from '../support/server.ts';
import { claude, genAi, officialClient } from './clients.ts';

afterEach(() => vi.unstubAllGlobals());

const messages = [{ role: 'user', content: 'Go' }];
const recordable = {
  'interactions.create': (url) => genAi(url).interactions.create({ model: 'm', input: 'Go' }),
  "Gemini's countTokens": (url) => genAi(url).models.countTokens({ model: 'm', contents: 'Go' }),
  "Anthropic's countTokens": (url) => claude(url).messages.countTokens({ model: 'm', messages }),
  "Anthropic's batches": (url) => claude(url).messages.batches.create({ requests: [] }),
  input_tokens: (url) => officialClient(url).responses.inputTokens.count({ model: 'm', input: 'Go' }),
  'conversations.create': (url) => officialClient(url).conversations.create(),
  "a thread's message": (url) => officialClient(url).beta.threads.messages.create('t', messages[0]),
  'responses.retrieve': (url) => officialClient(url).responses.retrieve('r'),
  'files.delete': (url) => officialClient(url).files.delete('f'),
  'batches.cancel': (url) => officialClient(url).batches.cancel('b'),
};

describe.each(Object.entries(recordable))('%s', (_name, send) => {
  test('is refused under a script, recorded and replayed by a cassette, and sent without either', async () => {
    const { url, requests } = await serve(() => ({ id: 'x', totalTokens: 7 }));
    const team = () => send(url).then(({ id, totalTokens }) => String(id ?? totalTokens), String);
    const path = cassettePath();
    await expect(run(team, 'Go', { script: {} })).rejects.toThrow('which a script cannot answer');
    await expect(run(team, 'Go', { cassette: { path, record: 'none' } })).rejects.toThrow('cassette');
    expect(requests).toHaveLength(0);
    const texts = [];
    for (const cassette of [{ path, record: 'all' }, path, undefined])
      texts.push((await run(team, 'Go', { cassette })).text);
    expect([texts.join(), requests.length]).toEqual([expect.stringMatching(/^(x,x,x|7,7,7)$/), 2]);
  });
});

test('an upload and a conversation session do not go out under a script', async () => {
  const { url, requests } = await serve();
  const client = officialClient(url);
  const session = new OpenAIConversationsSession({ client });
  const teams = [
    () => client.files.create({ file: new File(['a'], 'a.txt'), purpose: 'user_data' }),
    () => new Runner().run(new Agent({ name: 'clerk' }), 'Go', { session }),
  ];
  for (const team of teams)
    await expect(run(team, 'Go', { script: { clerk: ['Hi'] } })).rejects.toThrow('It was not sent');
  expect(requests).toEqual([]);
});

test("a provider's host is enough, and the app's own API may have the same paths", async () => {
  const network = vi.fn(async () => new Response('{}'));
  vi.stubGlobal('fetch', network);
  const posting = (url) => async () => (await fetch(url, { method: 'POST', body: '{}' })).text();
  for (const host of ['api.openai.com', 'us-east1-aiplatform.googleapis.com', 'shop.openai.azure.com'])
    await expect(run(posting(`https://${host}/v1/anything`), 'Go', { script: {} })).rejects.toThrow('It was not sent');
  expect(network).not.toHaveBeenCalled();
  for (const path of ['conversations', 'files', 'batches', 'interactions'])
    await run(posting(`http://127.0.0.1:9/v1/${path}`), 'Go', { script: {} });
  expect(network).toHaveBeenCalledTimes(4);
});
