import { createOpenAI } from '@ai-sdk/openai';
import { agent } from '@deepagents/agent';
import { toolsOf } from '../conformance/frameworks/ai-sdk.ts';
import { commonFeatures } from './common.ts';
import { witness } from './witness.ts';

witness({
  name: '@deepagents/agent',
  models: {
    chat: (settings) => createOpenAI(settings).chat('gpt-4.1'),
    responses: (settings) => createOpenAI(settings)('gpt-4.1'),
  },
  blank: (world, model) => ({ name: 'main', prompt: world.instructions('main'), model, tools: {} }),
  build: (app) => ({ team: agent({ ...app, tools: toolsOf(app.tools) }) }),
  features: commonFeatures,
});
