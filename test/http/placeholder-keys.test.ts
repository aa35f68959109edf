import { runInThisContext } from 'node:vm';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { ChatOpenAI } from '@langchain/openai';
import { Agent, OpenAIProvider, Runner } from '@openai/agents';
import { run } from 'agent-matchers';
import { generateText } from 'ai';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { errorOf } from '../support/messages.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';

const baseURL = 'http://127.0.0.1:9/v1';
const messages = [{ role: 'user', content: 'Hi' }];
const ask = (model) => async (prompt) => (await generateText({ model, prompt })).text;

test.each([
  ['@ai-sdk/openai', ask(createOpenAI({ baseURL })('gpt-5'))],
  ['@ai-sdk/anthropic', ask(createAnthropic({ baseURL })('claude-sonnet-4-5'))],
  ['openai', async () => (await new OpenAI().responses.create({ model: 'm', input: 'Hi' })).output_text],
  [
    '@anthropic-ai/sdk',
    async () =>
      (await new Anthropic({ baseURL }).messages.create({ model: 'm', max_tokens: 9, messages })).content[0].text,
  ],
  ['ChatOpenAI', async () => (await new ChatOpenAI({ model: 'm' }).invoke('Hi')).text],
  [
    '@openai/agents',
    async () =>
      (await new Runner({ modelProvider: new OpenAIProvider({ baseURL }) }).run(new Agent({ name: 'agent' }), 'Hi'))
        .finalOutput,
  ],
])('%s needs no key under a script', async (_name, team) => {
  expect((await run(team, 'Hi', { transport: 'http', script: { agent: ['Hello.'] } })).text).toBe('Hello.');
});

test('the app itself, and a run without a script, see that the key is missing', async () => {
  const own = await run(() => [process.env.OPENAI_API_KEY, Object.keys(process.env).includes('OPENAI_API_KEY')], 'Hi', {
    script: {},
  });
  expect(own.output).toEqual([undefined, false]);
  expect((await errorOf(run(ask(createOpenAI({ baseURL })('gpt-5')), 'Hi'))).message).toContain('API key is missing');
});

test.each([
  ['/app/node_modules/lodash/_baseGet.js', undefined],
  ['/openai-app/node_modules/envalid/dist/core.js', undefined],
  ['/app/node_modules/.pnpm/groq-sdk@1.0.0/node_modules/groq-sdk/env.js', 'placeholder-for-GROQ_API_KEY'],
  ['C:\\app\\node_modules\\@langchain\\core\\env.js', 'placeholder-for-GROQ_API_KEY'],
])("only a model's client gets a placeholder, and no package that reads for the app: %s", async (filename, key) => {
  const get = runInThisContext('(holder, key) => holder[key]', { filename });
  const { output } = await run(() => [get(process.env, 'GROQ_API_KEY')], 'Hi', { script: {} });
  expect(output).toEqual([key]);
});

test('a recording never sends the placeholder', async () => {
  const { url, requests } = await modelServer(() => 'Hello.');
  const team = ask(createOpenAI({ baseURL: `${url}/v1` })('gpt-5'));
  const error = await errorOf(run(team, 'Hi', { cassette: { path: cassettePath(), record: 'missing' } }));
  expect(error.message).toContain(
    'A model request to /v1/responses was not sent, since its client has no key. Set OPENAI_API_KEY.',
  );
  expect(requests).toEqual([]);
});
