import { Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel } from '@openai/agents';
import OpenAI from 'openai';
import { toolsOf } from '../conformance/frameworks/openai-agents.ts';
import { commonFeatures } from './common.ts';
import { witness } from './witness.ts';

witness({
  name: '@openai/agents',
  models: {
    chat: (settings) => new OpenAIChatCompletionsModel(new OpenAI(settings), 'gpt-4.1'),
    responses: (settings) => new OpenAIResponsesModel(new OpenAI(settings), 'gpt-4.1'),
  },
  blank: (world, model) => ({ name: 'main', instructions: world.instructions('main'), model, tools: {} }),
  build: (app) => ({ team: new Agent({ ...app, tools: toolsOf(app.tools) }) }),
  features: commonFeatures,
});
