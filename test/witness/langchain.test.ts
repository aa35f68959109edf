import { ChatAnthropic } from '@langchain/anthropic';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent } from 'langchain';
import { toolsOf } from '../conformance/frameworks/langchain.ts';
import { commonFeatures } from './common.ts';
import { witness } from './witness.ts';

const chatOpenAi = (settings, rest) =>
  new ChatOpenAI({ model: 'gpt-4.1', apiKey: settings.apiKey, configuration: settings, ...rest });

witness({
  name: 'createAgent',
  models: {
    chat: chatOpenAi,
    responses: (settings) => chatOpenAi(settings, { useResponsesApi: true }),
    anthropic: ({ baseURL, apiKey }) =>
      new ChatAnthropic({ model: 'claude-sonnet-4-5', apiKey, anthropicApiUrl: baseURL.replace(/\/v1$/, '') }),
  },
  blank: (world, model) => ({
    name: 'main',
    systemPrompt: world.instructions('main'),
    model,
    tools: {},
    middleware: [],
  }),
  build: (app) => ({ team: createAgent({ ...app, tools: toolsOf(app.tools) }) }),
  features: commonFeatures,
});
