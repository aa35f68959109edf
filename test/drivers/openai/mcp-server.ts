import { once } from 'node:events';
import { createServer } from 'node:http';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { MCPServerStreamableHttp } from '@openai/agents';
import { onTestFinished } from 'vitest';
import { z } from 'zod';

/** The framework's own MCP client, connected to a real server on loopback whose tools take { q }. */
export async function mcpServer(tools) {
  const http = createServer(async (request, response) => {
    const server = new McpServer({ name: 'test', version: '1' });
    for (const [name, execute] of Object.entries(tools))
      server.registerTool(name, { inputSchema: { q: z.string() } }, execute);
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const client = new MCPServerStreamableHttp({ name: 'test', url: `http://127.0.0.1:${http.address().port}` });
  onTestFinished(async () => {
    await client.close();
    http.closeAllConnections();
    http.close();
  });
  await client.connect();
  return client;
}
