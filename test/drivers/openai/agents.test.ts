import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Agent,
  handoff,
  Runner,
  RunState,
  run as runAgent,
  setTraceProcessors,
  setTracingDisabled,
  tool,
  toolNamespace,
  webSearchTool,
  withTrace,
} from '@openai/agents';
import { describeTeam, run } from 'agent-matchers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { modelOf } from '../../conformance/frameworks/openai-agents.ts';
import { errorOf } from '../../support/messages.ts';

const member = (name, rest) => new Agent({ name, instructions: name, model: 'gpt-5', ...rest });
const toolOf = (name, execute, rest) => tool({ name, description: name, parameters: z.object({}), execute, ...rest });

test('a model that is only a name needs no key, and names keep their case', async () => {
  const team = member('Triage', { model: undefined, handoffs: [member('Billing Agent')] });
  const result = await run(team, 'Go', { script: { triage: [{ handoff: 'billing_agent' }], BillingAgent: ['Paid.'] } });
  expect(result.outline()).toBe('Run completed\n  Triage\n    → Billing Agent\n  Billing Agent\n    "Paid."');
  expect(result.steps[0].requested).toEqual(['transfer_to_Billing_Agent']);
});

test('of two handoffs in one turn the first wins, and a call beside them runs', async () => {
  const team = member('a', { tools: [toolOf('note', () => 'ok')], handoffs: [member('b'), member('c')] });
  const result = await run(team, 'Go', {
    script: { a: [[{ handoff: 'b' }, { tool: 'note' }, { handoff: 'c' }]], b: ['Done.'] },
  });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      a
        in parallel:
          → b
          note({}) = "ok"
          → c (overridden)
      b
        "Done."
  `);
});

test('a handoff with its own name and input, and one that is switched off', async () => {
  const onHandoff = vi.fn();
  const escalate = handoff(member('boss'), {
    toolNameOverride: 'escalate',
    inputType: z.object({ why: z.string() }),
    onHandoff,
  });
  const team = member('clerk', { handoffs: [escalate, handoff(member('legal'), { isEnabled: false })] });
  const result = await run(team, 'Go', {
    script: { clerk: [{ tool: 'escalate', input: { why: 'Angry' } }], boss: ['Done.'] },
  });
  expect(result).toHandoffTo('boss', { via: 'model' });
  expect(onHandoff.mock.calls[0][1]).toEqual({ why: 'Angry' });
  await expect(run(team, 'Go', { script: { clerk: [{ handoff: 'boss' }] } })).rejects.toThrow(
    "the framework refused clerk's call to escalate",
  );
  await expect(run(team, 'Go', { script: { clerk: [{ handoff: 'legal' }] } })).rejects.toThrow(
    'It can hand off to: boss.',
  );
});

test('a cycle of handoffs ends at maxTurns, also where a function lets the error through', async () => {
  const a = member('a');
  a.handoffs.push(member('b', { handoffs: [a] }));
  const script = { a: () => ({ handoff: 'b' }), b: () => ({ handoff: 'a' }) };
  for (const [team, steps] of [
    [a, 10],
    [(prompt) => runAgent(a, prompt, { maxTurns: 3 }), 3],
  ]) {
    const result = await run(team, 'Go', { script });
    expect([result.status, result.steps.length]).toEqual(['step-limit', steps]);
  }
});

function guardrailOf(name, delay = 0) {
  const judge = member(name, { outputType: z.object({ isBad: z.boolean() }) });
  const execute = async () => {
    await sleep(delay);
    return { tripwireTriggered: (await runAgent(judge, 'Check')).finalOutput.isBad, outputInfo: name };
  };
  return { name, execute };
}
const usage = { prompt: 1, completion: 1 };

test.each([0, 30])(
  "a guardrail's agent is a sub-agent whose tokens count, wherever the race ends: %i ms",
  async (delay) => {
    const team = member('clerk', {
      tools: [toolOf('note', () => 'ok')],
      inputGuardrails: [guardrailOf('topic', delay), guardrailOf('abuse', 15)],
      outputGuardrails: [guardrailOf('leak')],
    });
    const script = {
      clerk: [
        { tool: 'note', usage },
        { text: 'Done.', usage },
      ],
      '*': [{ output: { isBad: false }, usage }],
    };
    const result = await run(team, 'Go', { script });
    expect(result.outline()).toBe(`Run completed
  clerk
    in parallel:
      ↳ topic("Check")
          { isBad: false }
      ↳ abuse("Check")
          { isBad: false }
    note({}) = "ok"
    ↳ leak("Check")
        { isBad: false }
    "Done."`);
    expect(result.tokens.total).toBe(10);
    expect(result).toBeAnsweredBy('clerk');
  },
);

test('a tripwire fails the run', async () => {
  const team = member('clerk', { inputGuardrails: [{ ...guardrailOf('topic'), runInParallel: false }] });
  const error = await errorOf(run(team, 'Go', { script: { topic: [{ output: { isBad: true } }] } }));
  expect(error.cause.name).toBe('InputGuardrailTripwireTriggered');
  expect(error.message).toMatchInlineSnapshot(`
    "The run failed in clerk: Input guardrail triggered: "topic"

    Run failed after 1 step
      > clerk
          ↳ topic("Check")
              { isBad: true }
          failed: "Input guardrail triggered: \\"topic\\"""
  `);
});

test("a call that a tool's guardrail turns down never ran", async () => {
  const execute = vi.fn();
  const inputGuardrails = [{ name: 'no', run: async () => ({ behavior: { type: 'rejectContent', message: 'No.' } }) }];
  const wipe = toolOf('wipe', execute, { inputGuardrails });
  const { invoke } = wipe;
  const result = await run(member('a', { tools: [wipe] }), 'Go', { script: { a: [{ tool: 'wipe' }, 'Done.'] } });
  expect(result.outline()).toContain('wipe({}) rejected: denied');
  expect([execute.mock.calls, wipe.invoke]).toEqual([[], invoke]);
});

test("a tool's errorFunction words a stub's error too, and is not called for a stub that returns", async () => {
  const errorFunction = vi.fn((_context, error) => `Sorry: ${error.message}`);
  const team = member('a', { tools: [toolOf('work', () => 'real', { errorFunction })] });
  const script = { a: [{ tool: 'work' }, 'Done.'] };
  await run(team, 'Go', { script, tools: { work: async () => 'stub' } });
  expect(errorFunction).not.toHaveBeenCalled();
  const throwing = () => {
    throw new Error('Down');
  };
  for (const work of [throwing, async () => throwing()]) {
    const result = await run(team, 'Go', { script, tools: { work } });
    expect(result).toHavePrompted('a', 'Sorry: Down');
    expect(result.toolCalls).toMatchObject([{ status: 'error', error: { message: 'Down' } }]);
  }
});

test("a tool's own timeout is an error, and a hand-made tool takes a stub", async () => {
  const slow = toolOf('slow', () => sleep(40), { timeoutMs: 5 });
  const invoke = vi.fn();
  const team = member('a', { tools: [slow, { ...toolOf('made', () => ''), invoke }] });
  const result = await run(team, 'Go', {
    script: { a: [{ tool: 'slow' }, { tool: 'made' }, { text: 'Done.', delay: 60 }] },
    tools: { made: () => 'stub' },
  });
  expect(result.toolCalls).toMatchObject([{ status: 'error' }, { output: 'stub' }]);
  expect(invoke).not.toHaveBeenCalled();
});

test('arguments that are not JSON are rejected', async () => {
  const model = modelOf((results) => (results ? 'Sorry.' : { tool: 'work', raw: '{"a":' }));
  const result = await run(member('a', { model, tools: [toolOf('work', () => 'ok')] }), 'Go');
  expect(result.outline()).toContain('rejected: invalid input');
});

test('a hosted tool needs a stub under a script', async () => {
  const team = member('a', { tools: [webSearchTool()] });
  const script = { a: [{ tool: 'web_search', input: { query: 'otters' } }, 'Done.'] };
  const result = await run(team, 'Go', { script, tools: { web_search: () => 'Otters float.' } });
  expect(result).toHaveUsedTool('web_search', { input: { query: 'otters' }, output: 'Otters float.' });
  await expect(run(team, 'Go', { script })).rejects.toThrow('runs at the provider');
});

test("a function's own runner, stream and saved state stay in one trace", async () => {
  const clerk = member('clerk', { model: undefined, tools: [toolOf('pay', () => 'Paid.', { needsApproval: true })] });
  const runner = new Runner({ model: modelOf() });
  const app = async (prompt) => {
    const state = await RunState.fromString(clerk, (await runner.run(clerk, prompt)).state.toString());
    for (const request of state.getInterruptions()) state.approve(request);
    return runner.run(clerk, state, { stream: true });
  };
  const result = await run(app, 'Go', { script: { clerk: [{ tool: 'pay' }, 'Done.'] } });
  expect(result.outline()).toBe('Run completed\n  clerk\n    pay({}) = "Paid." (approval granted)\n    "Done."');
});

test('the CommonJS build is traced as well', async () => {
  const commonJs = createRequire(import.meta.url)('@openai/agents');
  expect(await run(new commonJs.Agent({ name: 'a' }), 'Go', { script: { a: ['Done.'] } })).toBeAnsweredBy('a');
});

test('a scripted run makes no trace for the vendor, although another run does', async () => {
  const seen = vi.fn(async () => {});
  const idle = async () => {};
  setTraceProcessors([
    { onTraceStart: seen, onTraceEnd: seen, onSpanStart: seen, onSpanEnd: seen, shutdown: idle, forceFlush: idle },
  ]);
  setTracingDisabled(false);
  onTestFinished(() => setTracingDisabled(true));
  const team = member('a', { model: modelOf(() => 'Own.') });
  await run(team, 'Go', { script: { a: ['Done.'] } });
  await run((prompt) => withTrace('app', () => runAgent(team, prompt)), 'Go', { script: { a: ['Done.'] } });
  expect(seen).not.toHaveBeenCalled();
  await run(team, 'Go');
  expect(seen).toHaveBeenCalled();
});

test('a cap that an error handler turns into an answer is still the cap', async () => {
  const team = member('a', { tools: [toolOf('work', () => 'ok')] });
  const options = { maxTurns: 2, errorHandlers: { maxTurns: () => ({ finalOutput: 'I give up.' }) } };
  const result = await run((prompt) => runAgent(team, prompt, options), 'Go', {
    script: { a: () => ({ tool: 'work' }) },
  });
  expect([result.status, result.text]).toEqual(['step-limit', 'I give up.']);
});

test("a tool in a namespace goes by both names, in a script and in a model's call", async () => {
  const lookupIn = (name) => toolNamespace({ name, description: name, tools: [toolOf('lookup', () => name)] });
  const tools = [...lookupIn('crm'), ...lookupIn('billing')];
  const call = { type: 'function_call', callId: 'c1', namespace: 'billing', name: 'lookup', arguments: '{}' };
  const answering = modelOf(() => 'Done.');
  const model = {
    getResponse: async (request) => {
      const response = await answering.getResponse(request);
      return request.input.length > 1 ? response : { ...response, output: [call] };
    },
  };
  const team = member('clerk', { tools, model });
  const outline = 'Run completed\n  clerk\n    billing.lookup({}) = "billing"\n    "Done."';
  expect((await run(team, 'Go')).outline()).toBe(outline);
  expect((await run(team, 'Go', { script: { clerk: [{ tool: 'billing.lookup' }, 'Done.'] } })).outline()).toBe(outline);
  expect(await run(team, 'Go', { tools: { 'billing.lookup': () => 'stub' } })).toHaveUsedTool('billing.lookup', {
    output: 'stub',
  });
  expect(describeTeam(team).tools.map(({ name }) => name)).toEqual(['crm.lookup', 'billing.lookup']);
});
