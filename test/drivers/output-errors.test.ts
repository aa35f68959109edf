import { ChatAnthropic } from '@langchain/anthropic';
import { ChatOpenAI } from '@langchain/openai';
import { run } from 'agent-matchers';
import * as ai6 from 'ai';
import * as ai7 from 'ai7';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { fails, passes } from '../support/messages.ts';
import { unreachableModel } from '../support/models.ts';
import { sdkModels } from '../support/providers.ts';

const NOWHERE = 'http://127.0.0.1:9';
const schema = z.object({ total: z.number().refine((total) => total > 0, 'Must be positive') });
const noErrors = (it) => it.toHaveNoErrors();
const MODELS = {
  'in this process': unreachableModel,
  'of OpenAI': () => sdkModels['openai chat'](NOWHERE),
  'of Anthropic': () => sdkModels.anthropic(NOWHERE),
  'of the gateway': () => 'openai/gpt-5',
};

describe.each([
  ['ai 6', ai6],
  ['ai 7', ai7],
])('on %s, an object that the schema refuses is an error, although the app caught it', (_name, ai) => {
  const CALLS = {
    generateObject: async (options) => (await ai.generateObject(options)).object,
    async streamObject(options) {
      const { partialObjectStream, object } = ai.streamObject(options);
      for await (const _ of partialObjectStream);
      return object;
    },
  };
  const cases = Object.keys(CALLS).flatMap((call) => Object.keys(MODELS).map((model) => [call, model]));

  test.each(cases)('%s, with a model %s', async (call, model) => {
    const team = (prompt) => CALLS[call]({ model: MODELS[model](), schema, prompt }).catch(() => 'Sorry.');
    const answering = (turn) => run(team, 'Go', { script: { agent: [turn] } });
    passes(await answering({ output: { total: 1 } }), noErrors);
    expect(fails(await answering({ output: { total: -1 } }), noErrors).text).toMatch(
      /did not fit its schema.*Must be positive/,
    );
    expect(fails(await answering('Seven'), noErrors).text).toContain('did not fit its schema');
  });

  test("the app's own repair still runs", async () => {
    const repair = { [ai === ai7 ? 'repairText' : 'experimental_repairText']: async () => '{"total":7}' };
    const team = (prompt) => CALLS.generateObject({ model: MODELS['of OpenAI'](), schema, prompt, ...repair });
    const result = await run(team, 'Go', { script: { agent: ['Seven'] } });
    expect(result.output).toEqual({ total: 7 });
    fails(result, noErrors);
  });
});

describe('on LangChain, an object that the schema refuses is an error, although the app never saw it thrown', () => {
  const openAi = () =>
    new ChatOpenAI({ model: 'gpt-4.1', apiKey: 'test', maxRetries: 0, configuration: { baseURL: NOWHERE } });
  const anthropic = () => new ChatAnthropic({ model: 'claude-haiku-4-5', apiKey: 'test', anthropicApiUrl: NOWHERE });

  test.each([
    ['a JSON schema', openAi, {}],
    ['a tool', openAi, { method: 'functionCalling' }],
    ['includeRaw', openAi, { includeRaw: true }],
    ["Anthropic's tool", anthropic, {}],
  ])('with %s', async (_name, model, options) => {
    const team = (prompt) =>
      model()
        .withStructuredOutput(schema, options)
        .invoke(prompt)
        .catch(() => 'Sorry.');
    for (const transport of ['memory', 'http']) {
      const answering = (total) => run(team, 'Go', { script: { agent: [{ output: { total } }] }, transport });
      passes(await answering(1), noErrors);
      expect(fails(await answering(-1), noErrors).text).toMatch(/did not fit its schema|model failed/);
    }
  });
});
