import { createOpenAI } from '@ai-sdk/openai';
import { generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { APICallError, generateText, tool } from 'ai';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { fails, rejection } from '../../support/messages.ts';
import {
  contentScript,
  contentTeam,
  looseTool,
  member,
  ownModel,
  searchTool,
  supplyFromAsync,
  unreachableModel,
} from '../../support/teams.ts';

afterEach(() => vi.restoreAllMocks());

test.each(['generate', 'stream'])('100 runs of one team at once never see each other, in mode %s', async (mode) => {
  const team = contentTeam();
  const results = await Promise.all(
    Array.from({ length: 100 }, (_, index) =>
      run(team, `Topic ${index}`, {
        mode,
        tools: index % 2 ? { search: () => `stub ${index}` } : {},
        script: {
          ...contentScript,
          researcher: [{ tool: 'search', input: { q: `${index}` }, delay: index % 7 }, { handoff: 'writer' }],
          writer: ({ input }) => input,
        },
      }),
    ),
  );
  expect(results.map(({ text, toolCalls }) => [text, toolCalls.map(({ output }) => output)])).toEqual(
    results.map((_, index) => [`Topic ${index}`, [index % 2 ? `stub ${index}` : [`About ${index}.`]]]),
  );
});

test('between runs, the team behaves as before', async () => {
  vi.spyOn(console, 'log').mockImplementation(() => {});
  const execute = vi.fn(() => 'real');
  const team = member('solo', { model: ownModel({ tool: 'search' }, 'Own.'), tools: { search: looseTool(execute) } });
  const script = { solo: [{ tool: 'search' }, { text: 'Scripted.', delay: 20 }] };
  await run(team, 'Go', { script, tools: { search: () => 'stub' } });
  expect(team.handoff.tools.search.execute).not.toHaveBeenCalled();

  const outside = await generate(team, 'Go', {});
  const inside = await run(team, 'Go', { script, tools: { search: () => 'stub' } });
  expect([inside.text, inside.steps.length, outside.text, outside.steps[0].toolResults[0].output]).toEqual([
    'Scripted.',
    2,
    'Own.',
    'real',
  ]);
});

test("the app's own telemetry integration still hears everything", async () => {
  const onStepFinish = vi.fn();
  globalThis.AI_SDK_TELEMETRY_INTEGRATIONS = [{ onStepStart: async () => {}, onStepFinish }];
  const result = await run(contentTeam(), 'Go', { script: contentScript });
  expect([result.steps.length, onStepFinish.mock.calls.length]).toEqual([4, 4]);
  globalThis.AI_SDK_TELEMETRY_INTEGRATIONS = undefined;
});

describe('a script never reaches a model', () => {
  test('through a bare generateText in a tool', async () => {
    const model = unreachableModel();
    const team = member('solo', { tools: { sum: looseTool(() => generateText({ model, prompt: 'Sum up' })) } });
    const result = await run(team, 'Go', { script: { solo: [{ tool: 'sum' }, 'Done.'], agent: ['In short.'] } });
    expect(result).toDelegateTo('agent', { from: 'solo', output: 'In short.' });
    expect(model.doGenerateCalls).toEqual([]);
  });

  test("through a direct call of an agent's model", async () => {
    const model = unreachableModel();
    const team = member('solo', { model, tools: { sum: looseTool(() => model.doGenerate({ prompt: [] })) } });
    expect((await rejection(run(team, 'Go', { script: { solo: [{ tool: 'sum' }, 'Done.'] } }))).text).toContain(
      'outside any agent',
    );
    expect(model.doGenerateCalls).toEqual([]);
  });

  test('through a repair, by a model that the agent no longer has', async () => {
    const model = unreachableModel();
    const team = member('solo', { model, tools: { search: searchTool() } });
    team.model = unreachableModel();
    await run(team, 'Go', { script: { solo: [{ tool: 'search', refused: true }, 'Done.'] } });
    expect(model.doGenerateCalls).toEqual([]);
  });

  test('that is frozen', async () => {
    const model = Object.freeze(unreachableModel());
    expect((await rejection(run(member('solo', { model }), 'Go', { script: { solo: ['Hi'] } }))).text).toContain(
      'The model of solo is frozen',
    );
  });

  test('of specification v2', async () => {
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const model = Object.assign(unreachableModel(), { specificationVersion: 'v2' });
    const result = await run(member('solo', { model }), 'Go', {
      script: { solo: [{ text: 'Hi', usage: { prompt: 2, completion: 1 } }] },
    });
    expect([result.text, result.tokens.total]).toEqual(['Hi', 3]);
  });
});

test('an agent of another copy of the framework, called by a function, is refused rather than misread', async () => {
  const other = await import(`${import.meta.resolve('@deepagents/agent')}?copy`);
  const stranger = other.agent({ name: 'stranger', prompt: '', model: ownModel('Hi') });
  expect((await rejection(run((prompt) => other.generate(stranger, prompt, {}), 'Go'))).text).toContain(
    'another copy of @deepagents/agent',
  );
  expect(await run(stranger, 'Go')).toBeAnsweredBy('stranger');
});

test('a version without the hook that we need is refused', async () => {
  expect(await rejection(run({ handoffToolName: 'transfer_to_x', toHandoffs: () => [] }, 'Go'))).toMatchInlineSnapshot(
    `
    UsageError: Cannot trace @deepagents/agent 0.29.1. It has no "handoff", which holds an agent's name and tools.
    agent-matchers is tested with @deepagents/agent 0.29. Install such a version, or a newer agent-matchers.
  `,
  );
});

test('a retried model call is one step, and an error', async () => {
  const error = new APICallError({
    message: 'Slow down',
    url: '',
    requestBodyValues: {},
    statusCode: 429,
    responseHeaders: { 'retry-after-ms': '1' },
  });
  const result = await run(member('solo', { model: ownModel(error, 'Done.') }), 'Go');
  expect([result.status, result.steps.length, result.tokens.total]).toEqual(['completed', 1, 15]);
  expect(fails(result, (it) => it.toHaveNoErrors()).text).toContain(
    'solo\'s model failed with "Slow down", and was retried.',
  );
});

describe('tools', () => {
  const play = (tools, options = {}) =>
    run(member('solo', { tools }), 'Go', { script: { solo: [{ tool: 'work' }, 'Done.'] }, ...options });

  test('calls that share an id stay apart', async () => {
    const model = ownModel(
      [
        { tool: 'search', input: { q: 'a' }, id: 'x' },
        { tool: 'search', input: { q: 'b' }, id: 'x' },
      ],
      'Done.',
    );
    const result = await run(member('solo', { model, tools: { search: searchTool() } }), 'Go');
    expect(result.toolCalls.map(({ input, output }) => [input.q, ...output])).toEqual([
      ['a', 'About a.'],
      ['b', 'About b.'],
    ]);
  });

  test("a generator's output is its last value", async () => {
    const work = looseTool(async function* () {
      yield 'half';
      yield 'whole';
    });
    expect(await play({ work })).toHaveUsedTool('work', { output: 'whole' });
  });

  test('a frozen tool is stubbed', async () => {
    expect(
      await play({ work: Object.freeze(looseTool(() => 'real')) }, { tools: { work: () => 'stub' } }),
    ).toHaveUsedTool('work', { output: 'stub' });
  });

  test('a tool without a body waits for the app, unless it is stubbed', async () => {
    const work = tool({ inputSchema: z.object({}) });
    expect(await play({ work }, { tools: { work: () => 'stub' } })).toHaveUsedTool('work', { output: 'stub' });
    expect((await play({ work })).status).toBe('interrupted');
    expect(work.execute).toBeUndefined();
  });

  describe('that runs at the provider', () => {
    const work = createOpenAI({ baseURL: 'http://127.0.0.1:9' }).tools.webSearch({});

    test.each(['generate', 'stream'])('takes its result from a stub, within one step, in mode %s', async (mode) => {
      const result = await play({ work }, { mode, tools: { work: () => ({ sources: [] }) } });
      expect(result.outline()).toBe('Run completed\n  solo\n    work({}) = { sources: [] }\n    "Done."');
      expect(result.steps).toHaveLength(1);
    });

    test('needs that stub under a script, and cannot have one without', async () => {
      expect(await rejection(play({ work }))).toMatchInlineSnapshot(`
        UsageError: solo's tool work runs at the provider, which a script never reaches. Give it a result: tools: { work: () => ... }.

        Run stopped after 1 step
          > solo
              unfinished
      `);
      expect((await rejection(play({ work }, { script: undefined, tools: { work: () => 1 } }))).text).toContain(
        'cannot replace a tool that runs at the provider',
      );
    });
  });
});

describe('the console', () => {
  function noisyRun(options) {
    const lines = [];
    for (const method of ['log', 'error', 'warn', 'dir'])
      vi.spyOn(console, method).mockImplementation((first) => lines.push(`${method} ${first}`));
    const note = looseTool(() => console.log('Debug: from the app'));
    const analyst = member('analyst', { tools: { note }, logging: true });
    const team = member('root', { logging: true, handoffs: [member('manager', { tools: analyst.toTool() })] });
    const script = {
      root: [{ handoff: 'manager' }],
      manager: [{ delegate: 'analyst', input: 'Go' }, { error: 'Down' }],
      analyst: [{ tool: 'note' }, { error: 'Lost' }],
    };
    return run(team, 'Go', { script, throwOnError: false, ...options }).then(() => lines);
  }

  test.each(['generate', 'stream'])("shows the app's lines and not the framework's, in mode %s", async (mode) => {
    expect(await noisyRun({ mode })).toEqual(['log Debug: from the app']);
  });

  test('shows both with `verbose`', async () => {
    const lines = (await noisyRun({ verbose: true })).join('\n');
    for (const text of ['ToolCalled', 'NotFound', 'error Error: Lost', 'from the app']) expect(lines).toContain(text);
  });

  test('is put back afterwards', async () => {
    const { log } = console;
    await run(contentTeam(), 'Go', { script: contentScript });
    await vi.waitFor(() => expect(console.log).toBe(log));
  });
});

describe('streams', () => {
  afterEach(() => vi.useRealTimers());

  test.each(['generate', 'stream', 'swarm'])(
    'a scripted run in mode %s sets no timer, so it ends under fake ones',
    async (mode) => {
      const restore = supplyFromAsync();
      vi.useFakeTimers();
      const text = ' word  after\nword '.repeat(50);
      const result = await run(member('solo'), 'Go', {
        script: { solo: [{ text, delay: 1 }] },
        mode,
        timeout: 5000,
      }).finally(restore);
      expect(result.text).toBe(text);
    },
  );

  test('swarm names its cause where Array.fromAsync is missing', async () => {
    const { fromAsync } = Array;
    delete Array.fromAsync;
    const message = await rejection(run(member('solo'), 'Go', { mode: 'swarm' }));
    if (fromAsync) Array.fromAsync = fromAsync;
    expect(message).toMatchInlineSnapshot(
      `UsageError: @deepagents/agent's swarm() calls Array.fromAsync, which Node.js has from version 22. Upgrade, or load a polyfill.`,
    );
  });
});
