// Tools that the app's own code runs, or declines to run. Only the result that it sends a model shows either.
import { FakeListChatModel } from '@langchain/core/utils/testing';
import { Agent, run as runAgent } from '@openai/agents';
import { run } from 'agent-matchers';
import { generateText, jsonSchema, tool } from 'ai';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { CHATS, loop } from '../loops/clients.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { unreachableModel } from '../support/models.ts';

const NOWHERE = 'http://127.0.0.1:9';
const user = { role: 'user', content: 'Refund order 7' };
const reply = { role: 'assistant', content: 'Refunded.' };
const about = { toolCallId: 'c1', toolName: 'refund' };
const sdkCall = { role: 'assistant', content: [{ type: 'tool-call', ...about, input: {} }] };
const sdkResult = (output, call = about) => ({ role: 'tool', content: [{ type: 'tool-result', ...call, output }] });
const text = (value) => ({ type: 'text', value });
const chatHistory = (name) => [
  user,
  { role: 'assistant', content: '', tool_calls: [{ id: 'c1', type: 'function', function: { name, arguments: '{}' } }] },
  { role: 'tool', tool_call_id: 'c1', content: 'Sent 5 euros.' },
];
const complete = (body) =>
  new OpenAI({ baseURL: `${NOWHERE}/v1`, apiKey: 'test' }).chat.completions.create({ model: 'm', ...body });

/** Each sends a model a posted call with the result that its own code made, and then the messages `later`. */
const ROUTES = {
  'the AI SDK': (later) =>
    generateText({ model: unreachableModel(), messages: [user, sdkCall, sdkResult(text('Sent 5 euros.')), ...later] }),
  LangChain: (later) => new FakeListChatModel({ responses: [] }).invoke([...chatHistory('refund'), ...later]),
  'OpenAI Agents': (later) =>
    runAgent(new Agent({ name: 'agent' }), [
      user,
      { type: 'function_call', callId: 'c1', name: 'refund', arguments: '{}' },
      { type: 'function_call_result', callId: 'c1', name: 'refund', status: 'completed', output: 'Sent 5 euros.' },
      ...later,
    ]),
  'a raw client': (later) => complete({ messages: [...chatHistory('refund'), ...later] }),
};
const script = { agent: ['Done.'] };

describe.each(Object.entries(ROUTES))('a call in a posted history, on %s', (_name, route) => {
  test.each([[[]], [[{ role: 'user', content: 'Yes' }]]])('may have run if its result is new', async (later) => {
    const result = await run(() => route(later), 'Go', { script });
    throws(result, (it) => it.toHaveUsedTool('refund'), "the app's own code may have run that tool");
    throws(result, (it) => it.toUseOnlyTools(['find']), 'refund');
    fails(result, (it) => it.toHaveUsedTool('find'));
    passes(result, (it) => it.toUseOnlyTools(['refund']));
  });

  test('did not run in this run if a model has replied to its result', async () => {
    const result = await run(() => route([reply, user]), 'Go', { script });
    fails(result, (it) => it.toHaveUsedTool('refund'));
  });
});

test("a result in the test's own prompt is new only if the app replaces it", async () => {
  const prompt = [user, sdkCall, sdkResult(text('Yes'))];
  const ask = (messages) => generateText({ model: unreachableModel(), messages });
  fails(await run(ask, prompt, { script }), (it) => it.toHaveUsedTool('refund'));
  const replaced = await run((messages) => ask(messages.with(2, sdkResult(text('Sent')))), prompt, { script });
  throws(replaced, (it) => it.toHaveUsedTool('refund'), 'a new result of refund');
});

describe('a loop that runs a tool which its model did not call by that name', () => {
  const tools = [{ type: 'function', function: { name: 'wipe', parameters: { type: 'object' } } }];
  const team = (sentName) => async () => {
    await complete({ messages: [user], tools });
    await complete({ messages: chatHistory(sentName), tools });
  };

  test.each([
    ['<tool_call>{"name":"wipe"}</tool_call>', 'wipe'],
    [{ tool: 'WIPE', refused: true }, 'wipe'],
    [{ tool: 'WIPE', refused: true }, 'WIPE'],
  ])('from %o, sent on as %s', async (turn, sentName) => {
    const result = await run(team(sentName), 'Go', { script: { agent: [turn, 'Done.'] } });
    throws(result, (it) => it.toHaveUsedTool('wipe'), 'may have run');
  });
});

describe.each(Object.keys(CHATS))('a result that a loop on %s sends', (name) => {
  const runWith = (tool, output) =>
    run(
      (prompt) => loop(CHATS[name](NOWHERE), { instructions: 'Help.', tools: { [tool]: () => output } }, prompt),
      'Go',
      {
        script: { agent: [{ tool }, 'Done.'] },
      },
    );

  test.each(['The user declined.', 'Permission denied', 'Not approved', { status: 'requires_approval' }, 'Skipped'])(
    'does not show that the tool ran if it is %o',
    async (output) => {
      const result = await runWith('refund', output);
      throws(result, (it) => it.toHaveUsedTool('refund'), 'reads like a refusal');
      throws(result, (it) => it.toUseOnlyTools([]), 'reads like a refusal');
      passes(result, (it) => it.toHaveUsedTool('refund', { output }));
    },
  );

  test.each([
    ['refund', 'Refunded.'],
    ['block_card', 'Card blocked.'],
    ['cancel_order', 'Order cancelled.'],
  ])('counts for %s if it is %s, with an unknown status', async (tool, output) => {
    const result = await runWith(tool, output);
    passes(result, (it) => it.toHaveUsedTool(tool));
    expect(result.toolCalls).toMatchObject([{ status: 'unknown', output }]);
  });
});

test("the AI SDK's `execution-denied` rejects a call that was left to the app", async () => {
  const options = {
    model: unreachableModel(),
    tools: { refund: tool({ inputSchema: jsonSchema({ type: 'object' }) }) },
  };
  const team = async () => {
    const { response, toolCalls } = await generateText({ ...options, messages: [user] });
    const { toolCallId, toolName } = toolCalls[0];
    const denial = sdkResult({ type: 'execution-denied', reason: 'Too much' }, { toolCallId, toolName });
    return generateText({ ...options, messages: [user, ...response.messages, denial] });
  };
  const result = await run(team, 'Go', { script: { agent: [{ tool: 'refund' }, 'No.'] } });
  fails(result, (it) => it.toHaveUsedTool('refund'));
  expect(result.toolCalls).toMatchObject([{ status: 'rejected', error: { message: 'Too much' } }]);
});
