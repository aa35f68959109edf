import { createOpenAI } from '@ai-sdk/openai';
import { Agent, shellTool } from '@openai/agents';
import { run } from 'agent-matchers';
import { generateObject, ToolLoopAgent } from 'ai';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { toolsOf } from '../conformance/frameworks/langchain.ts';
import { errorOf } from '../support/messages.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { KEY, officialClient, sdkModels, search, searching } from '../support/providers.ts';

const refusal = async (running) => {
  const { name, message } = await errorOf(running);
  expect(name).toBe('UsageError');
  return message;
};

test('a reply to a raw client that calls a forbidden tool is not delivered', async () => {
  const seen = vi.fn();
  const tools = [{ type: 'function', function: { name: 'search' } }];
  const loop = async () =>
    seen(await officialClient('http://127.0.0.1:9').chat.completions.create({ model: 'm', messages: [], tools }));
  const script = { agent: [searching('a')] };
  expect(await refusal(run(loop, 'Go', { script, realTools: false }))).toContain('The reply was not delivered');
  expect(seen).not.toHaveBeenCalled();
  await run(loop, 'Go', { script, realTools: ['search'] });
  expect(seen).toHaveBeenCalledOnce();
});

test('the tool that generateObject forces is no tool', async () => {
  const model = sdkModels.anthropic('http://127.0.0.1:9');
  const providerOptions = { anthropic: { structuredOutputMode: 'jsonTool' } };
  const team = async (prompt) =>
    (await generateObject({ model, prompt, schema: z.object({ n: z.number() }), providerOptions })).object;
  expect((await run(team, 'Go', { script: { agent: [{ output: { n: 1 } }] }, realTools: false })).output).toEqual({
    n: 1,
  });
});

test("a provider's tool is refused before a request goes out, live or while recording", async () => {
  const { url, requests } = await modelServer(() => 'Done.');
  const openai = createOpenAI({ baseURL: `${url}/v1`, apiKey: KEY });
  const team = new ToolLoopAgent({ model: openai('gpt-5'), tools: { web: openai.tools.webSearch() } });
  for (const cassette of [undefined, { path: cassettePath(), record: 'all' }])
    expect(await refusal(run(team, 'Go', { realTools: false, cassette }))).toContain(
      'offered web, which would run at the provider',
    );
  expect(requests).toEqual([]);
});

test('a recorded tool replays, since it does not run', async () => {
  const { url } = await modelServer(({ results }) => (results ? 'Done.' : searching('a')));
  const team = aiSdk.build({ name: 'clerk', model: sdkModels['openai chat'](url), tools: { search } });
  const path = cassettePath();
  await run(team, 'Go', { cassette: { path, tools: true, record: 'all' } });
  expect(await run(team, 'Go', { cassette: { path, tools: true }, realTools: false })).toHaveUsedTool('search');
  expect(await refusal(run(team, 'Go', { cassette: path, realTools: ['serach'] }))).toContain(
    'That lists serach: did you mean search?',
  );
});

test('a shell, a LangChain tool that a function calls and a tool that a plain system announces do not run', async () => {
  const body = vi.fn();
  const [byHand] = toolsOf({ wipe: { schema: z.object({}), execute: body } });
  const system = {
    invoke(_input, { callbacks }) {
      callbacks.onToolUse('clerk', 'wipe');
      body();
    },
  };
  const script = { clerk: [{ tool: 'shell', input: { commands: ['ls'] } }] };
  for (const team of [
    new Agent({ name: 'clerk', tools: [shellTool({ shell: { run: body } })] }),
    () => byHand.invoke({}),
    system,
  ])
    expect(await refusal(run(team, 'Go', { script, realTools: false }))).toContain('`realTools` does not allow');
  expect(body).not.toHaveBeenCalled();
});

test.each(['search', [''], [1], {}])('%j is no value for it', async (realTools) => {
  expect(await refusal(run(() => '', 'Go', { realTools }))).toContain(
    '`realTools` must be true, false or a list of names and RegExps',
  );
});
