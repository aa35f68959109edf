import { createOpenAI } from '@ai-sdk/openai';
import { generateText, streamText, tool } from 'ai';
import { z } from 'zod';
import { requestsConformance } from './requests.ts';

const openai = createOpenAI({ apiKey: 'none', baseURL: 'http://127.0.0.1:9/v1' });

for (const call of [generateText, streamText])
  requestsConformance(
    call.name,
    (execute, own) => (prompt) =>
      call({
        model: own
          ? { specificationVersion: 'v1', provider: 'own', modelId: 'own', doGenerate: own, doStream: own }
          : openai('gpt-4o'),
        system: 'You are the analyst.',
        ...(typeof prompt === 'string' ? { prompt } : { messages: prompt }),
        tools: { search: tool({ parameters: z.object({ q: z.string() }), execute: async (input) => execute(input) }) },
        maxSteps: 5,
      }),
    { gatesTools: true },
  );
