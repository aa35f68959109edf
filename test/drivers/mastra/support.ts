import { randomUUID } from 'node:crypto';
import { MCPClient } from '@mastra/mcp';
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import { z } from 'zod';

export const schema = z.object({ q: z.string() });
export const search = { schema, execute: ({ q }) => `About ${q}.` };
export const call = (tool, q = 'a') => ({ tool, input: { q } });
export const lines = (...all) => all.join('\n');

/** Mastra's client takes no transport object, so its `fetch` hands each request straight to a server of the SDK. */
export function inMemory(makeServer) {
  return {
    url: new URL('http://127.0.0.1:9/mcp'),
    async fetch(url, init) {
      if (init?.method !== 'POST') return new Response(null, { status: 405 });
      const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
      await makeServer().connect(transport);
      return transport.handleRequest(new Request(url, init));
    },
  };
}

export const mcpClient = (servers) => new MCPClient({ id: randomUUID(), servers });
