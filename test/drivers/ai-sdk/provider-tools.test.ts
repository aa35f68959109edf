import { anthropic } from '@ai-sdk/anthropic';
import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { rejection } from '../../support/messages.ts';
import { sse } from '../../support/model-server.ts';
import { unreachableModel } from '../../support/models.ts';
import { serve } from '../../support/server.ts';
import { FORMATS } from '../../witness/formats.ts';
import { inVersionsAndModes, partsModel, says } from './versions.ts';

describe.each(inVersionsAndModes)('on $version, in mode $mode', ({ sdk, createOpenAI, mode }) => {
  const code = {
    type: 'provider',
    id: 'acme.code',
    args: {},
    inputSchema: z.object({ code: z.string() }),
    supportsDeferredResults: true,
  };
  const about = { toolCallId: 'c1', toolName: 'code' };
  const call = (input) => ({ type: 'tool-call', ...about, input: JSON.stringify(input), providerExecuted: true });
  const runWith = (...replies) =>
    run(new sdk.ToolLoopAgent({ id: 'main', model: partsModel(...replies), tools: { code } }), 'Go', { mode });

  test.each([
    [{ result: 4 }, { status: 'ok', output: 4 }],
    [{ result: { errorCode: 'timeout' }, isError: true }, { status: 'error' }],
  ])('a later step brings %o to its call', async (outcome, expected) => {
    const result = await runWith(
      [call({ code: '2+2' })],
      [{ type: 'tool-result', ...about, ...outcome }, says('Done.')],
    );
    expect(result.toolCalls).toMatchObject([{ name: 'code', input: { code: '2+2' }, ...expected }]);
  });

  test("a call that the provider ran is used, though it fails the client's schema", async () => {
    const result = await runWith([call({ script: 1 }), { type: 'tool-result', ...about, result: 4 }, says('Done.')]);
    expect(result).toHaveUsedTool('code', { input: { script: 1 }, status: 'ok', output: 4 });
  });

  describe('with a hosted MCP server', () => {
    const mcp = { server_label: 'repos', name: 'delete_repo', arguments: '{"name":"a"}' };
    const request = { type: 'mcp_approval_request', id: 'mcpr_1', ...mcp };
    const done = { type: 'mcp_call', id: 'mcp_1', ...mcp, output: 'Gone', status: 'completed' };
    async function runOn(replies, options = {}) {
      const { url, requests } = await serve(({ body }, response) => {
        const reply = { id: `r${replies.length}`, calls: [], text: '', items: [], ...replies.shift() };
        if (!body.stream) return FORMATS.responses.body(reply);
        response.writeHead(200, { 'content-type': 'text/event-stream' }).end(sse(FORMATS.responses.events(reply)));
      });
      const openai = createOpenAI({ baseURL: url, apiKey: 'k' });
      const tools = { repos: openai.tools.mcp({ serverLabel: 'repos', serverUrl: url, authorization: 'token' }) };
      const result = await run(new sdk.ToolLoopAgent({ id: 'main', model: openai('gpt-4.1'), tools }), 'Go', {
        mode,
        ...options,
      });
      return { result, answers: requests.at(-1).body.input.filter(({ type }) => type === 'mcp_approval_response') };
    }

    test('the agent keeps its id, and a failure is one', async () => {
      const { result } = await runOn([{ items: [{ ...done, output: null, error: 'No such repo' }], text: 'Sorry.' }]);
      expect(result).toHaveUsedTool('mcp.delete_repo', { by: 'main', status: 'error', input: { name: 'a' } });
    });

    test('a request for approval interrupts the run', async () => {
      const { result } = await runOn([{ items: [request] }]);
      expect(result).toMatchObject({ status: 'interrupted', toolCalls: [{ status: 'pending' }] });
    });

    test.each([
      [true, [{ ...done, approval_request_id: 'mcpr_1' }], 'ok'],
      [false, [], 'rejected'],
    ])('the provider gets the answer %s', async (approve, items, status) => {
      const { result, answers } = await runOn([{ items: [request] }, { items, text: 'Done.' }], {
        approve: () => approve,
      });
      expect(answers).toMatchObject([{ approval_request_id: 'mcpr_1', approve }]);
      expect(result).toMatchObject({ status: 'completed', toolCalls: [{ name: 'mcp.delete_repo', status }] });
    });
  });

  test("Anthropic's bash tool is the app's to run", async () => {
    const agent = new sdk.ToolLoopAgent({
      model: unreachableModel(),
      tools: { bash: anthropic.tools.bash_20250124({}) },
    });
    const turn = { tool: 'bash', input: { command: 'ls' } };
    expect(await run(agent, 'Go', { mode, script: { agent: [turn] } })).toMatchObject({
      status: 'interrupted',
      toolCalls: [{ status: 'pending' }],
    });
    const stubbed = await run(agent, 'Go', {
      mode,
      script: { agent: [turn, 'Done.'] },
      tools: { bash: () => 'a.txt' },
    });
    expect(stubbed).toHavePrompted('agent', 'a.txt');
  });

  test('a bare call without a script refuses a stub for a hosted tool', async () => {
    const team = (prompt) => sdk[`${mode}Text`]({ model: unreachableModel(), tools: { code }, prompt, onError() {} });
    expect((await rejection(run(team, 'Go', { tools: { code: () => 4 } }))).text).toContain('runs at the provider');
  });
});
