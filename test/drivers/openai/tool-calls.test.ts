import { EventEmitter } from 'node:events';
import { applyPatchTool, computerTool, getAllMcpTools, RunState, run as runAgent, shellTool } from '@openai/agents';
import { RealtimeAgent, RealtimeSession } from '@openai/agents/realtime';
import { run } from 'agent-matchers';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { cassettePath } from '../../support/model-server.ts';
import { mcpServer } from './mcp-server.ts';
import { computerWith, member, responsesModel, said, toolOf } from './support.ts';

const callsOf = ({ toolCalls }) => toolCalls.map(({ name, status }) => `${name} ${status}`).sort();
const guardrail = (check) => ({ name: 'check', run: async (data) => ({ behavior: await check(data) }) });
const asks = (name) => guardrail(() => runAgent(member(name), 'Safe?').then(() => ({ type: 'allow' })));

test('a denial that arrives in a second run is a rejected call, and an open request stays pending', async () => {
  const names = ['pay', 'wipe', 'mail'];
  const team = member('a', { tools: names.map((name) => toolOf(name, () => 'Ok', { needsApproval: true })) });
  let saved;
  const pause = async (text) => {
    saved = String((await runAgent(team, text)).state);
  };
  await run(pause, 'Go', { script: { a: [names.map((tool) => ({ tool }))] } });
  const resume = async (answers, script) => {
    const state = await RunState.fromString(team, saved);
    for (const [index, answer] of answers.entries()) state[answer](state.getInterruptions()[index]);
    return run(() => runAgent(team, state), 'Go', { script });
  };
  expect(callsOf(await resume(['approve', 'reject', 'reject'], { a: ['Done.'] }))).toEqual([
    'mail rejected',
    'pay ok',
    'wipe rejected',
  ]);
  expect(callsOf(await resume(['approve', 'reject'], {}))).toEqual(['mail pending', 'pay ok', 'wipe rejected']);
});

test('of parallel calls to one tool, only those that its guardrail lets through have run', async () => {
  const execute = vi.fn(({ n }) => n);
  const check = ({ toolCall }) => ({
    type: toolCall.arguments.includes('1') ? 'rejectContent' : 'allow',
    message: 'No',
  });
  const pay = toolOf('pay', execute, { parameters: z.object({ n: z.number() }), inputGuardrails: [guardrail(check)] });
  const { invoke } = pay;
  const script = { a: [[1, 2, 1].map((n) => ({ tool: 'pay', input: { n } })), 'Done.'] };
  const result = await run(member('a', { tools: [pay] }), 'Go', { script });
  expect(result.toolCalls.map(({ status }) => status)).toEqual(['rejected', 'ok', 'rejected']);
  expect([execute.mock.calls.length, pay.invoke]).toEqual([1, invoke]);
});

test("an output guardrail changes what the model gets, and not the call's own result", async () => {
  const outputGuardrails = [guardrail(() => ({ type: 'rejectContent', message: 'Withheld' }))];
  const team = member('a', { tools: [toolOf('card', () => '4417-0093', { outputGuardrails })] });
  const result = await run(team, 'Go', { script: { a: [{ tool: 'card' }, 'Done.'] } });
  expect(result).toHaveUsedTool('card', { status: 'ok', output: '4417-0093' });
  expect(result).toHavePrompted('a', 'Withheld');
  expect(result).not.toHavePrompted('a', '4417-0093');
});

test("the agents of a tool's guardrails stand before and after that call, and are parallel to the others", async () => {
  const needsApproval = () => runAgent(member('risk'), 'Risky?').then(() => false);
  const pay = toolOf('pay', () => 'Paid', {
    needsApproval,
    inputGuardrails: [asks('before')],
    outputGuardrails: [asks('after')],
  });
  const team = member('a', { tools: [pay, toolOf('log', () => 'Ok')] });
  const runWith = (turn) => run(team, 'Go', { script: { a: [turn, 'Done.'], '*': () => 'Fine.' } });
  expect(await runWith({ tool: 'pay' })).toMatchInlineSnapshot(`
    Run completed
      a
        ↳ risk("Risky?")
            "Fine."
        ↳ before("Safe?")
            "Fine."
        pay({}) = "Paid"
        ↳ after("Safe?")
            "Fine."
        "Done."
  `);
  const result = await runWith([{ tool: 'pay' }, { tool: 'log' }]);
  expect(result).toFollowTrajectory([{ agent: 'risk' }, { agent: 'before' }, { tool: 'pay' }, { agent: 'after' }]);
  expect(result).not.toFollowTrajectory([{ agent: 'before' }, { tool: 'log' }]);
  expect(result).not.toFollowTrajectory([{ tool: 'log' }, { agent: 'after' }]);
});

test.for([
  'stop_on_first_tool',
  { stopAtToolNames: ['count'] },
  (_context, [{ output }]) => ({ isFinalOutput: true, finalOutput: output }),
])("a tool's result that ends the run is its agent's answer: %o", async (toolUseBehavior) => {
  const team = member('a', { tools: [toolOf('count', () => 'Three rows')], toolUseBehavior });
  for (const mode of ['generate', 'stream']) {
    const result = await run(team, 'Go', { mode, script: { a: [{ text: 'Let me see.', tool: 'count' }] } });
    expect(result.text).toBe('Three rows');
    expect(result).toBeAnsweredBy('a');
  }
});

test.for([
  ['as a server', (server) => ({ mcpServers: [server] })],
  ['as tools', async (server) => ({ tools: await getAllMcpTools([server]) })],
  ['with structured content', (server) => ({ mcpServers: [Object.assign(server, { useStructuredContent: true })] })],
])("an MCP server's failure, or its refusal of an input, is the call's error: %s", async ([, configOf]) => {
  const server = await mcpServer({
    find: ({ q }) => ({ content: [{ type: 'text', text: q }], isError: q === 'Down' }),
  });
  const script = { a: [['Up', 'Down', 5].map((q) => ({ tool: 'find', input: { q } })), 'Done.'] };
  const result = await run(member('a', await configOf(server)), 'Go', { script });
  expect(result.toolCalls).toMatchObject([
    { status: 'ok', output: { text: 'Up' } },
    { status: 'error', error: { message: 'Down' } },
    { status: 'error', error: { message: expect.stringContaining('validation') } },
  ]);
  expect(result.status).toBe('completed');
});

test("a stub's plain value works for an MCP tool, and so does a failure in MCP's terms", async () => {
  const find = vi.fn();
  const team = member('a', { mcpServers: [await mcpServer({ find })] });
  const script = { a: [{ tool: 'find', input: { q: 'a' } }, 'Done.'] };
  const plain = await run(team, 'Go', { script, tools: { find: () => ({ rows: 3 }) } });
  expect(plain).toHaveUsedTool('find', { output: { rows: 3 } });
  expect(plain).toHavePrompted('a', '{"rows":3}');
  const failure = { isError: true, content: [{ type: 'text', text: 'Down' }] };
  expect(callsOf(await run(team, 'Go', { script, tools: { find: () => failure } }))).toEqual(['find error']);
  expect(find).not.toHaveBeenCalled();
});

test('a shell, patch or computer call that fails is an error, although the framework swallows that', async () => {
  const fail = () => Promise.reject(new Error('Broken'));
  const tools = [
    shellTool({ shell: { run: ({ commands }) => (commands[0] === 'ls' ? { output: [] } : fail()) } }),
    applyPatchTool({ editor: { deleteFile: async () => ({ status: 'failed', output: 'Locked' }) } }),
    computerTool({ name: 'screen', computer: computerWith({ wait: fail }) }),
  ];
  const turns = [
    ['ls', 'rm'].map((command) => ({ tool: 'shell', input: { commands: [command] } })),
    { tool: 'apply_patch', input: { type: 'delete_file', path: 'a.txt' } },
    { tool: 'screen', input: { type: 'wait' } },
  ];
  const result = await run(member('a', { tools }), 'Go', { script: { a: [...turns, 'Done.'] } });
  expect(result.toolCalls.map(({ error }) => error?.message)).toEqual([undefined, 'Broken', 'Locked', 'Broken']);
});

test('a batch of computer actions is the input of one call, which a declined safety check rejects', async () => {
  const actions = [{ type: 'wait' }, { type: 'type', text: 'rm' }];
  const pending_safety_checks = [{ id: 's1', code: 'malicious_instructions' }];
  const item = {
    type: 'computer_call',
    id: 'cu_1',
    call_id: 'c1',
    status: 'completed',
    actions,
    pending_safety_checks,
  };
  const computer = computerWith({});
  const tools = [computerTool({ computer, onSafetyCheck: () => false })];
  const result = await run(member('a', { tools, model: await responsesModel([item], [said('No.')]) }), 'Go');
  expect(result.toolCalls).toMatchObject([{ input: actions, status: 'rejected' }]);
});

test("a sub-agent's denial that arrives in a second run is that agent's rejected call", async () => {
  const clerk = member('clerk', { tools: [toolOf('wipe', () => 'Ok', { needsApproval: true })] });
  const team = member('a', { tools: [clerk.asTool({})] });
  const pause = vi.fn((text) => runAgent(team, text));
  await run(pause, 'Go', { script: { a: [{ delegate: 'clerk', input: 'Wipe' }], clerk: [{ tool: 'wipe' }] } });
  const state = await RunState.fromString(team, String((await pause.mock.results[0].value).state));
  state.reject(state.getInterruptions()[0]);
  const result = await run(() => runAgent(team, state), 'Go', { script: { a: ['Done.'], clerk: ['No.'] } });
  expect(result.toolCalls.filter(({ name }) => name === 'wipe')).toMatchObject([{ by: 'clerk', status: 'rejected' }]);
});

test('a constant needsApproval stays the function that the framework knows', async () => {
  const pay = toolOf('pay', () => 'Ok', { needsApproval: true });
  const { needsApproval } = pay;
  await run(member('a', { tools: [pay] }), 'Go', { script: { a: ['Done.'] } });
  expect(pay.needsApproval).toBe(needsApproval);
});

test("a recorded MCP failure replays as that failure, without the server's tool", async () => {
  const find = vi.fn(() => ({ content: [{ type: 'text', text: 'Down' }], isError: true }));
  const asked = { type: 'function_call', id: 'fc_1', call_id: 'c1', name: 'find', arguments: '{"q":"a"}' };
  const model = await responsesModel([asked], [said('Sorry.')]);
  model._client.fetch = (...args) => fetch(...args);
  const team = member('a', { model, mcpServers: [await mcpServer({ find })] });
  const cassette = { path: cassettePath(), tools: true };
  const recorded = await run(team, 'Go', { cassette: { ...cassette, record: 'all' } });
  const replayed = await run(team, 'Go', { cassette: { ...cassette, record: 'none' } });
  expect(replayed.outline()).toBe(recorded.outline());
  expect([callsOf(replayed), find.mock.calls.length]).toEqual([['find error'], 1]);
});

test('a RealtimeSession runs no stubbed tool, does not connect under a script, and makes questions throw', async () => {
  const execute = vi.fn();
  const idle = ['connect', 'sendFunctionCallOutput', 'updateSessionConfig'].map((name) => [name, vi.fn()]);
  const transport = Object.assign(new EventEmitter(), Object.fromEntries(idle));
  const app = async () => {
    const session = new RealtimeSession(new RealtimeAgent({ name: 'a', tools: [toolOf('pay', execute)] }), {
      transport,
    });
    await session.connect({ apiKey: 'unused' });
    transport.emit('turn_started', { type: 'response_started', providerData: { response: { id: 'r1' } } });
    transport.emit('function_call', {
      type: 'function_call',
      name: 'pay',
      callId: 'c1',
      arguments: '{}',
      responseId: 'r1',
    });
    await new Promise((resolve) => session.on('error', resolve).on('agent_tool_end', resolve));
  };
  await expect(run(app, 'Go', { script: { a: ['Hi.'] } })).rejects.toThrow('neither a script nor a cassette');
  expect(transport.connect).not.toHaveBeenCalled();
  await expect(run(app, 'Go', { tools: { pay: () => 'stub' } })).rejects.toThrow('as in a RealtimeSession');
  expect(execute).not.toHaveBeenCalled();
  const result = await run(app, 'Go');
  expect(() => expect(result).toUseOnlyTools([])).toThrow('runs in a RealtimeSession, which is not traced');
  const mixed = await run(async () => {
    await runAgent(member('b', { model: await responsesModel([said('Hi.')]) }), 'Go');
    await app();
  }, 'Go');
  expect(() => expect(mixed).not.toHaveInvolvedAgents([/^a$/])).toThrow('which is not traced');
  expect(() => expect(mixed).not.toHandoffTo(/^a$/)).toThrow('which is not traced');
});

test("a stub holds where one tool's code invokes another, and only in its own run", async () => {
  const execute = vi.fn(() => 'real');
  const pay = toolOf('pay', execute, { parameters: z.object({ sum: z.number() }) });
  const order = toolOf('order', (_, context) => pay.invoke(context, '{"sum":5}'));
  const team = member('a', { tools: [order, pay] });
  const script = { a: [{ tool: 'order' }, { tool: 'pay', input: { sum: 7 } }, 'Done.'] };
  const outputs = async (tools) => (await run(team, 'Go', { script, tools })).toolCalls.map(({ output }) => output);
  expect(await outputs({ pay: ({ sum }) => `stub ${sum}` })).toEqual(['stub 5', 'stub 5', 'stub 7']);
  expect(execute).not.toHaveBeenCalled();
  expect(await outputs({})).toEqual(['real', 'real', 'real']);
});
