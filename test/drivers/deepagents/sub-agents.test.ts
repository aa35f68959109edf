import { setTimeout as sleep } from 'node:timers/promises';
import { generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { fails, rejection } from '../../support/messages.ts';
import { delegatingRun } from '../../support/runs.ts';
import { hierarchy, looseTool, member, ownModel, searchTool, unreachableModel } from '../../support/teams.ts';

describe.each(['generate', 'stream'])('in mode %s', (mode) => {
  test('asTool is a delegation, without the wrapping', async () => {
    const result = await delegatingRun({ mode });
    expect(result.delegations).toEqual([
      { from: 'manager', to: 'analyst', input: 'Count the otters', output: 'I count 12.' },
    ]);
    expect(result.handoffs).toEqual([]);
    expect(result.toolCalls).toMatchObject([
      { name: 'analyst', by: 'manager', input: { input: 'Count the otters' }, output: [{ toolName: 'search' }] },
      { name: 'search', by: 'analyst' },
    ]);
    expect(result.outline().split('\n')).toEqual([
      'Run completed',
      '  manager',
      '    ↳ analyst("Count the otters")',
      '        search({ q: "otters" }) = ["About otters."]',
      '        "I count 12."',
      '    "There are 12 otters."',
    ]);
  });

  test('parallel sub-agents get their own turns and one snapshot, whichever finishes first', async () => {
    const outlines = [];
    for (const [first, second] of [
      [30, 1],
      [1, 30],
    ]) {
      const script = {
        manager: [
          [
            { delegate: 'analyst', input: 'A' },
            { delegate: 'analyst', input: 'B' },
          ],
          'Done.',
        ],
        analyst: [
          { tool: 'search', input: { q: 'a' }, delay: first },
          'About A',
          { tool: 'search', input: { q: 'b' }, delay: second },
          'About B',
        ],
      };
      const result = await run(hierarchy(), 'Go', { script, mode });
      expect(result.delegations.map(({ input, output }) => [input, output])).toEqual([
        ['A', 'About A'],
        ['B', 'About B'],
      ]);
      expect(result.metadata.totalAgentCalls).toBe(3);
      outlines.push(result.outline());
    }
    expect(outlines[0]).toBe(outlines[1]);
  });

  test('after a handoff, a sub-agent stays scripted on every step and on invalid input', async () => {
    const model = unreachableModel();
    const analyst = member('analyst', { model, tools: { search: searchTool() } });
    const team = member('root', {
      model,
      handoffs: [member('manager', { model, tools: { analyst: analyst.asTool() } })],
    });
    const script = {
      root: [{ handoff: 'manager' }],
      manager: [{ delegate: 'analyst', input: 'Count' }, 'Done.'],
      analyst: [{ tool: 'search', input: { q: 'a' } }, { tool: 'search', input: { q: 1 }, refused: true }, 'Twelve.'],
    };
    const result = await run(team, 'Go', { script, mode });
    expect([model.doGenerateCalls, model.doStreamCalls]).toEqual([[], []]);
    expect(result.toolCalls.map(({ by, status }) => `${by} ${status}`)).toEqual([
      'manager ok',
      'analyst ok',
      'analyst rejected',
    ]);
  });

  test('with its own model, a repair is a step, and the repaired call runs', async () => {
    const model = ownModel({ tool: 'search', input: { q: 1 } }, '{"q":"one"}', 'Done.');
    const result = await run(member('solo', { model, tools: { search: searchTool() } }), 'Go', { mode });
    expect(result.outline()).toBe('Run completed\n  solo\n    search({ q: "one" }) = ["About one."]\n    "Done."');
    expect([result.steps.length, result.tokens.total]).toEqual([3, 45]);
  });
});

test('toTool is a delegation, though its tool is named like a transfer', async () => {
  const result = await run(hierarchy(), 'Go', {
    script: { manager: [{ delegate: 'writer', input: 'Write' }, 'Done.'], writer: ['Text.'] },
  });
  expect(result).toDelegateTo('writer');
  expect(result).toHaveUsedTool('transfer_to_writer');
  expect(fails(result, (it) => it.toHandoffTo('writer'))).toMatchInlineSnapshot(`
    expect(run).toHandoffTo("writer")

    writer ran as a sub-agent of manager, and control returned. That is a delegation: use toDelegateTo("writer").

    Run completed in 3 steps
        manager
      >   ↳ writer("Write")
              "Text."
          "Done."
  `);
});

test("a sub-agent's steps and tokens count, though the framework leaves them out", async () => {
  const analyst = member('analyst', { model: ownModel('Twelve.') });
  const team = () =>
    member('manager', {
      model: ownModel({ tool: 'ask', input: { input: 'Count' } }, 'Done.'),
      tools: { ask: analyst.asTool() },
    });
  let own;
  const result = await run(async (prompt) => {
    own = await generate(team(), prompt, {});
  }, 'Go');
  expect([own.steps.length, own.totalUsage.totalTokens]).toEqual([2, 30]);
  expect([result.steps.length, result.tokens.total]).toEqual([3, 45]);
});

test('an error that asTool swallows is an error', async () => {
  const script = { manager: [{ delegate: 'analyst', input: 'Count' }, 'Sorry.'], analyst: [{ error: 'Overloaded' }] };
  const result = await run(hierarchy(), 'Go', { script });
  expect(result.toolCalls).toMatchObject([{ status: 'error', error: { message: 'Overloaded' } }]);
  expect(fails(result, (it) => it.toHaveNoErrors())).toMatchInlineSnapshot(`
    expect(run).toHaveNoErrors()

    The run completed, but with 1 error:
      analyst's model failed with "Overloaded".

    Run completed in 3 steps
        manager
          ↳ analyst("Count")
      >       failed: "Overloaded"
          "Sorry."
  `);
});

test('so is a prompt function that throws before the sub-agent starts', async () => {
  const analyst = member('analyst', { prompt: (context) => `Work for ${context.user}` });
  const team = member('manager', { tools: { analyst: analyst.asTool() } });
  const result = await run(team, 'Go', {
    context: { user: 'Ada' },
    script: { manager: [{ delegate: 'analyst', input: 'Count' }, 'Sorry.'] },
  });
  expect(result.toolCalls).toMatchObject([{ status: 'error', error: { name: 'TypeError' } }]);
  expect(fails(result, (it) => it.toDelegateTo('analyst'))).toMatchInlineSnapshot(`
    expect(run).toDelegateTo("analyst")

    Nothing delegated to analyst.
    Sub-agents that ran: none.
    manager's call to analyst started no sub-agent.

    Run completed in 2 steps
        manager
      >   analyst({ input: "Count" }) threw "Cannot read properties of undefined (reading 'user')"
          "Sorry."
  `);
});

test("a sub-agent's script that runs out rejects the run, though the framework swallows the error", async () => {
  const script = {
    manager: [{ delegate: 'analyst', input: 'Count' }, 'Done.'],
    analyst: [{ tool: 'search', input: { q: 'a' } }],
  };
  expect(await rejection(run(hierarchy(), 'Go', { script, throwOnError: false }))).toMatchInlineSnapshot(`
    UsageError: analyst called its model, but script.analyst has no turn left: it has 1 turn. Add what the model should do next.
    If you expected a pause: search ran without a request for approval.

    Run stopped after 3 steps
        manager
      >   ↳ analyst("Count")
              search({ q: "a" }) = ["About a."]
              unfinished
          unfinished
  `);
});

test("a sub-agent's cap does not end the run, but is an error", async () => {
  const script = {
    manager: [{ delegate: 'analyst', input: 'Count' }, 'Done.'],
    analyst: () => ({ tool: 'search', input: { q: 'a' } }),
  };
  const result = await run(hierarchy(), 'Go', { script });
  expect(result.status).toBe('completed');
  expect(fails(result, (it) => it.toHaveNoErrors()).text).toContain('analyst stopped at its step limit.');
});

test("a delegation's output is the sub-agent's structured answer, and the call's is what the parent got", async () => {
  const rater = member('rater', { output: z.object({ stars: z.number() }) });
  const team = member('manager', {
    tools: { rate: rater.asTool({ outputExtractor: ({ output }) => `${output.stars} stars` }) },
  });
  const result = await run(team, 'Go', {
    script: { manager: [{ tool: 'rate', input: { input: 'Rate' } }, 'Done.'], rater: [{ output: { stars: 4 } }] },
  });
  expect(result).toDelegateTo('rater', { output: { stars: 4 } });
  expect(result).toHaveUsedTool('rate', { output: '4 stars' });
});

test('a tool that runs a team by hand is a delegation, with its handoffs inside', async () => {
  const desk = member('desk', { handoffs: [member('expert')] });
  const ask = looseTool(async () => {
    await sleep(1);
    return (await generate(desk, 'Help', {})).text.toUpperCase();
  });
  const script = { manager: [{ tool: 'ask' }, 'Done.'], desk: [{ handoff: 'expert' }], expert: ['Yes.'] };
  const result = await run(member('manager', { tools: { ask } }), 'Go', { script });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      manager
        ask({}) = "YES."
          ↳ desk("Help")
              → expert
            expert
              "Yes."
        "Done."
  `);
  expect(result.delegations).toEqual([{ from: 'manager', to: 'desk', input: 'Help', output: 'Yes.' }]);
  expect(result).toBeAnsweredBy('manager');
});

test('`delegate` does not trust a tool that is named after another agent', async () => {
  const team = member('manager', { tools: { analyst: member('intern').asTool() } });
  expect(
    await rejection(
      run(team, 'Go', { script: { manager: [{ delegate: 'analyst', input: 'Count' }, 'Done.'], '*': ['Hi'] } }),
    ),
  ).toMatchInlineSnapshot(`
    UsageError: script.manager[0]: manager's tool analyst leads to intern, not to analyst. Call it with { tool, input }.

    Run stopped after 1 step
      > manager
          analyst({ input: "Count" }) unfinished
          unfinished
  `);
});

test('a sub-agent gets no transfer tools', async () => {
  const team = member('manager', { tools: member('analyst', { handoffs: [member('writer')] }).toTool() });
  const script = { manager: [{ delegate: 'analyst', input: 'Count' }], analyst: [{ handoff: 'writer' }] };
  expect((await rejection(run(team, 'Go', { script }))).text).toContain(
    'a sub-agent under asTool() or toTool() gets no transfer tools',
  );
});
