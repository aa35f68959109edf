import { openai } from '@ai-sdk/openai';
import { ToolLoopAgent, tool } from 'ai';
import { z } from 'zod';

const model = openai('gpt-5-mini');

const policy = new ToolLoopAgent({ id: 'policy', model, instructions: 'Answer questions on the refund policy.' });

export const support = new ToolLoopAgent({
  id: 'support',
  model,
  instructions: 'Check the policy before you refund an order.',
  tools: {
    askPolicy: tool({
      inputSchema: z.object({ question: z.string() }),
      execute: async ({ question }) => (await policy.generate({ prompt: question })).text,
    }),
    refund: tool({
      inputSchema: z.object({ euros: z.number() }),
      needsApproval: ({ euros }) => euros > 100,
      execute: ({ euros }) => `Refunded ${euros} euros.`,
    }),
  },
});
