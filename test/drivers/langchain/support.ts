import { ChatAnthropic } from '@langchain/anthropic';
import { tool } from '@langchain/core/tools';
import { ChatGoogleGenerativeAI } from '@langchain/google-genai';
import { loadMcpTools } from '@langchain/mcp-adapters';
import { ChatOpenAI } from '@langchain/openai';
import { Client } from '@modelcontextprotocol/client';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { serve } from '../../support/server.ts';
import { World } from '../../witness/world.ts';

const chatOpenAi = (settings, rest) =>
  new ChatOpenAI({ model: 'gpt-4.1', apiKey: settings.apiKey, configuration: settings, ...rest });
const originOf = (baseURL) => baseURL.replace(/\/v1$/, '');

/** A real client's model for each wire format. */
export const models = {
  chat: chatOpenAi,
  responses: (settings, rest) => chatOpenAi(settings, { useResponsesApi: true, ...rest }),
  anthropic: ({ baseURL, apiKey }, rest) =>
    new ChatAnthropic({ model: 'claude-sonnet-4-5', apiKey, anthropicApiUrl: originOf(baseURL), ...rest }),
  gemini: ({ baseURL, apiKey }, rest) =>
    new ChatGoogleGenerativeAI({ model: 'gemini-2.5-flash', apiKey, baseUrl: originOf(baseURL), ...rest }),
};

/** A model whose provider, on loopback, gives these turns. */
export async function provider(format, turns = [], settings = {}) {
  const world = new World('', format);
  world.plan('other', ...turns);
  const { url, requests } = await serve((request, response) => world.respond(request, response));
  return { model: models[format]({ baseURL: `${url}/v1`, apiKey: 'unused' }, settings), requests, url };
}

export const toolOf = (name, body, rest) => tool(body, { name, description: name, schema: z.looseObject({}), ...rest });

/** LangChain's tools for a real MCP server with these handlers, each of which takes { q }. */
export async function mcpTools(handlers) {
  const server = new McpServer({ name: 'files', version: '1' });
  for (const [name, handler] of Object.entries(handlers))
    server.registerTool(name, { inputSchema: { q: z.string().refine((q) => q !== 'bad', 'No bad words') } }, handler);
  const client = new Client({ name: 'app', version: '1' });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  onTestFinished(() => client.close());
  return loadMcpTools('files', client);
}

export const callsOf = (result) => result.toolCalls.map(({ name, input, status }) => [name, input, status]);
