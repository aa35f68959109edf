import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { generateObject, generateText, stepCountIs, streamText, wrapLanguageModel } from 'ai';
import { aiSdk, modelOf, toolsOf } from '../../conformance/frameworks/ai-sdk.ts';
import { call, commonCases, schema } from './common.ts';

const bare =
  (ask) =>
  ({ run, forbid }) => {
    const model = modelOf((results) => (results ? 'Done.' : call('refund')));
    const tools = toolsOf({ refund: { schema, execute: forbid('the stubbed tool') } });
    return run((prompt) => ask({ model, tools, prompt, stopWhen: stepCountIs(5) }), {
      tools: { refund: () => 'stub' },
    });
  };

export const cases = {
  ...commonCases(aiSdk),
  'a bare generateText': bare(generateText),
  'a bare streamText': bare(streamText),
  'a bare call without telemetry': bare((options) => generateText({ ...options, telemetry: { isEnabled: false } })),
  'a bare call under a script': ({ run, forbid }) =>
    run((prompt) => generateText({ model: modelOf(forbid('the model')), prompt }), { script: { agent: ['Done.'] } }),
  "the model of a stream's prepareStep": ({ run, forbid }) => {
    const model = { ...modelOf(forbid('the model')), modelId: 'chosen' };
    const prepareStep = () => ({ model });
    return run((prompt) => streamText({ model: modelOf(forbid('the model')), prompt, prepareStep }), {
      script: { agent: ['Done.'] },
    });
  },
  generateObject: ({ run, forbid }) =>
    run(async (prompt) => (await generateObject({ model: modelOf(forbid('the model')), prompt, schema })).object, {
      script: { agent: [{ output: { q: 'a' } }] },
    }),
  middleware: async ({ run, forbid }) => {
    let calls = 0;
    const middleware = { wrapGenerate: ({ doGenerate }) => ++calls && doGenerate() };
    const model = wrapLanguageModel({ model: modelOf(forbid('the model')), middleware });
    const { text } = await run((prompt) => generateText({ model, prompt }), { script: { agent: ['Done.'] } });
    return [text, calls];
  },
  'a provider without its key': ({ run }) => {
    const model = createGoogleGenerativeAI({ baseURL: 'http://127.0.0.1:9/v1beta' })('gemini-2.5-flash');
    return run((prompt) => generateText({ model, prompt }), { transport: 'http', script: { agent: ['Done.'] } });
  },
};
