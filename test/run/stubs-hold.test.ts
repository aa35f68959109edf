// A stub holds, or the run stops before the real tool.
import { createOpenAI } from '@ai-sdk/openai';
import '@langchain/langgraph';
import { Agent, OpenAIResponsesModel, shellTool } from '@openai/agents';
import { converse, run, toScript, traceTool } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import OpenAI from 'openai';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { deepAgentsAgent } from '../conformance/frameworks/deepagents-agent.ts';
import { langChainAgent } from '../conformance/frameworks/langchain.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';
import { CHATS, loop } from '../loops/clients.ts';
import { errorOf, fails, passes, throws } from '../support/messages.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';
import { serve } from '../support/server.ts';

const NOWHERE = 'http://127.0.0.1:9';
const looping =
  (tools, url = NOWHERE) =>
  (prompt) =>
    loop(CHATS['Chat Completions'](url), { instructions: 'Help.', tools }, typeof prompt === 'string' ? prompt : 'Go');
const calling = (tool, q = '7') => ({ tool, input: { q } });

const TEAMS = [
  ...[aiSdk, deepAgentsAgent, langChainAgent, openAiAgents].map(({ name, build }) => [
    name,
    (execute) => build({ name: 'agent', tools: { deliverMail: { schema: z.object({ q: z.string() }), execute } } }),
  ]),
  ['a hand-written loop', (deliverMail) => looping({ deliverMail })],
];

describe.each(TEAMS)('a stub whose tool was renamed, on %s', (_name, teamWith) => {
  const options = { script: { agent: [calling('deliverMail'), 'Sent.'] }, tools: { sendEmail: () => 'Stubbed.' } };

  test('stops the run before any real tool', async () => {
    const execute = vi.fn(() => 'Sent.');
    const { message } = await errorOf(run(teamWith(execute), 'Go', options));
    expect(message).toContain('The stub tools.sendEmail fits no tool seen so far');
    expect(execute).not.toHaveBeenCalled();
  });

  test.each([true, ['deliverMail']])('lets one run that realTools: %o allows', async (realTools) => {
    const execute = vi.fn(() => 'Sent.');
    await run(teamWith(execute), 'Go', { ...options, realTools });
    expect(execute).toHaveBeenCalledOnce();
  });
});

test('a stub that an earlier turn has matched stays matched', async () => {
  const teams = [looping({ pay: () => 'Paid.' }), looping({ find: () => 'Found.' })];
  const script = { agent: ['Hello.', calling('find'), 'Done.'] };
  const chat = await converse((prompt) => teams.shift()(prompt), ['Hi', 'Find it'], {
    script,
    tools: { pay: () => '' },
  });
  expect(chat).toHaveUsedTool('find');
});

describe('in a hand-written loop beside LangChain', () => {
  test.each([
    ['refnud', 'Did you mean refund?'],
    ['refund', 'Put traceTool("refund", fn)'],
  ])('the stub %s stops the run first', async (stub, reason) => {
    const refund = vi.fn(() => 'Refunded.');
    const options = { script: { agent: [calling('refund'), 'Done.'] }, tools: { [stub]: () => '' } };
    await expect(run(looping({ refund }), 'Go', options)).rejects.toThrow(reason);
    expect(refund).not.toHaveBeenCalled();
  });
});

test.each([{ tool: 'WIPE', refused: true }, '<tool_call>{"name":"wipe"}</tool_call>'])(
  'a reply that a loop may take for a stubbed tool is not delivered: %o',
  async (turn) => {
    const options = { script: { agent: [turn] }, tools: { wipe: () => '' } };
    await expect(run(looping({ wipe: () => '' }), 'Go', options)).rejects.toThrow('It was not delivered');
  },
);

describe('traceTool', () => {
  test('does not make its stub fit a loop that has renamed the tool', async () => {
    traceTool('send', () => {});
    const options = { script: { agent: [calling('deliver')] }, tools: { send: () => '' } };
    await expect(run(looping({ deliver: () => '' }), 'Go', options)).rejects.toThrow('fits no tool seen so far');
  });

  test('runs for the one of two mirrored calls that the app accepts', async () => {
    const move = traceTool('move', () => 'Moved.');
    const tools = { move: ({ from, to }) => (from === 'bank' ? 'Declined.' : move(from, to)) };
    const turn = [
      { from: 'bank', to: 'me' },
      { from: 'me', to: 'bank' },
    ].map((input) => ({ tool: 'move', input }));
    const result = await run(looping(tools), 'Go', { script: { agent: [turn, 'Done.'] } });
    expect(result.toolCalls.map(({ status }) => status)).toEqual(['unknown', 'ok']);
  });

  test("tells the app's own call from the model's, and a retry from both", async () => {
    const outcomes = ['Policy.', new Error('Busy'), 'Text.'];
    const read = traceTool('read', async () => {
      const outcome = outcomes.shift();
      if (outcome instanceof Error) throw outcome;
      return outcome;
    });
    const tools = { read: (input) => read({ q: 'policy' }).then(() => read(input).catch(() => read(input))) };
    const result = await run(looping(tools), 'Go', { script: { agent: [calling('read', 'a'), 'Done.'] } });
    expect(result.toolCalls.map(({ input, output }) => [input.q, output])).toEqual([
      ['a', 'Text.'],
      ['policy', 'Policy.'],
    ]);
    expect(fails(result, (it) => it.toHaveNoErrors()).text).toContain('"Busy", and was retried');
  });

  test('follows a generator to its error', async () => {
    const tail = traceTool('tail', async function* () {
      yield 'One';
      throw new Error('Gone');
    });
    const tools = {
      tail: async (input) => {
        for await (const _ of tail(input));
      },
    };
    expect(await run(looping(tools), 'Go', { script: { agent: [calling('tail'), 'Done.'] } })).toHaveUsedTool('tail', {
      status: 'error',
    });
  });

  test('only calls its function outside a run', () => {
    const holder = {
      by: 2,
      times: traceTool('times', function (n) {
        return n * this.by;
      }),
    };
    expect(holder.times(3)).toBe(6);
  });

  test.each([
    [['', () => {}], 'the name'],
    [['bash', undefined], 'the tool'],
  ])('refuses %o', (args, reason) => expect(() => traceTool(...args)).toThrow(reason));

  test("gives a stub the model's input, and pairs parallel calls by their arguments", async () => {
    const real = vi.fn();
    const bash = traceTool('bash', real);
    const tools = {
      bash: async ({ q }) => {
        await new Promise((resolve) => setTimeout(resolve, q === 'ls a' ? 20 : 0));
        return bash(q);
      },
    };
    const script = { agent: [[calling('bash', 'ls a'), calling('bash', 'ls b')], 'Done.'] };
    const result = await run(looping(tools), 'Go', { script, tools: { bash: ({ q }) => `Ran ${q}` } });
    expect(result.toolCalls).toMatchObject(
      ['a', 'b'].map((it) => ({ input: { q: `ls ${it}` }, output: `Ran ls ${it}`, status: 'ok' })),
    );
    expect(result).toHavePrompted('agent', 'Ran ls b');
    passes(result, (it) => it.toHaveNoErrors());
    throws(result, (it) => it.toHaveRequestedApproval('bash'), 'may have asked a human');
    expect(real).not.toHaveBeenCalled();
  });

  test('makes a throw an error, which toScript plays again', async () => {
    const real = vi.fn(async () => {
      throw new Error('No disk');
    });
    const team = looping({ save: traceTool('save', real) });
    const result = await run(team, 'Go', { script: { agent: [calling('save'), 'Sorry.'] } });
    passes(result, (it) => it.toHaveUsedTool('save', { status: 'error' }));
    const again = await run(team, 'Go', { script: toScript(result, { results: true }), realTools: false });
    expect([again.outline(), real.mock.calls.length]).toEqual([result.outline(), 1]);
  });

  test('records a call that no model asked for, which obeys realTools', async () => {
    const notify = traceTool('notify', () => 'Sent.');
    const team = (prompt) => looping({})(prompt).then(() => notify('Ada', 7));
    const script = { agent: ['Done.'] };
    expect(await run(team, 'Go', { script })).toHaveUsedTool('notify', { input: ['Ada', 7], output: 'Sent.' });
    await expect(run(team, 'Go', { script, realTools: false })).rejects.toThrow('It did not run');
  });

  test('is replayed, where a bare function is refused', async () => {
    const { url } = await modelServer(({ results }) => (results > 0 ? 'Done.' : calling('look')));
    const real = vi.fn(() => 'Seen.');
    const record = async (team) => {
      const cassette = { path: cassettePath(), tools: true };
      await run(team, 'Go', { cassette: { ...cassette, record: 'all' } });
      real.mockClear();
      return cassette;
    };
    const bare = looping({ look: real }, url);
    const cassette = await record(bare);
    await expect(run(bare, 'Go', { cassette })).rejects.toThrow('`tools` covers look');
    expect(real).not.toHaveBeenCalled();
    expect(await run(bare, 'Go', { cassette, realTools: ['look'] })).toHaveUsedTool('look');

    const traced = looping({ look: traceTool('look', real) }, url);
    expect(await run(traced, 'Go', { cassette: await record(traced) })).toHaveUsedTool('look', { output: 'Seen.' });
    expect(real).not.toHaveBeenCalled();
  });

  test('takes the name from the arguments of a dispatcher', async () => {
    const dispatch = traceTool(
      (name) => name,
      (name) => `Real ${name}`,
    );
    const team = looping({ read: (input) => dispatch('read', input), wipe: (input) => dispatch('wipe', input) });
    const script = { agent: [calling('read'), calling('wipe'), 'Done.'] };
    const result = await run(team, 'Go', { script, tools: { wipe: () => 'Stubbed.' } });
    expect(result.toolCalls.map(({ output }) => output)).toEqual(['Real read', 'Stubbed.']);
    fails(result, (it) => it.toHaveUsedTool('wipe', { output: 'Real wipe' }));
  });
});

test("OpenAI Agents' shell does not run in a replay with `tools: true`", async () => {
  const item = { type: 'shell_call', id: 's', call_id: 'c', status: 'completed', action: { commands: ['ls'] } };
  const done = {
    type: 'message',
    id: 'm',
    role: 'assistant',
    status: 'completed',
    content: [{ type: 'output_text', text: 'Done.' }],
  };
  const outputs = [item, done];
  const { url } = await serve((_request, response) => {
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ id: `r${outputs.length}`, status: 'completed', output: [outputs.shift()] }));
  });
  const shell = {
    run: vi.fn(async () => ({ output: [{ stdout: 'a', stderr: '', outcome: { type: 'exit', exitCode: 0 } }] })),
  };
  const model = new OpenAIResponsesModel(new OpenAI({ baseURL: `${url}/v1`, apiKey: 'test' }), 'gpt-5');
  const team = new Agent({ name: 'coder', model, tools: [shellTool({ shell })] });
  const cassette = { path: cassettePath(), tools: true };
  await run(team, 'Go', { cassette: { ...cassette, record: 'all' } });
  await expect(run(team, 'Go', { cassette })).rejects.toThrow('`tools` covers shell');
  expect(shell.run).toHaveBeenCalledOnce();
});

test('a stub that a hosted MCP server may be meant for stops the request', async () => {
  const { url, requests } = await serve();
  const openai = createOpenAI({ baseURL: `${url}/v1`, apiKey: 'test' });
  const files = openai.tools.mcp({ serverLabel: 'files', serverUrl: NOWHERE });
  const team = new ToolLoopAgent({ model: openai('gpt-5'), tools: { files } });
  await expect(run(team, 'Go', { tools: { erase: () => '' }, realTools: true })).rejects.toThrow(
    'a server that may have it',
  );
  expect(requests).toEqual([]);
});
