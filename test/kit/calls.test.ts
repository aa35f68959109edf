// The model calls and tool calls of a framework's agent.
import { Agent, webSearchTool } from '@openai/agents';
import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';
import { cassettePath } from '../support/model-server.ts';

const brain = (results) => (results ? 'Done.' : { tool: 'refund' });
const clerkWith = (execute, framework = openAiAgents) =>
  framework.build({ name: 'clerk', brain, tools: { refund: { schema: z.object({}), execute } } });

describe('a stub', () => {
  test("takes the body's place, and is told the agent, the context and the signal", async () => {
    const [body, refund] = [vi.fn(), vi.fn(() => 'Stubbed.')];
    const result = await run(clerkWith(body), 'Go', { tools: { refund }, context: { user: 'Ada' } });
    expect(result).toHaveUsedTool('refund', { output: 'Stubbed.' });
    expect(refund.mock.calls).toEqual([
      [{}, { agent: 'clerk', context: { user: 'Ada' }, signal: expect.any(AbortSignal) }],
    ]);
    expect(body).not.toHaveBeenCalled();
  });

  test('that is misspelt stops the run before the real tool can run', async () => {
    const body = vi.fn();
    await expect(run(clerkWith(body), 'Go', { tools: { refnud: () => '' } })).rejects.toThrow('Did you mean refund?');
    expect(body).not.toHaveBeenCalled();
  });

  test('of another tool with a similar name is not taken for a misspelling', async () => {
    const tool = { schema: z.object({}), execute: () => 'Real.' };
    const team = openAiAgents.build({ name: 'clerk', brain, tools: { refund: tool, refunds: tool } });
    expect(await run(team, 'Go', { tools: { refunds: () => 'Stubbed.' } })).toHaveUsedTool('refund', {
      output: 'Real.',
    });
  });

  test("holds for a tool that the app's own code invokes", async () => {
    const clerk = clerkWith(() => 'Real.');
    const team = async () => {
      await openAiAgents.ask(clerk, 'Go');
      return clerk.tools[0].invoke({}, '{}');
    };
    expect((await run(team, 'Go', { tools: { refund: () => 'Stubbed.' } })).text).toBe('Stubbed.');
    expect((await run(team, 'Go')).text).toBe('Real.');
  });
});

test("a recorded result takes the body's place, and a stub takes the recording's", async () => {
  const body = vi.fn(() => 'Recorded.');
  const cassette = { path: cassettePath(), tools: ['refund'] };
  const stubbed = await run(clerkWith(body), 'Go', {
    cassette: { ...cassette, record: 'all' },
    tools: { refund: () => 'Stubbed.' },
  });
  expect(stubbed).toHaveUsedTool('refund', { output: 'Stubbed.' });
  await run(clerkWith(body), 'Go', { cassette: { ...cassette, record: 'missing' } });
  expect(await run(clerkWith(body), 'Go', { cassette })).toHaveUsedTool('refund', { output: 'Recorded.' });
  expect(body).toHaveBeenCalledOnce();
});

test('a call that the script expects to be refused stops the run before its tool can run', async () => {
  const body = vi.fn();
  const script = { clerk: [{ tool: 'refund', refused: true }, 'Done.'] };
  await expect(run(clerkWith(body), 'Go', { script })).rejects.toThrow('refused');
  expect(body).not.toHaveBeenCalled();
});

test("a real model's signal aborts with the run, although the app passes none", async () => {
  const controller = new AbortController();
  const getResponse = vi.fn(() => new Promise(() => controller.abort('Enough')));
  const team = () => openAiAgents.ask(new Agent({ name: 'clerk', model: { getResponse } }), 'Go');
  await run(team, 'Go', { signal: controller.signal, throwOnError: false });
  expect(getResponse.mock.calls[0][0].signal.reason).toBe('Enough');
});

describe("a tool that the app's own code invokes", () => {
  async function callsOf(execute) {
    const clerk = aiSdk.build({
      name: 'clerk',
      brain: () => 'Hi',
      tools: { refund: { schema: z.object({}), execute } },
    });
    const team = async () => {
      await aiSdk.ask(clerk, 'Go');
      return clerk.tools.refund.execute({ id: '7' }, {});
    };
    const { toolCalls, status } = await run(team, 'Go', { throwOnError: false });
    return [status, ...toolCalls];
  }
  const call = { name: 'refund', input: { id: '7' } };
  const fail = () => {
    throw new Error('No funds');
  };

  test('is a call with its result, given at once or later', async () => {
    for (const execute of [() => 'Refunded.', async () => 'Refunded.'])
      expect(await callsOf(execute)).toMatchObject(['completed', { ...call, status: 'ok', output: 'Refunded.' }]);
  });

  test('is a call with its error, which the app still gets', async () => {
    for (const execute of [fail, async () => fail()])
      expect(await callsOf(execute)).toMatchObject([
        'failed',
        { ...call, status: 'error', error: { message: 'No funds' } },
      ]);
  });
});

const content = [{ type: 'text', text: 'No funds' }];

test.each([
  [{ isError: true, content }, 'error', 'No funds'],
  [{ isError: true, content: [] }, 'error', 'The tool reported an error'],
  [{ isError: false, content }, 'ok', undefined],
  [{ isError: true, content: 'No funds' }, 'ok', undefined],
  [null, 'ok', undefined],
])("only a result in the form of an MCP server's failure is an error: %j", async (output, status, message) => {
  const [call] = (
    await run(
      clerkWith(() => output, aiSdk),
      'Go',
    )
  ).toolCalls;
  expect([call.status, call.error?.message]).toEqual([status, message]);
});

describe('a scripted tool at the provider', () => {
  const team = new Agent({ name: 'clerk', model: 'gpt-5', tools: [webSearchTool()] });
  const usage = { prompt: 2, completion: 1 };
  const script = {
    clerk: [
      { tool: 'web_search', usage },
      { text: 'Done.', usage },
    ],
  };

  test('is one model call with the turn after it, and has their tokens', async () => {
    const result = await run(team, 'Go', { script, tools: { web_search: () => 'Otters.' } });
    expect([result.text, result.steps.length, result.tokens.total]).toEqual(['Done.', 1, 6]);
    expect(result).toHaveUsedTool('web_search', { status: 'ok' });
  });

  test('fails with what its stub throws', async () => {
    const result = await run(team, 'Go', { script, tools: { web_search: () => Promise.reject(new Error('Down')) } });
    expect(result.toolCalls).toMatchObject([{ status: 'error' }]);
  });

  test("ends the model call if the app's own tool is called beside it", async () => {
    const both = team.clone({ tools: [...team.tools, ...clerkWith(() => 'Refunded.').tools] });
    const turns = [[{ tool: 'web_search' }, { tool: 'refund' }], 'Done.'];
    const { steps } = await run(both, 'Go', { script: { clerk: turns }, tools: { web_search: () => 'Otters.' } });
    expect(steps.map(({ text }) => text)).toEqual(['', 'Done.']);
  });

  test('needs a stub', async () => {
    await expect(run(team, 'Go', { script })).rejects.toThrow(
      "clerk's tool web_search runs at the provider, which a script never reaches. Give it a result: tools: { web_search: () => ... }.",
    );
  });
});

describe.each(['generate', 'stream'])('a model that fails, in mode %s', (mode) => {
  test('is an error of its step', async () => {
    const team = openAiAgents.build({ name: 'clerk', brain: () => Promise.reject(new Error('Overloaded')) });
    for (const script of [undefined, { clerk: [{ text: 'Hel', error: 'Overloaded' }] }]) {
      const { steps } = await run(team, 'Go', { mode, script, throwOnError: false });
      expect(steps).toMatchObject([{ error: { message: 'Overloaded' } }]);
    }
  });
});

test('a scripted stream gives its text before it breaks off', async () => {
  const team = async () => {
    const types = [];
    const { fullStream } = await aiSdk.build({ name: 'clerk' }).stream({ prompt: 'Go', onError() {} });
    try {
      for await (const { type } of fullStream) types.push(type);
    } catch {}
    return types;
  };
  const typesFor = async (turn) => (await run(team, 'Go', { script: { clerk: [turn] } })).output;
  expect(await typesFor({ text: 'Hel', error: 'Dropped' })).toContain('text-delta');
  expect(await typesFor({ error: 'Refused' })).toEqual(['start', 'error']);
});
