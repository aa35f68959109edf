import { execute, generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { afterAll, describe, expect, test } from 'vitest';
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
} from '../../support/teams.ts';

afterAll(supplyFromAsync());

describe.each(['generate', 'stream', 'swarm'])('in mode %s', (mode) => {
  const outline = [
    'Run completed',
    '  coordinator',
    '    → researcher',
    '  researcher',
    '    search({ q: "otters" }) = ["About otters."]',
    '    → writer',
    '  writer',
    '    "Otters hold hands."',
  ].join('\n');

  test('a scripted team hands off', async () => {
    const result = await run(contentTeam(), 'Write', { script: contentScript, mode });
    expect(result.outline()).toBe(outline);
    expect(result).toMatchObject({
      text: 'Otters hold hands.',
      output: undefined,
      status: 'completed',
      error: undefined,
      context: {},
    });
    expect(result.handoffs).toEqual([
      { from: 'coordinator', to: 'researcher', via: 'model' },
      { from: 'researcher', to: 'writer', via: 'model' },
    ]);
    expect(result.toolCalls).toEqual([
      { name: 'search', by: 'researcher', input: { q: 'otters' }, output: ['About otters.'], status: 'ok' },
    ]);
    expect(result.steps.map(({ agent, requested }) => [agent, ...requested])).toEqual([
      ['coordinator', 'transfer_to_researcher'],
      ['researcher', 'search'],
      ['researcher', 'transfer_to_writer'],
      ['writer'],
    ]);
  });

  test('a team whose agents share one model of their own gives the same trace', async () => {
    const model = ownModel(
      { tool: 'transfer_to_researcher' },
      { tool: 'search', input: { q: 'otters' } },
      { tool: 'transfer_to_writer' },
      'Otters hold hands.',
    );
    const writer = member('writer', { model });
    const researcher = member('researcher', { model, tools: { search: searchTool() }, handoffs: [writer] });
    const result = await run(member('coordinator', { model, handoffs: [researcher, writer] }), 'Write', { mode });
    expect(result.outline()).toBe(outline);
    expect(result.tokens).toMatchObject({ prompt: 40, completion: 20, total: 60 });
  });

  test('structured output is parsed by the schema', async () => {
    const rater = member('rater', { output: z.object({ stars: z.number(), note: z.string().default('none') }) });
    const result = await run(rater, 'Rate', { script: { rater: [{ output: { stars: 4 } }] }, mode });
    expect(result.output).toEqual({ stars: 4, note: 'none' });
    expect(result.text).toBe('{"stars":4}');
    expect(result.outline()).toBe('Run completed\n  rater\n    { note: "none", stars: 4 }');
  });

  test('output that fails the schema fails the run', async () => {
    const rater = member('rater', { output: z.object({ stars: z.number() }) });
    const result = await run(rater, 'Rate', {
      script: { rater: [{ output: { stars: 'four' } }] },
      mode,
      throwOnError: false,
    });
    expect([result.status, result.error.name]).toEqual(['failed', 'AI_NoObjectGeneratedError']);
  });

  test('the silent stop at 25 steps is a step limit', async () => {
    const team = member('looper', { tools: { search: searchTool() }, output: z.object({}) });
    const result = await run(team, 'Go', { script: { looper: () => ({ tool: 'search', input: { q: 'x' } }) }, mode });
    expect(result).toMatchObject({ status: 'step-limit', text: '', output: undefined });
    expect(result.steps).toHaveLength(25);
  });

  test.each([0, 1])("a model error at step %i fails the run with the provider's error", async (step) => {
    const error = new Error('Overloaded');
    const model = ownModel(...[{ tool: 'search', input: { q: 'x' } }, error].slice(1 - step));
    const failure = await run(member('solo', { model, tools: { search: searchTool() } }), 'Go', { mode }).catch(
      (thrown) => thrown,
    );
    expect(failure.cause).toBe(error);
    expect(failure.run.status).toBe('failed');
    expect(failure.run.steps.at(-1).error.message).toBe('Overloaded');
  });

  test('a tool that needs approval interrupts the run', async () => {
    const team = member('clerk', { tools: { refund: { ...looseTool(() => 'paid'), needsApproval: true } } });
    const result = await run(team, 'Go', { script: { clerk: [{ tool: 'refund' }] }, mode });
    expect(result.outline()).toBe('Run was interrupted\n  clerk\n    refund({}) pending (approval requested)');
    expect(result).not.toHaveUsedTool('refund');
  });

  test('a conversation reaches the model', async () => {
    const prompt = [
      { role: 'user', content: 'Hi' },
      { role: 'assistant', content: 'Hello' },
      { role: 'user', content: 'Bye' },
    ];
    const result = await run(member('solo'), prompt, {
      script: { solo: ({ input, messages }) => `${input} after ${messages.length}` },
      mode,
    });
    expect(result.text).toBe('Bye after 4');
    expect(result).toHavePrompted('solo', 'Hello');
  });
});

test('names are snake-cased by the framework, and still found by their original', async () => {
  const team = member('PlannerAgent', { handoffs: [member('GPT4Writer')] });
  const result = await run(team, 'Go', {
    script: { PlannerAgent: [{ handoff: 'GPT4Writer' }], GPT4Writer: ['Done.'] },
  });
  expect(result.metadata.agentsInvolved).toEqual(['planner_agent', 'gp_t4_writer']);
  expect(result).toHandoffTo('GPT4Writer', { from: 'PlannerAgent' });
});

test('a specialist cannot transfer to an agent that only the root lists', async () => {
  const team = member('coordinator', { handoffs: [member('researcher'), member('writer')] });
  const script = { coordinator: [{ handoff: 'researcher' }], researcher: [{ handoff: 'writer' }, 'Done.'] };
  expect(await rejection(run(team, 'Go', { script }))).toMatchInlineSnapshot(`
    UsageError: script.researcher[0]: researcher cannot hand off to writer, which is not among its handoffs.
    It can hand off to: none.

    Run stopped after 2 steps
        coordinator
          → researcher
      > researcher
          unfinished
  `);
});

test('nor to one that only it lists', async () => {
  const team = member('root', { handoffs: [member('mid', { handoffs: [member('leaf')] })] });
  expect(
    await rejection(run(team, 'Go', { script: { root: [{ handoff: 'mid' }], mid: [{ handoff: 'leaf' }] } })),
  ).toMatchInlineSnapshot(`
    UsageError: script.mid[0]: mid cannot hand off to leaf, although it lists that agent: the agent that the run starts at must list it too. Add it to the handoffs of root.
    It can hand off to: none.

    Run stopped after 2 steps
        root
          → mid
      > mid
          unfinished
  `);
});

test('with its own model, such a transfer is rejected and is no handoff', async () => {
  const mid = member('mid', {
    handoffs: [member('leaf')],
    model: ownModel({ tool: 'transfer_to_leaf' }, 'I could not.'),
  });
  const result = await run(member('root', { handoffs: [mid], model: ownModel({ tool: 'transfer_to_mid' }) }), 'Go');
  expect(fails(result, (it) => it.toHandoffTo('leaf'))).toMatchInlineSnapshot(`
    expect(run).toHandoffTo("leaf")

    mid requested a handoff to leaf, but it was rejected with "Model tried to call unavailable tool 'transfer_to_leaf'. Available tools: .".

    Run completed in 3 steps
        root
          → mid
        mid
      >   → leaf (rejected)
          "I could not."
  `);
  expect(result.toolCalls).toEqual([]);
  expect(result).not.toHaveNoErrors();
});

test('of two transfers in one turn, the last wins', async () => {
  const result = await run(contentTeam(), 'Go', {
    script: { coordinator: [[{ handoff: 'researcher' }, { handoff: 'writer' }]], writer: ['Done.'] },
  });
  expect(result.handoffs).toEqual([{ from: 'coordinator', to: 'writer', via: 'model' }]);
  expect(fails(result, (it) => it.toHandoffTo('researcher'))).toMatchInlineSnapshot(`
    expect(run).toHandoffTo("researcher")

    coordinator requested a handoff to researcher, but it was overridden by another in the same turn.

    Run completed in 2 steps
        coordinator
          in parallel:
      >     → researcher (overridden)
            → writer
        writer
          "Done."
  `);
  expect(result).toHaveNoErrors();
});

test('a transfer in the last step before the cap is no handoff', async () => {
  const team = member('looper', { tools: { wait: looseTool(() => 'ok') }, handoffs: [member('writer')] });
  const result = await run(team, 'Go', {
    script: { looper: ({ step }) => (step < 24 ? { tool: 'wait' } : { handoff: 'writer' }) },
  });
  expect(result.status).toBe('step-limit');
  expect(fails(result, (it) => it.toHandoffTo('writer')).text).toContain('the run ended before writer started');
});

test('a transfer to the agent that has control is no handoff', async () => {
  const solo = member('solo', { handoffs: [() => solo] });
  const result = await run(solo, 'Go', { script: { solo: [{ handoff: 'solo' }, 'Done.'] } });
  expect([result.handoffs, result.metadata.totalAgentCalls]).toEqual([[], 1]);
});

test('a lazy handoff that builds a new agent each time is one agent', async () => {
  const team = member('root', { handoffs: [() => member('helper', { tools: { search: searchTool() } })] });
  const script = { root: [{ handoff: 'helper' }], helper: [{ tool: 'search', input: { q: 'a' } }, 'Done.'] };
  expect((await run(team, 'Go', { script })).metadata.totalAgentCalls).toBe(2);
});

test("where two agents have a tool of one name, the root runs the specialist's, as the root's call", async () => {
  const specialist = member('specialist', { tools: { search: looseTool(() => 'theirs') } });
  const team = member('root', { tools: { search: looseTool(() => 'mine') }, handoffs: [specialist] });
  const result = await run(team, 'Go', { script: { root: [{ tool: 'search' }, 'Done.'] } });
  expect(result.toolCalls).toMatchObject([{ by: 'root', output: 'theirs' }]);
});

test("after a handoff, only the root's output schema applies", async () => {
  const team = member('root', { handoffs: [member('rater', { output: z.object({ stars: z.number() }) })] });
  const result = await run(team, 'Go', {
    script: { root: [{ handoff: 'rater' }], rater: [{ output: { stars: 'many' } }] },
  });
  expect([result.output, result.text]).toEqual([undefined, '{"stars":"many"}']);
});

test('a clone is traced like any other agent', async () => {
  const result = await run(contentTeam().clone({ name: 'boss' }), 'Go', {
    script: { boss: [{ handoff: 'writer' }], writer: ['Done.'] },
  });
  expect(result).toHandoffTo('writer', { from: 'boss' });
});

test('in swarm mode, an agent that `prepareEnd` starts is a handoff by code', async () => {
  let isFirst = true;
  const team = member('root', {
    handoffs: [member('writer')],
    prepareEnd: ({ messages }) => {
      if (!isFirst) return undefined;
      isFirst = false;
      return execute(member('reviewer'), messages, {});
    },
  });
  const result = await run(team, 'Go', {
    mode: 'swarm',
    script: { root: [{ handoff: 'writer' }], writer: ['Draft.'], reviewer: ['Approved.'] },
  });
  expect(result).toHandoffTo('reviewer', { from: 'writer', via: 'code' });
  expect(result.text).toBe('Approved.');
});

describe('context', () => {
  const notingTeam = () => {
    const note = looseTool((_input, { experimental_context: context }) => context.notes.push('seen'));
    return member('root', {
      tools: { note },
      handoffs: [member('writer', { prompt: (context) => `Write for ${context.user}.` })],
    });
  };
  const script = { root: [{ tool: 'note' }, { handoff: 'writer' }], writer: ['Done.'] };

  test('one object serves two runs: each starts at the root, and the object is unchanged', async () => {
    const context = { user: 'Ada', notes: [] };
    const team = notingTeam();
    const [first, second] = [await run(team, 'Go', { script, context }), await run(team, 'Go', { script, context })];
    expect(context).toEqual({ user: 'Ada', notes: [] });
    expect(second.context).toEqual({ user: 'Ada', notes: ['seen'] });
    expect(second.outline()).toBe(first.outline());
    expect(second).toHavePrompted('writer', 'Write for Ada.');
  });

  test("a class instance is shared, but never holds the framework's key", async () => {
    class Account {
      #user = 'Ada';
      notes = [];
      get user() {
        return this.#user;
      }
    }
    const context = new Account();
    const results = await Promise.all([1, 2].map(() => run(notingTeam(), 'Go', { script, context })));
    expect(Object.entries(context)).toEqual([['notes', ['seen', 'seen']]]);
    for (const result of results) expect(result).toHavePrompted('writer', 'Write for Ada.');
  });

  test('an app that reuses its own context switches agent with no transfer, which is a handoff by code', async () => {
    const team = notingTeam();
    const twice = async (prompt, { context }) => {
      await generate(team, prompt, context);
      return generate(team, prompt, context);
    };
    const result = await run(twice, 'Go', {
      context: { notes: [] },
      script: { root: [{ handoff: 'writer' }, { tool: 'note' }], writer: ['One.', 'Two.'] },
    });
    expect(result.handoffs.map(({ to, via }) => `${to} ${via}`)).toEqual(['writer model', 'root code', 'writer code']);
    expect(result.context).toEqual({ notes: ['seen'] });
  });
});
