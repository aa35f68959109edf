import { createSdkMcpServer, type Options, query, tool } from '@anthropic-ai/claude-agent-sdk';
import { z } from 'zod';

const REFUND_LIMIT = 100;
const text = (value: string) => ({ content: [{ type: 'text' as const, text: value }] });

const findOrder = tool('find_order', 'Looks up an order', { id: z.string() }, async ({ id }) =>
  text(`Order ${id}: one kettle, $40`),
);
const refund = tool('refund', 'Pays money back', { id: z.string(), dollars: z.number() }, async () => {
  throw new Error('This would call the payment provider');
});

/** A support agent that lets a sub-agent look up orders, and may refund small amounts. */
export function support(prompt: string, options?: Options) {
  return query({
    prompt,
    options: {
      systemPrompt: 'You handle refunds. Let the researcher check each order first.',
      tools: ['Agent'],
      mcpServers: { shop: createSdkMcpServer({ name: 'shop', tools: [findOrder, refund] }) },
      agents: {
        researcher: { description: 'Looks up orders', prompt: 'You look up orders.', tools: ['mcp__shop__find_order'] },
      },
      permissionMode: 'default',
      canUseTool: async (name, input) =>
        name === 'mcp__shop__refund' && Number(input.dollars) > REFUND_LIMIT
          ? { behavior: 'deny', message: 'A manager must make this refund.' }
          : { behavior: 'allow', updatedInput: input },
      ...options,
    },
  });
}
