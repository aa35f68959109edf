// A real MCP server. As a program it serves over stdio.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const said = (text) => ({ content: [{ type: 'text', text }] });

export function ordersServer() {
  const server = new McpServer({ name: 'orders', version: '1' });
  const inputSchema = { id: z.string() };
  let runs = 0;
  server.registerTool('find_order', { inputSchema }, ({ id }) => said(`Order ${id}, lookup ${++runs}`));
  server.registerTool('cancel_order', { inputSchema }, () => Promise.reject(new Error('Too late')));
  server.registerTool('count_runs', { inputSchema }, () => said(`${runs} runs`));
  return server;
}

if (process.argv[2] === 'stdio') await ordersServer().connect(new StdioServerTransport());
