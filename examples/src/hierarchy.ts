import { openai } from '@ai-sdk/openai';
import { agent } from '@deepagents/agent';
import { tool } from 'ai';
import { z } from 'zod';

const model = openai('gpt-5-mini');
const SALES = { north: 120, south: 80 };

const analyst = agent({
  name: 'analyst',
  model,
  prompt: 'Answer questions on sales from the figures.',
  tools: {
    sales: tool({
      description: 'Units sold in a region.',
      inputSchema: z.object({ region: z.enum(['north', 'south']) }),
      execute: ({ region }) => SALES[region],
    }),
  },
});

const editor = agent({ name: 'editor', model, prompt: 'Rewrite the text in plain words.' });

export const manager = agent({
  name: 'manager',
  model,
  prompt: 'Split the request between your staff, then answer.',
  tools: { analyst: analyst.asTool(), editor: editor.asTool() },
});
