import { setTimeout as sleep } from 'node:timers/promises';
import { createDeepAgentsAdapter, DeepAgentsAdapter, RunError } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { serializer } from '../../matchers/serializer.ts';
import { errorOf, passes, shown } from '../support/messages.ts';
import { contentRun } from '../support/runs.ts';
import { contentScript, contentTeam, member } from '../support/teams.ts';

const prompt = 'Write about otters';
/** Runs the agent that the prompt names. */
const system = {
  async invoke({ task }, { callbacks }) {
    callbacks.onAgentStart(task, 'Go');
    await sleep(5);
    callbacks.onToolUse(task, 'search', {});
    callbacks.onAgentEnd(task, 'Done.');
    return { result: 'Done.', tokenUsage: { prompt: 2, completion: 1, total: 3 }, executionTimeMs: 42 };
  },
};
const collect = async (stream) => {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
};

test('generate gives the result that ArtemisKit expects', async () => {
  expect(await createDeepAgentsAdapter(system, { name: 'team' }).generate({ prompt: 'clerk', temperature: 0 })).toEqual(
    {
      id: expect.any(String),
      model: 'team',
      text: 'Done.',
      tokens: { prompt: 2, completion: 1, total: 3 },
      latencyMs: expect.any(Number),
      finishReason: 'stop',
      raw: {
        response: expect.objectContaining({ result: 'Done.' }),
        metadata: {
          name: 'team',
          agentsInvolved: ['clerk'],
          totalAgentCalls: 1,
          totalMessages: 0,
          totalToolCalls: 1,
          toolsUsed: ['search'],
          traces: [
            {
              agent: 'clerk',
              action: 'answered',
              input: 'Go',
              output: 'Done.',
              toolsUsed: ['search'],
              timestamp: expect.any(Number),
              durationMs: expect.any(Number),
            },
          ],
          messages: [],
          executionTimeMs: 42,
        },
      },
    },
  );
});

test('a result and its metadata are judged and snapshot like the run', async () => {
  const result = await createDeepAgentsAdapter(contentTeam(), { script: contentScript }).generate({ prompt });
  const run = await contentRun();
  for (const value of [result, result.raw.metadata, run.metadata]) {
    passes(value, (it) => it.toHandoffTo('writer'));
    expect(serializer.test(value) && serializer.serialize(value, {}, '')).toBe(run.outline());
  }
});

test('two calls at once each have only their own agents', async () => {
  const adapter = createDeepAgentsAdapter(system);
  const results = await Promise.all(['a', 'b'].map((name) => adapter.generate({ prompt: name })));
  expect(results.map(({ raw }) => raw.metadata.agentsInvolved)).toEqual([['a'], ['b']]);
});

test('executionTimeout rejects without waiting for the system, and names who was running', async () => {
  const invoke = (_input, { callbacks }) => new Promise(() => callbacks.onAgentStart('analyst'));
  const error = await errorOf(
    createDeepAgentsAdapter({ invoke }, { executionTimeout: 5, timeout: 60_000 }).generate({ prompt }),
  );
  expect(error).toBeInstanceOf(RunError);
  expect(shown(error.message)).toMatchInlineSnapshot(`
    The run timed out after 5 ms while analyst was running.

    Run timed out
      > analyst
          unfinished
  `);
});

test('without traces and messages, counts and verdicts stay right', async () => {
  const options = { script: contentScript, captureTraces: false, captureMessages: false };
  const { metadata } = (await createDeepAgentsAdapter(contentTeam(), options).generate({ prompt })).raw;
  expect(metadata).toStrictEqual({
    agentsInvolved: ['coordinator', 'researcher', 'writer'],
    totalAgentCalls: 3,
    totalMessages: 2,
    totalToolCalls: 1,
    toolsUsed: ['search'],
    executionTimeMs: expect.any(Number),
  });
  expect(metadata).toHaveSentMessage({ to: 'writer' });
});

test("a system's own traces are passed on", async () => {
  const traces = [{ agent: 'a', action: 'research', output: 'Notes' }];
  expect((await createDeepAgentsAdapter({ run: () => ({ traces }) }).generate({ prompt })).raw.metadata.traces).toEqual(
    traces,
  );
});

test('the step limit is the finish reason `length`', async () => {
  const solo = member('solo', { handoffs: [() => solo] });
  expect(
    (await createDeepAgentsAdapter(solo, { script: { solo: () => ({ handoff: 'solo' }) } }).generate({ prompt }))
      .finishReason,
  ).toBe('length');
});

test("it takes ArtemisKit's config, as a registry's factory gets it", async () => {
  const config = {
    provider: 'deepagents',
    apiKey: undefined,
    defaultModel: 'gpt-5',
    model: 'gpt-5',
    maxRetries: 2,
    organization: 'x',
    timeout: 9000,
  };
  for (const adapter of [new DeepAgentsAdapter(config, system), createDeepAgentsAdapter(system, config)]) {
    expect(adapter.provider).toBe('deepagents');
    expect((await adapter.generate({ prompt: [{ role: 'user', content: 'clerk' }] })).model).toBe('deepagents:system');
    expect(await adapter.capabilities()).toEqual({
      streaming: false,
      functionCalling: true,
      toolUse: true,
      maxContext: 128_000,
    });
    await expect(adapter.close()).resolves.toBeUndefined();
  }
});

test('bad input is refused when the adapter is made', () => {
  expect(() => createDeepAgentsAdapter({})).toThrow('must have an invoke(), run(), or execute() method');
  expect(() => createDeepAgentsAdapter(system, { retries: 1 })).toThrow('unknown option `retries`');
  expect(() => new DeepAgentsAdapter({ provider: 'deepagents', captureTrace: false }, system)).toThrow(
    'Did you mean `captureTraces`?',
  );
  expect(() => createDeepAgentsAdapter(system, { executionTimeout: -1 })).toThrow('but it is -1');
  expect(() => createDeepAgentsAdapter(system, { script: { a: 'Hi' } })).toThrow('script.a must be a list');
});

describe('transformers', () => {
  const echo = { invoke: (input) => ({ result: JSON.stringify(input), extra: 1 }) };

  test('are functions or names, and matchers see their text', async () => {
    const transformers = { shout: (text, response) => `${JSON.parse(text).task.toUpperCase()} ${response.extra}` };
    const adapter = createDeepAgentsAdapter(echo, {
      inputTransformer: (text) => `${text}!`,
      outputTransformer: 'shout',
      transformers,
    });
    const result = await adapter.generate({ prompt: 'go' });
    expect(result.text).toBe('GO! 1');
    expect(result).toHaveOutput('GO!');
    expect(await collect(adapter.stream({ prompt: 'go' }))).toEqual(['GO! 1']);
  });

  test("may give a plain system's whole input, but only a prompt to an agent", async () => {
    const options = { inputTransformer: (question) => ({ question }) };
    expect((await createDeepAgentsAdapter(echo, options).generate({ prompt: 'go' })).text).toBe('{"question":"go"}');
    await expect(createDeepAgentsAdapter(contentTeam(), options).generate({ prompt })).rejects.toThrow(
      'after `inputTransformer`',
    );
  });

  test.each(['(text) => text', 'constructor'])('%s is never evaluated', (inputTransformer) => {
    expect(() => createDeepAgentsAdapter(echo, { inputTransformer })).toThrow('is not a name in `transformers`');
  });
});

describe('stream', () => {
  test('yields tokens as they come', async () => {
    let release;
    const adapter = createDeepAgentsAdapter({
      invoke: () => 'Unused',
      async *stream() {
        const read = new Promise((resolve) => {
          release = resolve;
        });
        yield { type: 'token', content: 'Hel' };
        await read;
        yield { type: 'token', content: 'lo' };
      },
    });
    const onChunk = vi.fn();
    const stream = adapter.stream({ prompt }, onChunk);
    for await (const _chunk of stream) release();
    expect([onChunk.mock.calls, (await stream.result).text, (await adapter.capabilities()).streaming]).toEqual([
      [['Hel'], ['lo']],
      'Hello',
      true,
    ]);
  });

  test('yields one chunk where the system cannot stream', async () => {
    expect(await collect(createDeepAgentsAdapter(system).stream({ prompt: 'clerk' }))).toEqual(['Done.']);
  });

  test("streams a framework's team, and its result settles unread", async () => {
    const adapter = createDeepAgentsAdapter(contentTeam(), { script: contentScript });
    expect(await collect(adapter.stream({ prompt }))).toEqual(['Otters hold hands.']);
    expect(await adapter.stream({ prompt }).result).toHandoffTo('writer');
  });

  test('throws a failure to its reader', async () => {
    await expect(
      collect(createDeepAgentsAdapter(() => Promise.reject(new Error('Down'))).stream({ prompt })),
    ).rejects.toThrow('Down');
  });

  test('aborts the run when its reader leaves', async () => {
    const stream = createDeepAgentsAdapter({
      async *stream() {
        yield { type: 'token', content: 'Hel' };
        await new Promise(() => {});
      },
    }).stream({ prompt });
    for await (const _chunk of stream) break;
    expect((await errorOf(stream.result)).run.status).toBe('aborted');
  });
});
