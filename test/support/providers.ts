import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createGroq } from '@ai-sdk/groq';
import { createOpenAI } from '@ai-sdk/openai';
import { ChatOpenAI } from '@langchain/openai';
import { OpenAIChatCompletionsModel, OpenAIResponsesModel } from '@openai/agents';
import OpenAI from 'openai';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { deepAgentsAgent } from '../conformance/frameworks/deepagents-agent.ts';
import { deepAgent, langChainAgent } from '../conformance/frameworks/langchain.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';

export const KEY = 'sk-live-0123456789abcdef';

const settings = (url, apiKey = KEY) => ({ baseURL: `${url}/v1`, apiKey });
export const officialClient = (...args) => new OpenAI(settings(...args));
const chatOpenAi = (url, apiKey = KEY, rest = {}) =>
  new ChatOpenAI({ model: 'gpt-4.1', apiKey, configuration: settings(url, apiKey), ...rest });

export const sdkModels = {
  'openai chat': (...args) => createOpenAI(settings(...args)).chat('gpt-4.1'),
  'openai responses': (...args) => createOpenAI(settings(...args))('gpt-4.1'),
  groq: (...args) => createGroq(settings(...args))('openai/gpt-oss-20b'),
  anthropic: (...args) => createAnthropic(settings(...args))('claude-sonnet-4-5'),
  google: (...args) => createGoogleGenerativeAI(settings(...args))('gemini-2.5-flash'),
};

/** Each real client, on a framework that uses it. `modelAt(url, key)` points it at a server. */
export const clients = [
  ...Object.entries(sdkModels).map(([name, modelAt]) => ({ name: `${name} in the AI SDK`, framework: aiSdk, modelAt })),
  { name: 'groq in @deepagents/agent', framework: deepAgentsAgent, modelAt: sdkModels.groq },
  { name: 'google in @deepagents/agent', framework: deepAgentsAgent, modelAt: sdkModels.google },
  { name: 'ChatOpenAI in createAgent', framework: langChainAgent, modelAt: chatOpenAi },
  {
    name: 'ChatOpenAI responses in createDeepAgent',
    framework: deepAgent,
    modelAt: (url, key) => chatOpenAi(url, key, { useResponsesApi: true }),
  },
  {
    name: 'openai responses in @openai/agents',
    framework: openAiAgents,
    modelAt: (...args) => new OpenAIResponsesModel(officialClient(...args), 'gpt-4.1'),
  },
  {
    name: 'openai chat in @openai/agents',
    framework: openAiAgents,
    modelAt: (...args) => new OpenAIChatCompletionsModel(officialClient(...args), 'gpt-4.1'),
  },
];

export const search = { schema: z.object({ q: z.string() }), execute: ({ q }) => `About ${q}.` };
export const searching = (q) => ({ tool: 'search', input: { q } });
