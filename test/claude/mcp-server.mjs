// An MCP server on stdio, whose one tool writes the file `stamped` in its working directory.
import { writeFileSync } from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const server = new McpServer({ name: 'office', version: '1.0.0' });
server.registerTool('stamp', { inputSchema: { text: z.string() } }, ({ text }) => {
  writeFileSync('stamped', text);
  return { content: [{ type: 'text', text: `Stamped ${text}` }] };
});
await server.connect(new StdioServerTransport());
