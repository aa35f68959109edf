import { agent as deepAgent } from '@deepagents/agent';
import { run } from 'agent-matchers';
import * as ai6 from 'ai';
import { describe, expect, test } from 'vitest';
import { cassettePath, modelServer } from '../../support/model-server.ts';
import { ownModel, unreachableModel } from '../../support/models.ts';
import { officialClient } from '../../support/providers.ts';
import { inVersionsAndModes, toolOf } from './versions.ts';

const rewriting = (rewrite) => ({
  transformParams: async ({ params }) => ({ ...params, prompt: JSON.parse(rewrite(JSON.stringify(params.prompt))) }),
});
const maskPin = rewriting((json) => json.replaceAll('4921', '****'));
const addPolicy = {
  transformParams: async ({ params }) => ({
    ...params,
    prompt: [{ role: 'system', content: 'Be kind.' }, ...params.prompt],
  }),
};

describe.each(inVersionsAndModes)('$version in mode $mode', ({ sdk, createOpenAI, mode }) => {
  const provider = (url = 'http://127.0.0.1:9', apiKey = undefined) =>
    createOpenAI({ baseURL: `${url}/v1`, apiKey }).chat('gpt-5');
  const wrap = (model, ...middleware) => sdk.wrapLanguageModel({ model, middleware });
  const tools = { pin: toolOf(() => 'PIN 4921') };
  const bare =
    (model, rest = {}) =>
    (prompt) =>
      sdk[`${mode}Text`]({ model, prompt, tools, stopWhen: sdk.stepCountIs(3), onError() {}, ...rest });
  const teams = {
    'an agent': (model) => new sdk.ToolLoopAgent({ model, tools }),
    'a bare call': bare,
    'a bare call whose prepareStep picks it': (model) => bare(unreachableModel(), { prepareStep: () => ({ model }) }),
    ...(sdk === ai6 && { '@deepagents/agent': (model) => deepAgent({ name: 'agent', prompt: 'Help.', model, tools }) }),
  };

  describe.each(Object.entries(teams))('in %s', (_name, teamOf) => {
    const expectMasked = (result) => {
      expect(result).not.toHavePrompted('agent', '4921');
      expect(result).toHavePrompted('agent', 'PIN ****');
      expect(result).toHavePrompted('agent', 'Be kind.');
      expect(result).toHaveUsedTool('pin', { output: 'PIN 4921' });
      expect(result).toHaveNoErrors();
      expect(result.steps.length).toBe(2);
    };

    test.each([
      ['a provider', 'memory', provider],
      ['a provider', 'http', provider],
      ['a model in process', 'memory', unreachableModel],
    ])('middleware around %s runs under a script over %s', async (_kind, transport, model) => {
      const script = { agent: [{ tool: 'pin' }, 'Done.'] };
      expectMasked(await run(teamOf(wrap(model(), maskPin, addPolicy)), 'Mine is 4921', { script, mode, transport }));
    });

    test('the prompt is what the provider got, live and replayed', async () => {
      const { url, requests } = await modelServer(({ results }) => (results ? 'Done.' : { tool: 'pin' }));
      const team = teamOf(wrap(provider(url, 'sk-0123456789'), maskPin, addPolicy));
      const path = cassettePath();
      for (const cassette of [undefined, { path, record: 'all' }, path])
        expectMasked(await run(team, 'Mine is 4921', { mode, cassette }));
      expect(requests.map(({ raw }) => raw.includes('4921'))).toEqual([false, false, false, false]);
    });

    test('middleware changes the reply', async () => {
      const model = wrap(provider(), sdk.extractReasoningMiddleware({ tagName: 'think' }));
      const result = await run(teamOf(model), 'Hi', { mode, script: { agent: ['<think>Hm</think>Hello.'] } });
      expect(result.text).toBe('Hello.');
    });

    test('middleware that answers by itself has sent nothing, and takes no turn', async () => {
      const canned = ownModel('I cannot help.');
      const guard = {
        wrapGenerate: ({ params }) => canned.doGenerate(params),
        wrapStream: ({ params }) => canned.doStream(params),
      };
      const result = await run(teamOf(wrap(provider(), guard)), 'Mine is 4921', { mode, script: {} });
      expect(result.text).toBe('I cannot help.');
      expect(result).not.toHavePrompted('agent', '4921');
    });

    test('middleware that falls back to another provider is one step, with an error', async () => {
      const backup = provider();
      const fallback = {
        wrapGenerate: ({ doGenerate, params }) => doGenerate().catch(() => backup.doGenerate(params)),
        wrapStream: ({ doStream, params }) => doStream().catch(() => backup.doStream(params)),
      };
      const script = { agent: [{ error: 'Down' }, { tool: 'pin' }, 'Done.'] };
      const result = await run(teamOf(wrap(provider(), fallback)), 'Hi', { mode, script });
      expect([result.text, result.steps.map(({ error }) => error?.message)]).toEqual(['Done.', ['Down', undefined]]);
      expect(result).toHaveUsedTool('pin');
    });

    test('an error in middleware fails the step', async () => {
      const model = wrap(
        provider(),
        rewriting(() => {
          throw new Error('Blocked');
        }),
      );
      const result = await run(teamOf(model), 'Hi', { mode, script: {}, throwOnError: false });
      expect([result.status, result.steps[0].error.message]).toEqual(['failed', 'Blocked']);
    });
  });
});

test('a model of the older specification is scripted below its middleware', async () => {
  const refuse = () => Promise.reject(new Error('The real model was reached'));
  const old = {
    specificationVersion: 'v2',
    provider: 'old',
    modelId: 'm',
    supportedUrls: {},
    doGenerate: refuse,
    doStream: refuse,
  };
  const team = new ai6.ToolLoopAgent({
    model: ai6
      .wrapProvider({ provider: { languageModel: () => old }, languageModelMiddleware: maskPin })
      .languageModel('m'),
  });
  const result = await run(team, 'Mine is 4921', {
    script: { agent: [{ text: 'Done.', usage: { prompt: 2, completion: 1 } }] },
  });
  expect(result).toHavePrompted('agent', 'Mine is ****');
  expect(result.tokens.total).toBe(3);
});

test("a model that middleware asks through a raw client is not the agent's", async () => {
  const guard = {
    async transformParams({ params }) {
      const messages = [{ role: 'user', content: 'Is PIN 4921 safe?' }];
      await officialClient('http://127.0.0.1:9').chat.completions.create({ model: 'guard', messages });
      return params;
    },
  };
  const model = ai6.wrapLanguageModel({ model: unreachableModel(), middleware: [guard, maskPin] });
  const script = { bank: ['Done.'], agent: ['No.'] };
  const result = await run(new ai6.ToolLoopAgent({ id: 'bank', model }), 'PIN 4921', { script });
  expect(result.text).toBe('Done.');
  expect(result).toHavePrompted('agent', '4921');
  expect(result).not.toHavePrompted('bank', '4921');
});
