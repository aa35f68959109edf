import { fileURLToPath } from 'node:url';
import { createMCPClient } from '@ai-sdk/mcp';
import { agent as deepAgent } from '@deepagents/agent';
import { loadMcpTools } from '@langchain/mcp-adapters';
import { ChatOpenAI } from '@langchain/openai';
import { Client as LangChainsClient } from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { Agent, MCPServerStdio, OpenAIChatCompletionsModel } from '@openai/agents';
import { run } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import { createAgent } from 'langchain';
import { describe, expect, onTestFinished, test } from 'vitest';
import { buildReport } from '../../src/report/build.ts';
import { CHATS, loop } from '../loops/clients.ts';
import { collectedRuns, entryOf } from '../report/collected.ts';
import { errorOf, fails, passes } from '../support/messages.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { KEY, officialClient, sdkModels } from '../support/providers.ts';
import { ordersServer } from './server.mjs';

const runs = collectedRuns();

const STDIO = { command: process.execPath, args: [fileURLToPath(new URL('server.mjs', import.meta.url)), 'stdio'] };

async function transportFor(kind) {
  if (kind === 'stdio') return new StdioClientTransport(STDIO);
  const [near, far] = InMemoryTransport.createLinkedPair();
  await ordersServer().connect(far);
  return near;
}

function closing(client) {
  onTestFinished(() => client.close());
  return client;
}

async function connected(Class, kind) {
  const client = closing(new Class({ name: 'app', version: '1' }));
  await client.connect(await transportFor(kind));
  return client;
}

const sdkTools = async (kind) => closing(await createMCPClient({ transport: await transportFor(kind) })).tools();

async function openAiServer(kind) {
  if (kind === 'stdio') {
    const server = closing(new MCPServerStdio(STDIO));
    await server.connect();
    return server;
  }
  // The framework has no transport in memory, so an app adapts a client.
  const client = await connected(Client, kind);
  return {
    name: 'orders',
    client,
    listTools: async () => (await client.listTools()).tools,

    callTool: async (name, input) => (await client.callTool({ name, arguments: input })).content,
  };
}

const TEAMS = {
  'the AI SDK': async (url, kind) =>
    new ToolLoopAgent({ id: 'clerk', model: sdkModels['openai chat'](url), tools: await sdkTools(kind) }),
  '@deepagents/agent': async (url, kind) =>
    deepAgent({ name: 'clerk', prompt: 'Help.', model: sdkModels['openai chat'](url), tools: await sdkTools(kind) }),
  LangChain: async (url, kind) =>
    createAgent({
      name: 'clerk',
      model: new ChatOpenAI({ model: 'gpt-4.1', apiKey: KEY, configuration: { baseURL: `${url}/v1` } }),
      tools: await loadMcpTools('orders', await connected(LangChainsClient, kind)),
    }),
  'OpenAI Agents': async (url, kind) =>
    new Agent({
      name: 'clerk',
      model: new OpenAIChatCompletionsModel(officialClient(url), 'gpt-4.1'),
      mcpServers: [await openAiServer(kind)],
    }),
};

const call = (tool) => ({ tool, input: { id: '7' } });
const holds = (text) => (output) => JSON.stringify(output).includes(text);
const turns = [call('find_order'), call('cancel_order'), 'Done.'];

describe.each(['stdio', 'memory'])('over %s', (kind) => {
  // One server serves all of these, since starting a process takes a second.
  test.each(Object.keys(TEAMS))('%s: names, inputs, results, errors, stubs, recordings and coverage', async (name) => {
    const { url } = await modelServer(({ results }) => turns[results]);
    const team = await TEAMS[name](url, kind);
    const script = { clerk: turns };
    const runsOnServer = async () => {
      const { toolCalls } = await run(team, 'Count', { script: { clerk: [call('count_runs'), 'Done.'] } });
      return Number(/(\d+) runs/.exec(JSON.stringify(toolCalls[0].output))[1]);
    };

    const result = await run(team, 'Go', { script });
    passes(result, (it) =>
      it.toHaveUsedTool('find_order', { by: 'clerk', input: { id: '7' }, status: 'ok', output: holds('Order 7') }),
    );
    passes(result, (it) => it.toHaveUsedTool('cancel_order', { status: 'error' }));
    expect(fails(result, (it) => it.toHaveNoErrors()).text).toContain('Too late');
    const [{ tools }] = buildReport([entryOf(runs)], {}).teams;
    expect(tools.filter(({ tests }) => tests.length === 0).map((tool) => tool.name)).toEqual(['count_runs']);

    const stubbed = await run(team, 'Go', {
      script,
      tools: { find_order: () => 'A stub', cancel_order: () => ({ ok: true }) },
    });
    passes(stubbed, (it) => it.toHaveUsedTool('find_order', { output: 'A stub' }));
    passes(stubbed, (it) => it.toHaveUsedTool('cancel_order', { output: { ok: true } }));
    passes(stubbed, (it) => it.toHavePrompted('clerk', 'A stub'));
    expect((await errorOf(run(team, 'Go', { script, realTools: false }))).message).toContain('It did not run');
    expect(await runsOnServer()).toBe(1);

    const cassette = { path: cassettePath(), tools: true };
    const recorded = await run(team, 'Go', { cassette: { ...cassette, record: 'all' } });
    const replayed = await run(team, 'Go', { cassette: { ...cassette, record: 'none' } });
    expect(replayed.outline()).toBe(recorded.outline());
    expect(replayed.toolCalls.map(({ status }) => status)).toEqual(['ok', 'error']);
    expect(await runsOnServer()).toBe(2);
  });

  test("a hand-written loop that passes on the server's results", async () => {
    const client = await connected(Client, kind);
    const names = (await client.listTools()).tools.map(({ name }) => name);
    const tools = Object.fromEntries(
      names.map((name) => [name, (input) => client.callTool({ name, arguments: input })]),
    );
    const team = (prompt) =>
      loop(CHATS.Responses('http://127.0.0.1:9', false), { instructions: 'Help.', tools }, prompt);
    const result = await run(team, 'Go', { script: { agent: turns } });
    passes(result, (it) => it.toHaveUsedTool('find_order', { output: holds('Order 7') }));
    passes(result, (it) => it.toHaveUsedTool('cancel_order', { status: 'error' }));
  });
});
