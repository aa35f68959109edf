// What became of a call whose only trace is the result that the app sent.
import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { run, toScript, traceTool } from 'agent-matchers';
import { generateText } from 'ai';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { fails, passes, throws } from '../support/messages.ts';
import { unreachableModel } from '../support/models.ts';
import { CHATS, loop } from './clients.ts';

const looping =
  (tools, format = 'Chat Completions') =>
  (prompt) =>
    loop(CHATS[format]('http://127.0.0.1:9'), { instructions: 'Help.', tools }, prompt);
const call = { tool: 'bash', input: { q: 'ls' } };
const script = { agent: [call, 'Done.'] };
const MEANINGS = { Abgelehnt: 'rejected', Fehler: 'error', Fertig: 'ok' };
const outcome = ({ output }) => MEANINGS[output];
const used = (it) => it.toHaveUsedTool('bash');
const noErrors = (it) => it.toHaveNoErrors();

const clientTool = (result) => async (prompt) => {
  const options = { model: unreachableModel(), tools: { bash: { inputSchema: z.object({ q: z.string() }) } } };
  const { response, toolCalls } = await generateText({ ...options, prompt });
  const content = [{ ...toolCalls[0], type: 'tool-result', output: { type: 'text', value: result } }];
  const messages = [{ role: 'user', content: prompt }, ...response.messages, { role: 'tool', content }];
  return generateText({ ...options, messages });
};
const answeringNode = (content) => {
  const model = new ChatOpenAI({ apiKey: 'x' }).bindTools([{ name: 'bash', schema: z.object({ q: z.string() }) }]);
  const calls = ({ messages }) => (AIMessage.isInstance(messages.at(-1)) ? messages.at(-1).tool_calls : []);
  return new StateGraph(MessagesAnnotation)
    .addNode('agent', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addNode('answer', (state) => ({ messages: [new ToolMessage({ content, tool_call_id: calls(state)[0].id })] }))
    .addEdge('__start__', 'agent')
    .addConditionalEdges('agent', (state) => (calls(state).length > 0 ? 'answer' : '__end__'))
    .addEdge('answer', 'agent')
    .compile();
};

describe.each([
  ...['Chat Completions', 'Responses', 'Gemini'].map((format) => [
    format,
    (result) => looping({ bash: () => result }, format),
  ]),
  ['an AI SDK tool without execute', clientTool],
  ["a graph's node", answeringNode],
])('outcome, on %s', (_name, teamThatSends) => {
  const sending = (result) => run(teamThatSends(result), 'Go', { script, outcome });

  test('ok', async () => {
    const result = await sending('Fertig');
    expect(result).toHaveUsedTool('bash', { status: 'ok', output: 'Fertig' });
    passes(result, noErrors);
  });

  test('error', async () => {
    const result = await sending('Fehler');
    expect(result).toHaveUsedTool('bash', { status: 'error' });
    expect(fails(result, noErrors).text).toContain('Fehler');
  });

  test('rejected', async () => {
    const result = await sending('Abgelehnt');
    fails(result, used);
    expect(result.toolCalls).toMatchObject([{ status: 'rejected', error: { message: 'Abgelehnt' } }]);
    throws(result, (it) => it.toHaveRequestedApproval('bash'), 'may have asked a human');
    expect(toScript(result)).toEqual(script);
  });

  test('undefined', async () => {
    expect((await sending('Hm')).toolCalls).toMatchObject([{ status: 'unknown' }]);
  });
});

test('outcome gets the name, the input and the parsed output', async () => {
  const spy = vi.fn();
  await run(looping({ bash: () => ({ code: 1 }) }), 'Go', { script, outcome: spy });
  expect(spy.mock.calls).toEqual([[{ name: 'bash', input: { q: 'ls' }, output: { code: 1 } }]]);
});

test("a mark or a traced tool's throw comes before outcome", async () => {
  const fail = () => Promise.reject(new Error('Boom'));
  const spy = vi.fn(() => 'ok');
  const marked = await run(looping({ bash: fail }, 'Anthropic'), 'Go', { script, outcome: spy });
  const traced = await run(looping({ bash: traceTool('bash', fail) }), 'Go', { script, outcome: spy });
  for (const result of [marked, traced]) expect(result).toHaveUsedTool('bash', { status: 'error' });
  expect(spy).not.toHaveBeenCalled();
});

test.each([
  ['ok', 'error'],
  ['rejected', 'rejected'],
])('of an error that reads like a refusal, the outcome %s says whether the tool ran', async (said, status) => {
  const team = looping({ bash: () => Promise.reject(new Error('Permission denied')) }, 'Anthropic');
  expect(await run(team, 'Go', { script, outcome: () => said })).toHaveUsedTool('bash', { status });
});

test.each([
  ['fine', '`outcome`'],
  [() => 'failed', 'For a result of bash it returned "failed"'],
  [async () => 'ok', 'without a promise'],
  [({ output }) => output.code.toFixed(), '`outcome` threw for a result of bash'],
])('the outcome %s is refused', async (given, reason) => {
  const running = run(looping({ bash: () => 'Fertig' }), 'Go', { script, outcome: given, throwOnError: false });
  await expect(running).rejects.toThrow(reason);
});

describe.each([
  ['a tool', 'bash'],
  ['a dispatcher', () => 'bash'],
])('where traceTool marks %s that the app declines in words of its own', (_kind, name) => {
  const declining = () => {
    traceTool(name, () => 'Fertig');
    return looping({ bash: () => 'Abgelehnt' });
  };

  test('its use is unknown', async () => {
    throws(await run(declining(), 'Go', { script }), used, "traceTool's function did not run");
  });

  test.each([
    ['tools', { script, tools: { bash: () => 'Stubbed' } }],
    ['returns', { script: { agent: [{ ...call, returns: 'Stubbed' }, 'Done.'] } }],
  ])('a stub by %s stops the run, unless outcome knows those words', async (_by, options) => {
    await expect(run(declining(), 'Go', options)).rejects.toThrow('so the real tool may have run');
    fails(await run(declining(), 'Go', { ...options, outcome }), used);
  });
});

test('a delegation stays one beside outcome', async () => {
  const ask = (instructions, tools, prompt) =>
    loop(CHATS['Chat Completions']('http://127.0.0.1:9'), { instructions, tools }, prompt);
  const team = (prompt) => ask('You lead.', { bash: ({ q }) => ask('You count.', {}, q) }, prompt);
  const options = {
    agents: { lead: 'You lead.', sub: 'You count.' },
    script: { lead: script.agent, sub: ['Twelve.'] },
  };
  expect(await run(team, 'Go', { ...options, outcome: () => 'ok' })).toDelegateTo('sub', { from: 'lead' });
});

describe('with a stub for a traced tool', () => {
  const guarded = () => {
    const bash = traceTool('bash', () => Promise.reject(new Error('The real shell ran')));
    return looping({ bash: (input) => (input.q === 'rm' ? 'Abgelehnt' : bash(input)) });
  };
  const removing = { ...call, input: { q: 'rm' } };

  test.each([
    [
      [removing, call],
      ['rejected', 'ok'],
    ],
    [
      [call, removing],
      ['ok', 'rejected'],
    ],
  ])('a declined call may stand anywhere in its turn, also in toScript', async (turn, statuses) => {
    const result = await run(guarded(), 'Go', {
      script: { agent: [turn, 'Done.'] },
      tools: { bash: () => 'Fertig' },
      outcome,
    });
    expect(result.toolCalls.map(({ status }) => status)).toEqual(statuses);
    const again = await run(guarded(), 'Go', {
      script: toScript(result, { results: true }),
      realTools: false,
      outcome,
    });
    expect(again.outline()).toBe(result.outline());
  });

  test.each(['Fehler', 'Abgelehnt'])('outcome reads what it returns: %s', async (returns) => {
    const given = { agent: [{ ...call, returns }, 'Done.'] };
    const result = await run(guarded(), 'Go', { script: given, outcome });
    expect(result.toolCalls).toMatchObject([{ status: MEANINGS[returns] }]);
    expect(toScript(result, { results: true })).toEqual(given);
  });
});

test("outcome reads a traced tool's result that the loop never sent", async () => {
  const bash = traceTool('bash', () => 'Fehler');
  const team = (prompt) => {
    const chat = CHATS['Chat Completions']('http://127.0.0.1:9');
    chat.say(prompt);
    return chat.ask('Help.', ['bash']).then(({ calls }) => bash(calls[0].input));
  };
  fails(await run(team, 'Go', { script: { agent: [call] }, outcome }), noErrors);
});

test.each([
  ['input that its schema refuses', { ...call, input: { q: 1 }, refused: true }, () => 'Invalid.', 'schema refuses'],
  [
    'a long refusal',
    call,
    () => Promise.reject(new Error(`Use of bash was denied. ${'Try another way. '.repeat(30)}`)),
    'like a refusal',
  ],
])('after %s, it is unknown whether the tool ran', async (_what, turn, bash, reason) => {
  throws(await run(looping({ bash }, 'Anthropic'), 'Go', { script: { agent: [turn, 'Done.'] } }), used, reason);
});
