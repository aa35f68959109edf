import { createMCPClient } from '@ai-sdk/mcp';
import { openai } from '@ai-sdk/openai';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { ToolLoopAgent, type ToolSet } from 'ai';
import { z } from 'zod';

const orders = new McpServer({ name: 'orders', version: '1.0.0' });
orders.registerTool('find_order', { description: 'Finds an order', inputSchema: { id: z.string() } }, ({ id }) => {
  if (id !== '7') throw new Error(`There is no order ${id}.`);
  return { content: [{ type: 'text', text: 'Order 7 has shipped.' }] };
});

const [near, far] = InMemoryTransport.createLinkedPair();
await orders.connect(far);
const client = await createMCPClient({ transport: near });

export const clerk = new ToolLoopAgent({
  id: 'clerk',
  model: openai('gpt-5'),
  instructions: 'Answer questions about orders.',
  // The two packages may bring different releases of the SDK's schema type, which TypeScript keeps apart.
  tools: (await client.tools()) as ToolSet,
});
