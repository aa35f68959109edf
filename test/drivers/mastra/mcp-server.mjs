// A real MCP server. Run as a program, it speaks over stdio.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const said = (text) => ({ content: [{ type: 'text', text }] });

export function shopServer(calls = []) {
  const server = new McpServer({ name: 'shop', version: '1' });
  const inputSchema = { id: z.string() };
  const add = (name, settings, answer) =>
    server.registerTool(name, { inputSchema, ...settings }, (input) => {
      calls.push(name);
      return answer(input);
    });
  add('order', {}, ({ id }) => said(`Order ${id} has shipped.`));
  add('stock', { outputSchema: { left: z.number() } }, () => ({
    ...said('Three left.'),
    structuredContent: { left: 3 },
  }));
  add('cancel', {}, () => ({ ...said('Too late to cancel.'), isError: true }));
  server.registerTool('calls', {}, () => said(JSON.stringify(calls.splice(0))));
  return server;
}

if (process.argv[1] === import.meta.filename) await shopServer().connect(new StdioServerTransport());
