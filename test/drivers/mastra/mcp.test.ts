import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { createOpenAI } from '@ai-sdk/openai';
import { createTool } from '@mastra/core/tools';
import { MCPServer } from '@mastra/mcp';
import { describeTeam, run } from 'agent-matchers';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { TeamTally } from '../../../src/report/coverage.ts';
import { traceOf } from '../../../src/trace/read.ts';
import { mastra } from '../../conformance/frameworks/mastra.ts';
import { errorOf } from '../../support/messages.ts';
import { cassettePath, modelServer } from '../../support/model-server.ts';
import { shopServer } from './mcp-server.mjs';
import { inMemory, mcpClient } from './support.ts';

const log = [];
const order = (tool, id = '7') => ({ tool: `shop_${tool}`, input: { id } });

describe.each([
  ['over stdio', { command: process.execPath, args: [fileURLToPath(new URL('mcp-server.mjs', import.meta.url))] }],
  ['in memory', inMemory(() => shopServer(log))],
])('MCP tools %s', (_transport, shop) => {
  const client = mcpClient({ shop });
  let tools;
  let counter;
  beforeAll(async () => {
    ({ shop_calls: counter, ...tools } = await client.listTools());
  });
  afterAll(() => client.disconnect());
  /** The tools that the server has run since it was last asked. */
  const served = async () => JSON.parse((await counter.execute({})).content[0].text);
  beforeEach(async () => void (await served()));
  const clerk = (rest) => mastra.build({ name: 'clerk', tools, ...rest });

  test('have their names, inputs and results', async () => {
    const result = await run(clerk(), 'Go', { script: { clerk: [order('order'), order('stock'), 'Done.'] } });
    expect(result.toolCalls).toMatchObject([
      { name: 'shop_order', input: { id: '7' }, output: { content: [{ text: 'Order 7 has shipped.' }] }, status: 'ok' },
      { name: 'shop_stock', output: { left: 3 }, status: 'ok' },
    ]);
    expect(result).toHavePrompted('clerk', 'Three left.');
    expect(await served()).toEqual(['order', 'stock']);
  });

  test("the server's own name for a tool is an error, in a stub and in a matcher", async () => {
    const script = { clerk: [order('order'), 'Done.'] };
    const { message } = await errorOf(run(clerk(), 'Go', { script, tools: { order: () => 'stub' } }));
    expect([message.includes('Did you mean shop_order?'), await served()]).toEqual([true, []]);
    const result = await run(clerk(), 'Go', { script });
    expect(() => expect(result).not.toHaveUsedTool('order')).toThrow('did you mean shop_order?');
  });

  test("a failure is an error with the server's text, and invalid input never gets there", async () => {
    const script = { clerk: [order('cancel'), { ...order('order', 7), refused: true }, 'Sorry.'] };
    const result = await run(clerk(), 'Go', { script });
    expect(result.outline()).toContain('shop_cancel({ id: "7" }) threw "Too late to cancel."');
    expect(result.outline()).toContain('shop_order({ id: 7 }) rejected: invalid input');
    expect(result).not.toHaveNoErrors();
    expect(await served()).toEqual(['cancel']);
  });

  test('a stub may give a plain value, and realTools keeps the rest from the server', async () => {
    const script = { clerk: [order('order'), order('stock'), 'Done.'] };
    const result = await run(clerk(), 'Go', { script, tools: { shop_order: () => 'Lost.', shop_stock: () => 0 } });
    expect(result.toolCalls.map(({ output }) => output)).toEqual(['Lost.', 0]);
    expect(result).toHavePrompted('clerk', 'Lost.');
    expect((await errorOf(run(clerk(), 'Go', { script, realTools: false }))).message).toContain('shop_order');
    expect(await served()).toEqual([]);
  });

  test('recorded results replay without the server', async () => {
    const turns = [order('order'), order('stock'), order('cancel'), 'Done.'];
    const { url, requests } = await modelServer(({ results }) => turns[results]);
    const team = clerk({ model: createOpenAI({ baseURL: `${url}/v1`, apiKey: 'key' }).chat('gpt-4.1') });
    const cassette = { path: cassettePath(), tools: true };
    const recorded = await run(team, 'Go', { cassette: { ...cassette, record: 'all' } });
    expect(await served()).toEqual(['order', 'stock', 'cancel']);
    const replayed = await run(team, 'Go', { cassette: { ...cassette, record: 'none' } });
    expect(replayed.outline()).toBe(recorded.outline());
    expect(replayed).toHavePrompted('clerk', 'Three left.');
    expect([await served(), requests.length]).toEqual([[], 4]);
  });

  test('count for coverage, also as toolsets of one call', async () => {
    const bare = clerk({ tools: {} });
    const { shop_order, shop_stock } = tools;
    const withToolsets = (prompt) => bare.generate(prompt, { toolsets: { shop: { shop_order, shop_stock } } });
    for (const team of [clerk({ tools: { shop_order, shop_stock } }), withToolsets]) {
      const result = await run(team, 'Go', { script: { clerk: [order('order'), 'Done.'] } });
      const tally = new TeamTally(describeTeam(team));
      tally.count({ trace: traceOf(result), test: 1 });
      expect(tally.coverage.tools).toMatchObject([
        { agent: 'clerk', name: 'shop_order', tests: [1] },
        { agent: 'clerk', name: 'shop_stock', tests: [] },
      ]);
    }
  });
});

test.each([[['a', 'b']], [[]], [[{ id: 1 }]], [{ 0: 'a' }], ['text'], [0], [null]])(
  'the structured result %j replays as it was, with its `_meta`',
  async (structuredContent) => {
    // Only the protocol of 2026 allows more than an object, and Mastra's own server speaks that.
    const tool = createTool({
      id: 'order',
      description: 'Order',
      inputSchema: z.object({ id: z.string() }),
      outputSchema: z.json(),
      execute: () => structuredContent,
      mcp: { _meta: { ui: { resourceUri: 'ui://order' } } },
    });
    const server = new MCPServer({ name: 'shop', version: '1', tools: { order: tool } });
    const http = createServer((req, res) =>
      server.startHTTP({ url: new URL(req.url, 'http://127.0.0.1'), httpPath: '/mcp', req, res }),
    );
    await once(http.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => http.close().closeAllConnections());
    const client = mcpClient({ shop: { url: new URL(`http://127.0.0.1:${http.address().port}/mcp`) } });
    const { url } = await modelServer(({ results }) => (results ? 'Done.' : order('order')));
    const model = createOpenAI({ baseURL: `${url}/v1`, apiKey: 'key' }).chat('gpt-4.1');
    const tools = await client.listTools();
    const seen = [];
    const toModelOutput = (output) => {
      seen.push([output, output?.[Symbol.for('mastra.mcp.callToolMeta')]]);
      return { type: 'json', value: output };
    };
    const team = mastra.build({
      name: 'clerk',
      model,
      tools: { shop_order: Object.assign(tools.shop_order, { toModelOutput }) },
    });
    const cassette = { path: cassettePath(), tools: true };
    await run(team, 'Go', { cassette: { ...cassette, record: 'all' } });
    await client.disconnect();
    const live = seen.splice(0);
    const replayed = await run(team, 'Go', { cassette });
    expect(replayed.toolCalls[0].output).toStrictEqual(structuredContent);
    expect(seen).toStrictEqual(live);
    if (structuredContent instanceof Object) expect(seen[0][1]).toMatchObject({ ui: { resourceUri: 'ui://order' } });
  },
);

test('a failure that the client returns, and does not throw, is an error too', async () => {
  const client = mcpClient({ shop: { ...inMemory(shopServer), onToolError: 'return' } });
  const team = mastra.build({ name: 'clerk', tools: await client.listTools() });
  const result = await run(team, 'Go', { script: { clerk: [order('cancel'), 'Sorry.'] } });
  await client.disconnect();
  expect(result.toolCalls).toMatchObject([{ status: 'error', error: { message: 'Too late to cancel.' } }]);
});
