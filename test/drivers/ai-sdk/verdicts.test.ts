import { createMCPClient } from '@ai-sdk/mcp';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { run } from 'agent-matchers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { fails, rejection, throws } from '../../support/messages.ts';
import { ownModel, unreachableModel } from '../../support/models.ts';
import { inVersionsAndModes, partsModel, says, toolOf } from './versions.ts';

async function mcpTools() {
  const server = new McpServer({ name: 'repos', version: '1' });
  server.registerTool('remove', { inputSchema: { name: z.string() } }, () => ({
    isError: true,
    content: [{ type: 'text', text: 'No such repo' }],
  }));
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  const client = await createMCPClient({ transport: near });
  onTestFinished(() => client.close());
  return client.tools();
}

describe.each(inVersionsAndModes)('on $version, in mode $mode', ({ sdk, createOpenAI, mode }) => {
  const agentOf = (settings) => new sdk.ToolLoopAgent({ id: 'main', model: unreachableModel(), ...settings });
  const play = (settings, turns, options = {}) =>
    run(agentOf(settings), 'Go', { mode, script: { main: turns }, ...options });
  const tools = { work: toolOf(() => 'ok') };

  test('a denial from before the run is a rejected call', async () => {
    const messages = [
      { role: 'user', content: 'Go' },
      {
        role: 'assistant',
        content: [
          { type: 'tool-call', toolCallId: 'c', toolName: 'refund', input: { q: '7' } },
          { type: 'tool-approval-request', approvalId: 'a', toolCallId: 'c' },
        ],
      },
      { role: 'tool', content: [{ type: 'tool-approval-response', approvalId: 'a', approved: false }] },
    ];
    const agent = agentOf({ tools: { refund: toolOf(() => 'ok', { needsApproval: true }) } });
    const result = await run(() => agent[mode]({ messages }), 'Go', { script: { main: ['Sorry.'] } });
    expect(result.toolCalls).toMatchObject([{ name: 'refund', by: 'main', input: { q: '7' }, status: 'rejected' }]);
  });

  test('a call that the app answers by hand is not taken for unused', async () => {
    const agent = agentOf({ tools: { refund: toolOf(undefined) } });
    const team = async (prompt) => {
      const first = await agent[mode]({ prompt });
      const [{ toolCallId, toolName }] = await first.toolCalls;
      const answer = { type: 'tool-result', toolCallId, toolName, output: { type: 'text', value: 'Paid' } };
      const { messages } = await first.response;
      return agent[mode]({
        messages: [{ role: 'user', content: prompt }, ...messages, { role: 'tool', content: [answer] }],
      });
    };
    const result = await run(team, 'Go', { script: { main: [{ tool: 'refund' }, 'Done.'] } });
    expect(result).toHaveUsedTool('refund', { output: 'Paid', times: 1 });
    throws(result, (it) => it.toHaveUsedTool('refund', { status: 'ok' }));
  });

  test.each([{ toolChoice: 'none' }, { prepareStep: () => ({ toolChoice: 'none' }) }])(
    'a script may make no call under %o',
    async (settings) => {
      const message = await rejection(play({ tools, ...settings }, [{ tool: 'work' }, 'Done.']));
      expect(message.text).toMatch(/^UsageError: .*its tool choice is 'none'/);
    },
  );

  test.each([
    [{ name: 'a' }, 'No such repo'],
    [{ name: 1 }, 'Invalid arguments'],
  ])("an MCP server's refusal of %o is an error", async (input, text) => {
    const result = await play({ tools: await mcpTools() }, [{ tool: 'remove', input }, 'Sorry.']);
    expect(result).toMatchObject({ status: 'completed', toolCalls: [{ status: 'error' }] });
    expect(fails(result, (it) => it.toHaveNoErrors()).text).toContain(text);
  });

  test.each(['Gone', 7, null, { gone: true }, ['a']])("an MCP tool's stub may return %o", async (output) => {
    const turns = [{ tool: 'remove', input: { name: 'a' } }, 'Done.'];
    const result = await play({ tools: await mcpTools() }, turns, { tools: { remove: () => output } });
    expect(result.toolCalls).toMatchObject([{ status: 'ok', output }]);
    if (output) expect(result).toHavePrompted('main', typeof output === 'string' ? output : JSON.stringify(output));
  });

  test.each([
    ['length', '(length)'],
    ['content-filter', '(content_filter)'],
  ])('an answer that ends with %s is an error', async (reason, text) => {
    const result = await run(agentOf({ model: partsModel([says('It was'), reason]) }), 'Go', { mode });
    expect(result.status).toBe('completed');
    expect(fails(result, (it) => it.toHaveNoErrors()).text).toContain(text);
  });

  test('a reply that ends with an error keeps its tokens', async () => {
    const parts = mode === 'stream' ? [{ type: 'error', error: new Error('Down') }] : [];
    const model = partsModel([says('It was'), ...parts, 'error']);
    expect((await run(agentOf({ model }), 'Go', { mode, throwOnError: false })).tokens.total).toBe(15);
  });

  test('documents, reasoning and options count as prompted', async () => {
    const file = (data) => ({ type: 'file', mediaType: 'text/plain', data });
    const agent = agentOf({
      providerOptions: { openai: { instructions: 'in the options' } },
    });
    const messages = [
      {
        role: 'user',
        content: [
          file(Buffer.from('in bytes')),
          file(btoa('in base64')),
          file(`data:text/plain;base64,${btoa('in a URL')}`),
        ],
      },
      { role: 'assistant', content: [{ type: 'reasoning', text: 'in reasoning' }] },
      { role: 'user', content: 'Go' },
    ];
    const result = await run(() => agent[mode]({ messages }), 'Go', { script: { main: ['Done.'] } });
    for (const place of ['the options', 'bytes', 'base64', 'a URL', 'reasoning'])
      expect(result).toHavePrompted('main', `in ${place}`);
  });

  test('where middleware cannot be run, a text that it may have added is unknown', async () => {
    // ai 7 cannot adapt a frozen model of an older specification.
    const frozen = Object.freeze({
      ...unreachableModel(),
      ...('registerTelemetry' in sdk && { specificationVersion: 'v4' }),
    });
    const model = sdk.wrapLanguageModel({ model: frozen, middleware: {} });
    const result = await play({ model }, ['Done.']);
    expect(throws(result, (it) => it.toHavePrompted('main', 'secret')).text).toContain("transport: 'http'");
  });

  test('an agent that prepareStep or a repair runs is a sub-agent, in its place', async () => {
    const ask = (id) => agentOf({ id, model: ownModel('Yes.') }).generate({ prompt: 'Help' });
    const agent = agentOf({
      model: ownModel({ tool: 'work', input: { q: 1 } }, 'Done.'),
      tools,
      prepareStep: () => ask('planner').then(() => undefined),
      experimental_repairToolCall: ({ toolCall }) => ask('fixer').then(() => ({ ...toolCall, input: '{}' })),
    });
    const result = await run(agent, 'Go', { mode });
    expect(result).toBeAnsweredBy('main');
    expect(result).toFollowTrajectory([
      { agent: 'planner' },
      { agent: 'fixer' },
      { tool: 'work' },
      { agent: 'planner' },
    ]);
    expect(result.outline()).not.toContain('parallel');
  });

  describe.each(['memory', 'http'])('with the transport %s', (transport) => {
    const model = createOpenAI({ apiKey: 'k', baseURL: 'http://127.0.0.1:9/v1' })('gpt-4.1');
    const [list, choice] = [sdk.Output.array({ element: z.number() }), sdk.Output.choice({ options: ['yes', 'no'] })];
    test.each([
      [[1, 2], list, [1, 2]],
      [{ elements: [1, 2] }, list, [1, 2]],
      ['yes', choice, 'yes'],
      [{ result: 'yes' }, choice, 'yes'],
    ])('a script gives the output %j', async (given, output, expected) => {
      expect((await play({ model, output }, [{ output: given }], { transport })).output).toEqual(expected);
    });
  });
});
