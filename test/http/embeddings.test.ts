import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { GoogleGenAI } from '@google/genai';
import { GoogleGenerativeAIEmbeddings } from '@langchain/google-genai';
import { OpenAIEmbeddings } from '@langchain/openai';
import { run } from 'agent-matchers';
import { cosineSimilarity, createGateway, embedMany } from 'ai';
import * as ai7 from 'ai7';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { cassettePath } from '../support/model-server.ts';
import { serve } from '../support/server.ts';

const baseURL = 'http://127.0.0.1:9/v1';
const sdk = (model, providerOptions?) => async (values) =>
  (await embedMany({ model, values, providerOptions })).embeddings;
const raw = (options) => async (input) =>
  (await new OpenAI({ baseURL }).embeddings.create({ input, ...options })).data.map(({ embedding }) => embedding);
const TEXTS = ['How do sea otters sleep?', 'Sea OTTERS sleep holding hands.', 'Invoices are due in thirty days.'];

test.each([
  ['the AI SDK on OpenAI', 1536, sdk(createOpenAI({ baseURL }).embedding('text-embedding-3-small'))],
  [
    'the same with dimensions',
    256,
    sdk(createOpenAI({ baseURL }).embedding('text-embedding-3-large'), { openai: { dimensions: 256 } }),
  ],
  ['the AI SDK on Gemini', 3072, sdk(createGoogleGenerativeAI({ baseURL }).embedding('gemini-embedding-001'))],
  [
    'the gateway',
    3072,
    sdk(createGateway({ baseURL: `${baseURL}/ai` }).embeddingModel('openai/text-embedding-3-large')),
  ],
  [
    'the gateway on ai 7',
    64,
    async (values) =>
      (
        await ai7.embedMany({
          model: ai7.createGateway({ baseURL: `${baseURL}/ai` }).embeddingModel('google/gemini-embedding-001'),
          values,
          providerOptions: { google: { outputDimensionality: 64 } },
        })
      ).embeddings,
  ],
  ['the openai client, which asks for base64', 3072, raw({ model: 'text-embedding-3-large' })],
  ['the same with floats', 512, raw({ model: 'text-embedding-3-small', encoding_format: 'float', dimensions: 512 })],
  [
    '@google/genai',
    128,
    async (contents) =>
      (
        await new GoogleGenAI({ httpOptions: { baseUrl: baseURL } }).models.embedContent({
          model: 'gemini-embedding-001',
          contents,
          config: { outputDimensionality: 128 },
        })
      ).embeddings.map(({ values }) => values),
  ],
  ['LangChain on OpenAI', 1536, (texts) => new OpenAIEmbeddings({ configuration: { baseURL } }).embedDocuments(texts)],
  [
    'LangChain on Gemini',
    768,
    (texts) =>
      Promise.all(
        texts.map((text) =>
          new GoogleGenerativeAIEmbeddings({ apiKey: 'k', model: 'text-embedding-004', baseUrl: baseURL }).embedQuery(
            text,
          ),
        ),
      ),
  ],
])('a script gives %s vectors of %i numbers, closer where words are shared', async (_name, size, embed) => {
  const [first, again] = await Promise.all([1, 2].map(() => run(() => embed(TEXTS), 'Go', { script: {} })));
  const [question, near, far] = first.output;
  expect(first.output.map(({ length }) => length)).toEqual([size, size, size]);
  expect(cosineSimilarity(question, near)).toBeGreaterThan(0.4);
  expect(Math.abs(cosineSimilarity(question, far))).toBeLessThan(0.3);
  expect(Math.hypot(...question)).toBeCloseTo(1);
  expect(again.output).toEqual(first.output);
  expect(first.steps).toEqual([]);
});

test('every client gets the same vector for a text, also for one without words or without spaces', async () => {
  const texts = ['', '?!', 'ラッコは海で眠る', 'ラッコは貝を食べる', '請求書'];
  const { output } = await run(
    () => Promise.all([raw({ model: 'm' })(texts), sdk(createOpenAI({ baseURL }).embedding('m'))(texts)]),
    'Go',
    { script: {} },
  );
  expect(output[0]).toEqual(output[1]);
  for (const vector of output[0]) expect(Math.hypot(...vector)).toBeCloseTo(1);
  expect(cosineSimilarity(output[0][2], output[0][3])).toBeGreaterThan(
    cosineSimilarity(output[0][2], output[0][4]) + 0.1,
  );
});

test('a cassette records real vectors, and they are no step', async () => {
  const { url, requests } = await serve(() => ({ data: [{ embedding: [0.6, 0.8] }], usage: { prompt_tokens: 3 } }));
  const team = (apiKey?) => (prompt) => sdk(createOpenAI({ baseURL: `${url}/v1`, apiKey }).embedding('m'))([prompt]);
  const path = cassettePath();
  await run(team('sk-0123456789'), 'Go', { cassette: { path, record: 'all' } });
  const result = await run(team(), 'Go', { cassette: path });
  expect([result.output, result.steps, requests.length]).toEqual([[[0.6, 0.8]], [], 1]);
});
