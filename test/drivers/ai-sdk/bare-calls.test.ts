import { generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import * as ai7 from 'ai7';
import { describe, expect, test, vi } from 'vitest';
import { errorOf, rejection } from '../../support/messages.ts';
import { ownModel, unreachableModel } from '../../support/models.ts';
import { member } from '../../support/teams.ts';
import { toolOf, versions } from './versions.ts';

describe.each([
  ['generateText', ai7.generateText],
  ['streamText', ai7.streamText],
])('%s on ai 7', (_name, ask) => {
  test.each([
    { telemetry: { isEnabled: false } },
    { experimental_telemetry: { isEnabled: false } },
    { telemetry: { integrations: {} } },
    { telemetry: { integrations: [] }, experimental_toolCallers: {} },
    { telemetry: { recordInputs: false } },
    { telemetry: { recordOutputs: false } },
  ])('is traced, stubbed and scripted with %o', async (settings) => {
    const execute = vi.fn();
    const options = { model: unreachableModel(), tools: { refund: toolOf(execute) }, prompt: 'Go', ...settings };
    options.stopWhen = ai7.stepCountIs(5);
    const before = Object.getOwnPropertyDescriptors(options);
    const result = await run(() => ask(options), 'Go', {
      script: { agent: [{ tool: 'refund', input: { q: '7' } }, 'Done.'] },
      tools: { refund: () => 'stub' },
    });
    expect(result).toHaveUsedTool('refund', { input: { q: '7' }, output: 'stub' });
    expect(result).toHavePrompted('agent', 'Go');
    expect(execute).not.toHaveBeenCalled();
    expect(Object.getOwnPropertyDescriptors(options)).toEqual(before);
  });

  test("the app's listeners get no more than the app allowed", async () => {
    const starts = async (telemetry) => {
      const onStart = vi.fn();
      const integrations = { onStart };
      await run(() => ask({ model: ownModel('Hi'), prompt: 'Go', telemetry: { ...telemetry, integrations } }), 'Go');
      return onStart.mock.calls.length;
    };
    expect([await starts({}), await starts({ isEnabled: false }), await starts({ recordInputs: false })]).toEqual([
      1, 0, 0,
    ]);
  });

  test("the SDK's tool search is a call like any other", async () => {
    const tools = { find: ai7.toolSearch(), refund: toolOf(() => 'ok', { deferLoading: true }) };
    const team = (prompt) => ask({ model: unreachableModel(), tools, prompt, stopWhen: ai7.stepCountIs(5) });
    const script = { agent: [{ tool: 'find', input: { query: 'refund' } }, { tool: 'refund' }, 'Done.'] };
    expect((await run(team, 'Go', { script })).toolCalls).toMatchObject([
      { name: 'find', status: 'ok', output: { tools: [{ name: 'refund' }] } },
      { name: 'refund', status: 'ok' },
    ]);
    expect((await rejection(run(team, 'Go', { script, tools: { find: () => [] } }))).text).toContain('own tool search');
  });

  test('frozen options that hide the call are refused', async () => {
    const options = Object.freeze({ model: unreachableModel(), prompt: 'Go', telemetry: { isEnabled: false } });
    expect((await rejection(run(() => ask(options), 'Go'))).text).toMatch(/^UsageError: .* has frozen options/);
  });

  test('stopping at a tool is finishing, and stopping at a count is the cap', async () => {
    const statusWith = async (stopWhen) => {
      const options = {
        model: ownModel({ tool: 'work' }),
        tools: { work: toolOf(() => 'ok') },
        stopWhen,
        prompt: 'Go',
      };
      return (await run(() => ask(options), 'Go')).status;
    };
    expect(await statusWith(ai7.hasToolCall('work'))).toBe('completed');
    expect(await statusWith(ai7.stepCountIs(2))).toBe('step-limit');
  });
});

test('an option that we watch still reads, takes a value and lists as before', async () => {
  await run(() => 'Hi', 'Go');
  const options = { model: 'm' };
  expect(options.experimental_steering).toBeUndefined();
  options.experimental_steering = 1;
  const keys = [];
  for (const key in options) keys.push(key);
  expect([keys, options.experimental_steering]).toEqual([['model', 'experimental_steering'], 1]);
});

describe.each(versions)('on $version', ({ sdk }) => {
  const error = new Error('Overloaded');

  test.each(['toUIMessageStream', 'toUIMessageStreamResponse'])(
    "a model's error in %s is the run's",
    async (method) => {
      const team = async (prompt) => {
        await generate(member('first', { model: ownModel('Ready.') }), prompt, {});
        return sdk.streamText({ model: ownModel(error), prompt, onError() {} })[method]({ onError: () => 'Sorry' });
      };
      const failure = await errorOf(run(team, 'Go'));
      expect(failure.cause).toBe(error);
      expect(failure.message).not.toContain('swarm');
    },
  );

  test("a model's error that the app catches is in the trace", async () => {
    const result = await run(
      (prompt) => sdk.generateText({ model: ownModel(error), prompt }).catch(() => 'Sorry'),
      'Go',
    );
    expect(result.outline()).toContain('failed: "Overloaded"');
  });

  test('a model that prepareStep asks stands where it ran', async () => {
    const prepareStep = async () =>
      void (await sdk.generateText({
        model: ownModel('Plan.'),
        prompt: 'Plan',
        experimental_telemetry: { functionId: 'planner' },
      }));
    const tools = { work: toolOf(() => 'ok') };
    const settings = {
      tools,
      prepareStep,
      stopWhen: sdk.stepCountIs(5),
      experimental_telemetry: { functionId: 'main' },
    };
    const result = await run(
      (prompt) => sdk.generateText({ ...settings, model: ownModel({ tool: 'work' }, 'Done.'), prompt }),
      'Go',
    );
    expect(result).toBeAnsweredBy('main');
    expect(result).toFollowTrajectory([{ agent: 'planner' }, { tool: 'work' }, { agent: 'planner' }]);
  });
});
