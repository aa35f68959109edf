// Also runs on ai 7, in the package check.
import { createRequire } from 'node:module';
import { run } from 'agent-matchers';
import { generateText, hasToolCall, stepCountIs, streamText, ToolLoopAgent, tool } from 'ai';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { rejection } from '../../support/messages.ts';
import { ownModel, unreachableModel } from '../../support/models.ts';

const isSeven = createRequire(import.meta.url)('ai/package.json').version.startsWith('7.');
const toolOf = (execute, rest) => tool({ inputSchema: z.object({}), execute, ...rest });
const agentOf = (settings) =>
  new ToolLoopAgent({ model: unreachableModel(), tools: { work: toolOf(() => 'ok') }, ...settings });
const script = { agent: [{ tool: 'work' }, 'Done.'] };

test('an agent without an id is named by its functionId, or `agent`', async () => {
  const named = agentOf({ experimental_telemetry: { functionId: 'clerk' } });
  expect(await run(named, 'Go', { script: { clerk: ['Hi'] } })).toBeAnsweredBy('clerk');
  expect(await run(agentOf(), 'Go', { script })).toBeAnsweredBy('agent');
});

test('a script replaces a model id, and the model that prepareStep chooses', async () => {
  const chosen = ownModel('Own.');
  for (const settings of [
    { model: 'openai/gpt-5' },
    { prepareStep: () => ({ model: chosen }) },
    { prepareStep: () => ({ model: 'openai/gpt-5' }) },
  ]) {
    expect((await run(agentOf(settings), 'Go', { script })).text).toBe('Done.');
  }
  expect(chosen.doGenerateCalls).toEqual([]);
  expect((await run(agentOf({ prepareStep: () => ({ model: chosen }) }), 'Go')).text).toBe('Own.');
});

test("an agent's own telemetry settings do not hide it", async () => {
  const onStart = vi.fn();
  for (const experimental_telemetry of [{ isEnabled: false }, { integrations: [{ onStart }] }]) {
    expect(await run(agentOf({ experimental_telemetry }), 'Go', { script })).toHaveUsedTool('work', { times: 1 });
  }
  expect(onStart).toHaveBeenCalledOnce();
});

test.each(['generate', 'stream'])(
  'stopping at a tool is finishing, and stopping at a count is the cap, in mode %s',
  async (mode) => {
    const tools = { work: toolOf(() => 'ok'), done: toolOf(() => 'ok') };
    const team = agentOf({ tools, stopWhen: [stepCountIs(2), hasToolCall('done')] });
    const statusOf = async (...names) =>
      (await run(team, 'Go', { mode, script: { agent: names.map((name) => ({ tool: name })) } })).status;
    expect([await statusOf('done'), await statusOf('work', 'done'), await statusOf('work', 'work')]).toEqual([
      'completed',
      'completed',
      'step-limit',
    ]);
  },
);

test('the context reaches tools, and is the call options of an agent that declares them', async () => {
  const contextSchema = z.object({ user: z.string() });
  const team = agentOf({
    tools: {
      work: toolOf(
        (_, options) => (options.experimental_context ?? options.context).user,
        isSeven && { contextSchema },
      ),
    },
    callOptionsSchema: contextSchema,
    prepareCall: (call) => ({ ...call, instructions: `Serve ${call.options.user}.` }),
  });
  const result = await run(team, 'Go', { script, context: { user: 'Ada' } });
  expect(result).toHaveUsedTool('work', { output: 'Ada' });
  expect(result).toHavePrompted('agent', 'Serve Ada.');
});

test('a prompt may hold a system message', async () => {
  const prompt = [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: 'Go' },
  ];
  expect(await run(agentOf(), prompt, { script })).toHavePrompted('agent', 'Be brief.');
});

test('turns that the AI SDK cannot express', async () => {
  const messageOf = async (turn) =>
    (await rejection(run(agentOf(), 'Go', { script: { agent: [turn] } }))).text.split('\n')[0];
  expect(await messageOf({ handoff: 'writer' })).toContain('because its framework has no handoffs');
  expect(await messageOf({ delegate: 'writer', input: 'Go' })).toContain('none of its tools is known to lead there');
});

test('an agent without the hook that we need is refused', async () => {
  const other = { version: 'agent-v1', generate() {}, stream() {} };
  await expect(run(other, 'Go')).rejects.toThrow(/no prepareCall.*tested with ai 6.0 and 7.1/s);
});

const bareCalls = (first, second) => async (prompt) => {
  const { text } = await generateText({ model: first, prompt, experimental_telemetry: { functionId: 'drafter' } });
  return streamText({ model: second, prompt: text, tools: { work: toolOf(() => 'ok') }, stopWhen: stepCountIs(5) });
};
const BARE_OUTLINE =
  'Run completed\n  drafter\n    "Draft."\n    → agent (by code)\n  agent\n    work({}) = "ok"\n    "Done."';

test('bare calls in a function are traced', async () => {
  const result = await run(bareCalls(ownModel('Draft.'), ownModel({ tool: 'work' }, 'Done.')), 'Go');
  expect([result.outline(), result.tokens.total]).toEqual([BARE_OUTLINE, 45]);
});

test.runIf(isSeven)('on ai 7 they are scripted in process', async () => {
  const result = await run(bareCalls(unreachableModel(), unreachableModel()), 'Go', {
    script: { ...script, drafter: ['Draft.'] },
  });
  expect(result.outline()).toBe(BARE_OUTLINE);
});

test.runIf(isSeven)("a call that the agent's own policy denies is rejected", async () => {
  const result = await run(agentOf({ toolApproval: { work: 'denied' } }), 'Go', { script });
  expect(result.outline()).toBe('Run completed\n  agent\n    work({}) rejected: denied\n    "Done."');
});

test('a function that answers an approval itself stays in one activation', async () => {
  const team = agentOf({ tools: { work: toolOf(() => 'ok', { needsApproval: true }) } });
  const app = async (content) => {
    const messages = [{ role: 'user', content }];
    const first = await team.generate({ messages });
    const { approvalId } = first.content.find(({ type }) => type === 'tool-approval-request');
    const answer = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] };
    return team.generate({ messages: [...messages, ...first.response.messages, answer] });
  };
  expect((await run(app, 'Go', { script })).outline()).toBe(
    'Run completed\n  agent\n    work({}) = "ok" (approval granted)\n    "Done."',
  );
});

test.each(['toUIMessageStreamResponse', 'toTextStreamResponse'])(
  "a route handler's %s is read inside the run",
  async (method) => {
    const result = await run(async (prompt) => (await agentOf().stream({ prompt }))[method](), 'Go', { script });
    expect(result.outline()).toBe('Run completed\n  agent\n    work({}) = "ok"\n    "Done."');
  },
);

test('a budget that one step spends is a cap too', async () => {
  const team = agentOf({ stopWhen: ({ steps }) => steps.some(({ usage }) => usage.inputTokens > 1000) });
  const result = await run(team, 'Go', {
    script: { agent: [{ tool: 'work', usage: { prompt: 1200, completion: 1 } }] },
  });
  expect(result.status).toBe('step-limit');
});

test.runIf(isSeven)('a call that a policy approves by itself has had no request for approval', async () => {
  const result = await run(agentOf({ toolApproval: { work: 'approved' } }), 'Go', { script });
  expect(result).toHaveUsedTool('work');
  expect(result).not.toHaveRequestedApproval('work');
});
