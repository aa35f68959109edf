import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { ToolLoopAgent } from 'ai';
import { toolsOf } from '../conformance/frameworks/ai-sdk.ts';
import { commonFeatures } from './common.ts';
import { witness } from './witness.ts';

witness({
  name: 'the AI SDK',
  models: {
    chat: (settings) => createOpenAI(settings).chat('gpt-4.1'),
    responses: (settings) => createOpenAI(settings)('gpt-4.1'),
    anthropic: (settings) => createAnthropic(settings)('claude-sonnet-4-5'),
    gemini: (settings) => createGoogleGenerativeAI(settings)('gemini-2.5-flash'),
  },
  blank: (world, model) => ({ id: 'main', instructions: world.instructions('main'), model, tools: {} }),
  build: (app) => ({ team: new ToolLoopAgent({ ...app, tools: toolsOf(app.tools) }) }),
  features: {
    ...commonFeatures,
    'a retry': (_app, world) => world.plan('main', { error: { status: 500 } }),
  },
});
