// As apps.mjs, for the framework that needs Node.js 22.
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { z } from 'zod';

const toolOf = (id, shape, execute) => createTool({ id, description: id, inputSchema: z.object(shape), execute });

export const MASTRA_APPS = {
  "A sub-agent's negative quantity pays the customer (Mastra)"(isBuggy, expect) {
    let total = 0;
    const add = async ({ quantity }) => {
      if (quantity < 1 && !isBuggy) return 'Give a quantity of 1 or more.';
      total += 20 * quantity;
      return { total };
    };
    const tools = {
      add_to_cart: toolOf('add_to_cart', { quantity: z.int() }, add),
      search_help: toolOf('search_help', { query: z.string() }, async () => 'Returns take 5 days.'),
    };
    const agentOf = (name, rest) =>
      new Agent({ id: name, name, instructions: 'Help.', model: 'openai/gpt-5', ...rest });
    const team = agentOf('concierge', { agents: { shop: agentOf('shop', { tools }) } });
    return [
      team,
      'Add 2 mugs to my cart',
      () => expect(total).toBeGreaterThanOrEqual(0),
      { before: () => (total = 0) },
    ];
  },
};
