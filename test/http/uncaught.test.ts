import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { ChatGoogleGenerativeAI } from '@langchain/google-genai';
import { fetch as exportedFetch, run } from 'agent-matchers';
import { generateObject, generateText, streamText } from 'ai';
import OpenAI from 'openai';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { originalOf } from '../../src/support/intercept.ts';
import { errorOf, shown, throws } from '../support/messages.ts';
import { modelServer } from '../support/model-server.ts';
import { KEY, officialClient, sdkModels, searching } from '../support/providers.ts';
import { serve } from '../support/server.ts';
import { looseTool, member } from '../support/teams.ts';

afterEach(() => vi.unstubAllGlobals());

const ask = async (client, content, rest) =>
  (await client.chat.completions.create({ model: 'm', messages: [{ role: 'user', content }], ...rest })).choices[0]
    .message;
const withTool = (body) => member('clerk', { tools: { work: looseTool(body) } });
const working = [{ tool: 'work' }, 'Done.'];

test.each(Object.keys(sdkModels))('bare calls in a tool on ai 6 are answered from the script: %s', async (name) => {
  const { url, requests } = await serve();
  const model = sdkModels[name](url);
  const team = withTool(async () => {
    const { text } = await generateText({ model, prompt: 'One', experimental_telemetry: { functionId: 'drafter' } });
    const { object } = await generateObject({
      model,
      prompt: await streamText({ model, prompt: text }).text,
      schema: z.object({ n: z.number() }),
    });
    return object;
  });
  const result = await run(team, 'Go', {
    script: { clerk: working, drafter: ['Two'], agent: ['Three', { output: { n: 4 } }] },
  });
  expect(result.delegations.map(({ to, input }) => `${to} ${input}`)).toEqual([
    'drafter One',
    'agent Two',
    'agent Three',
  ]);
  expect([result.toolCalls[0].output, requests]).toEqual([{ n: 4 }, []]);
});

test.each(Object.keys(sdkModels))(
  'without a script, a request that no driver sees is still a step with tokens: %s',
  async (name) => {
    const { url } = await modelServer(() => '{"n":4}');
    const model = sdkModels[name](url);
    const { streamObject } = await import('ai');
    const options = { model, prompt: 'Go', schema: z.object({ n: z.number() }) };
    const result = await run(async () => {
      for await (const _ of streamObject(options).partialObjectStream);
      return (await generateObject(options)).object;
    }, 'Go');
    expect([result.tokens.total, result.steps.map(({ text }) => text)]).toEqual([30, ['{"n":4}', '{"n":4}']]);
  },
);

test("a raw client in a plain system takes the turns of the agent that is at work, and adds nothing to the system's trace", async () => {
  const { url, requests } = await serve();
  const client = officialClient(url);
  const invoke = async (_input, { callbacks }) => {
    const work = async (agent, wait) => {
      callbacks.onAgentStart(agent);
      await sleep(wait);
      const { content } = await ask(client, 'Go');
      callbacks.onAgentEnd(agent, content);
      return content;
    };
    return { result: (await Promise.all([work('north', 0), work('south', 10)])).join() };
  };
  const result = await run({ invoke }, 'Go', { script: { north: ['N'], south: ['S'] } });
  expect([result.text, result.metadata.agentsInvolved, requests]).toEqual(['N,S', ['north', 'south'], []]);
});

test("the official client's stream helpers read our events", async () => {
  const client = officialClient((await serve()).url);
  const tools = [{ type: 'function', name: 'search', parameters: {} }];
  const team = async () => {
    const first = await client.responses.stream({ model: 'm', input: 'Go', tools }).finalResponse();
    const second = await client.chat.completions
      .stream({ model: 'm', messages: [{ role: 'user', content: 'Go' }] })
      .finalContent();
    return [first.output.map(({ type }) => type), second];
  };
  const result = await run(team, 'Go', { script: { agent: [{ ...searching('a'), text: 'Looking.' }, 'Done.'] } });
  expect(result.output).toEqual([['message', 'function_call'], 'Done.']);
  throws(result, (it) => it.toHaveUsedTool('search'), 'called search, but its outcome is unknown');
});

test("a raw client's retry is one step", async () => {
  const client = officialClient((await serve()).url);
  const result = await run(async () => (await ask(client, 'Go')).content, 'Go', {
    script: { agent: [{ error: { status: 503 } }, 'Done.'] },
  });
  expect([result.outline(), result.steps[0].error.message]).toEqual([
    'Run completed\n  agent\n    "Done."',
    'The model answered with status 503',
  ]);
});

test('what the script cannot answer is refused, even if the app swallows the error', async () => {
  const { url, requests } = await serve();
  const early = new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY, fetch: originalOf(fetch) });
  const bodies = [
    () => ask(officialClient(url), 'Go'),
    () => officialClient(url).moderations.create({ input: 'x' }),
    () => ask(early, 'Go'),
    async () => request(`${url}/v1/chat/completions`, { method: 'POST' }).end('{}'),
  ];
  const messages = [];
  for (const body of bodies)
    messages.push(
      (
        await errorOf(
          run(
            withTool(() => body().catch(String)),
            'Go',
            { script: { clerk: working } },
          ),
        )
      ).message.split('\n')[0],
    );
  expect(shown(messages.join('\n'))).toMatchInlineSnapshot(`
    agent called its model, but the script has no entry for it. It has entries for: clerk.
    clerk made a model request to /v1/moderations, which a script cannot answer. It was not sent. Stub the tool that makes it, or use a cassette.
    A model request to /v1/chat/completions was not sent, since its client uses a fetch that it took before agent-matchers was set up. Build the client after the set-up file has run, or give it the \`fetch\` that 'agent-matchers' exports.
    A model request to /v1/chat/completions was not sent, since its client uses node:http. Add modelHandlers() from 'agent-matchers/msw' to an msw server.
  `);
  expect(requests).toEqual([]);
});

test('the exported fetch is answered in a run, and is the global one outside', async () => {
  const { url, requests } = await modelServer(() => 'Real.');
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY, fetch: exportedFetch });
  const team = async () => (await ask(client, 'Go')).content;
  expect([(await run(team, 'Go', { script: { agent: ['Scripted.'] } })).text, await team()]).toEqual([
    'Scripted.',
    'Real.',
  ]);
  expect([(await run(team, 'Go')).steps.length, requests.length]).toEqual([1, 2]);
});

test("other traffic is left alone, even at a path that a model's API has too", async () => {
  const { url, requests } = await serve(() => ({ ok: true }));
  const post = async (path, body) =>
    (await fetch(new Request(url + path, { method: 'POST', body: JSON.stringify(body) }))).json();
  const team = withTool(() =>
    Promise.all([post('/channels/1/messages', { content: 'Hi' }), post('/cars', { model: 'T', input: 1 })]),
  );
  expect(await run(team, 'Go', { script: { clerk: working } })).toHaveUsedTool('work', {
    output: [{ ok: true }, { ok: true }],
  });
  expect(requests.map(({ body }) => body)).toContainEqual({ content: 'Hi' });
});

test("a test's own mock of fetch gets the tools' requests, and stays a mock", async () => {
  const { url } = await serve();
  vi.stubGlobal(
    'fetch',
    vi.fn(async () => Response.json('mocked')),
  );
  const team = member('clerk', {
    model: sdkModels.groq(url),
    tools: { work: looseTool(async () => (await fetch(url)).json()) },
  });
  expect(await run(team, 'Go', { script: { clerk: working }, transport: 'http' })).toHaveUsedTool('work', {
    output: 'mocked',
  });
  expect(fetch).toHaveBeenCalledOnce();
});

test('mistakes with `transport`', async () => {
  const { url } = await serve();
  const { ownModel } = await import('../support/models.ts');
  const attempts = [
    run(member('clerk'), 'Go', { transport: 'http' }),
    run(member('clerk'), 'Go', { script: { clerk: [{ disconnect: true }] } }),
    run(member('clerk', { model: ownModel('Own.') }), 'Go', { script: { clerk: ['Hi'] }, transport: 'http' }),
    run(member('clerk'), 'Go', { script: {}, cassette: 'a.json' }),
  ].map(errorOf);
  expect(
    shown((await Promise.all(attempts)).map(({ message }) => message.split('\n')[0]).join('\n')),
  ).toMatchInlineSnapshot(`
    \`transport\` says how a script answers, and this run has no \`script\`.
    script.clerk[0] is a fault on the wire, so it needs \`transport: 'http'\`.
    clerk's model answered by itself, without an HTTP request that the script could answer. Remove \`transport\`, or use 'agent-matchers/msw' for a client that does not use fetch.
    \`script\` and \`cassette\` would both answer for the models. Keep one.
  `);
  const keyless = () =>
    new ChatGoogleGenerativeAI({ model: 'gemini-2.5-flash', baseUrl: url, apiKey: '' }).invoke('Hi');
  await expect(run(keyless, 'Go', { script: { agent: ['Hi'] } })).rejects.toThrow('any text will do');
});

test('moderations and uploads do not go out either', async () => {
  const { url, requests } = await serve();
  const client = officialClient(url);
  const moderate = () => client.moderations.create({ input: 'Hi' });
  const transcribe = () => client.audio.transcriptions.create({ model: 'm', file: new File(['a'], 'a.wav') });
  const upload = 'which neither a script nor a cassette can answer';
  for (const [team, options, reason] of [
    [moderate, { script: {} }, 'moderations, which a script cannot answer'],
    [moderate, { cassette: 'absent.json' }, 'there is no cassette absent.json'],
    [transcribe, { script: {} }, upload],
    [transcribe, { cassette: 'absent.json' }, upload],
  ]) {
    const error = await errorOf(run(team, 'Go', options));
    expect(error).toMatchObject({ name: 'UsageError', message: expect.stringContaining(reason) });
  }
  expect(requests).toEqual([]);
});
