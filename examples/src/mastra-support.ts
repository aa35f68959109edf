import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { createTool } from '@mastra/core/tools';
import { createStep, createWorkflow } from '@mastra/core/workflows';
import { z } from 'zod';

const refund = createTool({
  id: 'refund',
  description: 'Refunds an order.',
  inputSchema: z.object({ id: z.string() }),
  requireApproval: true,
  execute: async ({ id }) => `Order ${id} is refunded.`,
});

const billing = new Agent({
  id: 'billing',
  name: 'Billing',
  description: 'Handles invoices and refunds.',
  instructions: 'Refund an order when the customer asks for it.',
  model: 'openai/gpt-5',
  tools: { refund },
});

const support = new Agent({
  id: 'support',
  name: 'Support',
  instructions: 'Answer the customer. Leave anything about money to billing.',
  model: 'openai/gpt-5',
  agents: { billing },
});

const Reply = z.object({ text: z.string() });

const review = createStep({
  id: 'review',
  inputSchema: Reply,
  outputSchema: Reply,
  resumeSchema: z.object({ approved: z.boolean() }),
  async execute({ inputData, resumeData, suspend }) {
    if (!resumeData) return suspend({ draft: inputData.text });
    return resumeData.approved ? inputData : { text: 'A colleague will write to you.' };
  },
});

const reviewedReply = createWorkflow({
  id: 'reviewed-reply',
  inputSchema: z.object({ prompt: z.string() }),
  outputSchema: Reply,
})
  .then(createStep(support))
  .then(review)
  .commit();

export const mastra = new Mastra({ agents: { support }, workflows: { reviewedReply }, logger: false });
