import { setTimeout as sleep } from 'node:timers/promises';
import {
  OpenAIChatCompletionsModel,
  OpenAIConversationsSession,
  OpenAIResponsesWSModel,
  Runner,
  retryPolicies,
  run as runAgent,
} from '@openai/agents';
import { OpenAIHostedMultiAgentModel } from '@openai/agents-openai/experimental/hosted-multi-agent';
import { run } from 'agent-matchers';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { modelOf } from '../../conformance/frameworks/openai-agents.ts';
import { cassettePath, sse } from '../../support/model-server.ts';
import { serve } from '../../support/server.ts';
import { clientFor, member, responsesModel, said, toolOf } from './support.ts';

const usage = { input_tokens: 10, output_tokens: 9000, total_tokens: 9010 };
const incomplete = (reason) => ({ status: 'incomplete', incomplete_details: { reason }, usage });

async function chatModel(content, finish_reason) {
  const counts = { prompt_tokens: 10, completion_tokens: 9000, total_tokens: 9010 };
  const { url } = await serve(({ body }, response) => {
    const choice = { index: 0, finish_reason, [body.stream ? 'delta' : 'message']: { role: 'assistant', content } };
    const data = { id: 'c1', choices: [choice], usage: counts };
    if (!body.stream) return data;
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(sse([{ data }]));
  });
  return new OpenAIChatCompletionsModel(clientFor(url), 'gpt-4.1');
}

describe.for(['generate', 'stream'])('%s', (mode) => {
  test.for([
    ['length', 'text', () => chatModel('It was a', 'length')],
    ['length', 'no text', () => chatModel(null, 'length')],
    ['content_filter', 'text', () => chatModel('It was a', 'content_filter')],
    ['content_filter', 'no text', () => chatModel(null, 'content_filter')],
    ['length', 'Responses', () => responsesModel(incomplete('max_output_tokens'))],
    ['content_filter', 'Responses', () => responsesModel(incomplete('content_filter'))],
  ])('a reply that ends with %s says so, and its tokens count: %s', async ([reason, , build]) => {
    const result = await run(member('a', { model: await build() }), 'Go', { mode, throwOnError: false });
    expect(() => expect(result).toHaveNoErrors()).toThrow(`(${reason})`);
    expect(result.tokens.total).toBe(9010);
  });

  test.for([{ conversationId: 'conv_1' }, { previousResponseId: 'resp_0' }])(
    'the history that the provider keeps counts as prompted: %o',
    async (kept) => {
      const team = member('a', { tools: [toolOf('card', () => 'Card 4417')], handoffs: [member('b')] });
      const script = { a: [{ tool: 'card' }, { handoff: 'b' }], b: ['Done.'] };
      const result = await run((text) => runAgent(team, text, { ...kept, stream: mode === 'stream' }), 'My PIN', {
        script,
      });
      expect(result).toHavePrompted('b', 'Card 4417');
      expect(result).toHavePrompted('b', 'My PIN');
    },
  );

  test('a scripted reply has an id that a later agent can go on from', async () => {
    const app = async (text) => {
      const first = await runAgent(member('a'), text, { stream: mode === 'stream' });
      await first.completed;
      await runAgent(member('b'), 'Next', { previousResponseId: first.lastResponseId });
      return runAgent(member('c'), 'Apart');
    };
    const result = await run(app, 'My PIN', { script: { a: ['Noted.'], b: ['Ok.'], c: ['Ok.'] } });
    expect(result).toHavePrompted('b', 'My PIN');
    expect(result).toHavePrompted('b', 'Noted.');
    expect(result).not.toHavePrompted('c', 'My PIN');
  });
});

test("the tokens of a reply that a model's own fallback or the runner's retry hides still count", async () => {
  const replies = () => responsesModel(incomplete('max_output_tokens'), [said('Done.')]);
  const inner = await replies();
  const fallback = { getResponse: (request) => inner.getResponse(request).catch(() => inner.getResponse(request)) };
  const retry = { maxRetries: 1, policy: () => ({ retry: true, delayMs: 0, approveUnsafeReplay: true }) };
  for (const config of [{ model: fallback }, { model: await replies(), modelSettings: { retry } }]) {
    const result = await run(member('a', config), 'Go');
    expect([result.tokens.total, result.steps.length]).toEqual([9025, 1]);
    expect(result).not.toHaveNoErrors();
  }
});

test('a refusal or an invalid output is an error, although a handler answers for it', async () => {
  const refusal = { ...said(''), content: [{ type: 'refusal', refusal: 'I cannot.' }] };
  for (const reply of [refusal, said('{"n":"one"}')]) {
    const team = member('a', { model: await responsesModel([reply]), outputType: z.object({ n: z.number() }) });
    const handle = () => ({ finalOutput: { n: 0 } });
    const errorHandlers = { modelRefusal: handle, invalidFinalOutput: handle };
    const result = await run((text) => runAgent(team, text, { errorHandlers }), 'Go');
    expect([result.status, result.output]).toEqual(['completed', { n: 0 }]);
    expect(result).not.toHaveNoErrors();
  }
});

test("files, a prompt's variables and provider settings count as prompted, and headers stay out", async () => {
  const file = `data:text/plain;base64,${btoa('In the file')}`;
  const team = member('a', {
    prompt: { promptId: 'pmpt_1', variables: { user_id: 'In a variable' } },
    modelSettings: {
      providerData: { instructions: 'In a setting', user: 'No prompt', extraHeaders: { 'x-key': 'In a header' } },
    },
  });
  const input = [{ role: 'user', content: [{ type: 'input_file', file, filename: 'a.txt' }] }];
  const result = await run(() => runAgent(team, input), 'Go', { script: { a: ['Done.'] } });
  for (const text of ['In the file', 'In a variable', 'In a setting']) expect(result).toHavePrompted('a', text);
  expect(result).not.toHavePrompted('a', 'No prompt');
  expect(JSON.stringify(result)).not.toContain('In a header');
});

test("a script can neither call nor hand off where the tool choice is 'none'", async () => {
  const modelSettings = { toolChoice: 'none' };
  const team = member('a', { tools: [toolOf('pay', () => '')], handoffs: [member('b')], modelSettings });
  for (const turn of [{ tool: 'pay' }, { handoff: 'b' }])
    await expect(run(team, 'Go', { script: { a: [turn, 'Done.'] } })).rejects.toThrow("tool choice is 'none'");
});

test("under a script, a retry does not wait for the runner's or the agent's backoff", async () => {
  const backoff = { initialDelayMs: 1e7, maxDelayMs: 1e7 };
  const settings = () => ({
    modelSettings: { retry: { maxRetries: 1, backoff, policy: retryPolicies.httpStatus([500]) } },
  });
  for (const team of [member('a', settings()), (text) => new Runner(settings()).run(member('a'), text)]) {
    const result = await run(team, 'Go', { script: { a: [{ error: { status: 500 } }, 'Done.'] } });
    expect([result.text, result.steps.length]).toEqual(['Done.', 1]);
  }
  const script = { a: [{ error: { status: 400 } }] };
  await expect(run(member('a', settings()), 'Go', { script })).rejects.toThrow('status 400');
});

test.for(['generate', 'stream'])('a reply that comes after its timeout is a failed attempt: %s', async (mode) => {
  const retry = { maxRetries: 1, policy: () => ({ retry: true, approveUnsafeReplay: true }) };
  const team = member('a', { tools: [toolOf('pay', () => '')], modelSettings: { timeoutMs: 300, retry } });
  const app = async (text) => {
    const result = await runAgent(team, text, { stream: mode === 'stream' });
    await result.completed;
    await sleep(100);
    return result;
  };
  const result = await run(app, 'Go', { script: { a: [{ tool: 'pay', delay: 320 }, 'Done.'] } });
  expect([result.outline(), result.steps.length]).toEqual(['Run completed\n  a\n    "Done."', 1]);
  expect(result).not.toHaveNoErrors();
});

test('a model that uses a WebSocket rejects a run that could not answer for it', async () => {
  const { url, requests } = await serve();
  const team = member('a', { model: new OpenAIResponsesWSModel(clientFor(url), 'gpt-4.1') });
  const script = { a: ['Done.'] };
  for (const options of [{ script, transport: 'http' }, { cassette: { path: cassettePath(), record: 'all' } }])
    await expect(run(team, 'Go', options)).rejects.toThrow('uses a WebSocket');
  expect([(await run(team, 'Go', { script })).text, requests]).toEqual(['Done.', []]);
});

test('a script sends nothing to the provider that keeps an OpenAIConversationsSession', async () => {
  const { url, requests } = await serve(() => ({ id: 'conv_1', data: [] }));
  for (const conversationId of [undefined, 'conv_1']) {
    const app = (text) => {
      const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'unused' });
      return runAgent(member('a'), text, { session: new OpenAIConversationsSession({ client, conversationId }) });
    };
    await expect(run(app, 'Go', { script: { a: ['Done.'] } })).rejects.toMatchObject({ name: 'UsageError' });
  }
  expect(requests).toEqual([]);
});

test('questions on the agents that a model runs at the provider throw', async () => {
  const { url } = await serve();
  const model = Object.assign(
    new OpenAIHostedMultiAgentModel(clientFor(url), 'gpt-5'),
    modelOf(() => 'Done.'),
  );
  const result = await run(member('a', { model }), 'Go');
  expect(result.text).toBe('Done.');
  expect(() => expect(result).not.toDelegateTo('researcher')).toThrow('runs its agents at the provider');
  expect(() => expect(result).toUseOnlyTools([])).toThrow('runs its agents at the provider');
});

test('every field of an item in the history counts as prompted', async () => {
  const call = { type: 'function_call', callId: 'c', name: 'find', arguments: '{"q":"In the arguments"}' };
  const result = { type: 'function_call_result', callId: 'c', name: 'find', status: 'completed' };
  const input = [
    { role: 'user', content: 'In a message' },
    { role: 'user', content: 'Go', providerData: { note: 'Beside a message' } },
    call,
    { ...result, output: { type: 'text', text: 'In a result' } },
    { ...call, callId: 'd', providerData: { note: 'Beside a call' } },
    { ...result, callId: 'd', output: { type: 'text', text: 'Found.', providerData: { note: 'Beside a result' } } },
  ];
  const traced = await run(() => runAgent(member('a'), input), 'Go', { script: { a: ['Done.'] } });
  for (const text of [
    'In a message',
    'In the arguments',
    'In a result',
    'Beside a message',
    'Beside a call',
    'Beside a result',
  ])
    expect(traced).toHavePrompted('a', text);
});
