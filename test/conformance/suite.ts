import { setTimeout as sleep } from 'node:timers/promises';
import { createDeepAgentsAdapter, RunError, run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { errorOf } from '../support/messages.ts';
import { appConformance } from './apps.ts';
import { scriptConformance } from './scripts.ts';

const Query = z.object({ q: z.string() });
const search = { schema: Query, execute: async ({ q }) => [`About ${q}.`] };
const searching = (q) => ({ tool: 'search', input: { q } });
const analyst = { name: 'analyst', tools: { search } };
const lines = (...all) => all.join('\n');

/** What holds on every framework, in both modes. Outlines are spelt out once, so all frameworks give the same. */
export function conformance(framework) {
  appConformance(framework);
  scriptConformance(framework);
  describe.each(['generate', 'stream'])(`${framework.name}, in mode %s`, (mode) => {
    const go = (spec, options, prompt = 'Go') => run(framework.build(spec), prompt, { mode, ...options });
    const delegate = framework.delegate ?? ((to, input) => ({ delegate: to, input }));
    const ownDelegate = framework.ownDelegate ?? delegate;
    /** `wrapsErrors` matches what a framework adds to a model's error, or is true where it only makes a new one. */
    const unwrapped = (result) =>
      framework.wrapsErrors instanceof RegExp ? result.outline().replace(framework.wrapsErrors, '') : result.outline();

    describe('attribution', () => {
      const manager = { name: 'manager', tools: { search }, subAgents: [analyst] };
      const script = {
        manager: [searching('a'), delegate('analyst', 'Count'), 'Twelve.'],
        analyst: [searching('b'), 'I count 12.'],
      };

      test('each call belongs to the agent that made it', async () => {
        const result = await go(manager, { script });
        expect(result.outline()).toBe(
          lines(
            'Run completed',
            '  manager',
            '    search({ q: "a" }) = ["About a."]',
            '    ↳ analyst("Count")',
            '        search({ q: "b" }) = ["About b."]',
            '        "I count 12."',
            '    "Twelve."',
          ),
        );
        expect([result.text, result.output, result.handoffs]).toEqual(['Twelve.', undefined, []]);
        expect(result.delegations).toEqual([{ from: 'manager', to: 'analyst', input: 'Count', output: 'I count 12.' }]);
        expect(result).toHaveUsedTool('search', { by: 'analyst', input: { q: 'b' }, times: 1 });
        expect(result).toHavePrompted('analyst', 'You are the analyst.');
        expect(result).toHavePrompted('analyst', 'About b.');
        expect(result).not.toHavePrompted('analyst', 'About a.');
        expect(result).toBeAnsweredBy('manager');
        expect(result).toHaveNoErrors();
        expect(result).toFinishWithin({ steps: 5, toolCalls: 3 });
        expect(result).not.toFinishWithin({ steps: 4 });
      });

      test('also where a function calls the agents', async () => {
        const [first, second] = [manager, { name: 'writer' }].map(framework.build);
        const pipeline = async (prompt) => framework.ask(second, await framework.ask(first, prompt));
        const result = await run(pipeline, 'Go', { script: { ...script, writer: ({ input }) => `${input}!` } });
        expect(result.handoffs).toEqual([{ from: 'manager', to: 'writer', via: 'code' }]);
        expect(result).toDelegateTo('analyst', { from: 'manager' });
        expect(result.text).toBe('Twelve.!');
      });

      test('the adapter streams the text of the top-level agent', async () => {
        const stream = createDeepAgentsAdapter(framework.build(manager), { script }).stream({ prompt: 'Go' });
        const chunks = [];
        for await (const chunk of stream) chunks.push(chunk);
        expect(chunks).toEqual(['Twelve.']);
        expect((await stream.result).raw.metadata.agentsInvolved).toEqual(['manager', 'analyst']);
      });
    });

    describe('handoffs', () => {
      const writer = { name: 'writer' };
      const researcher = { name: 'researcher', tools: { search }, handoffs: [writer] };
      const team = { name: 'coordinator', handoffs: [researcher, writer] };
      const script = {
        coordinator: [{ handoff: 'researcher' }],
        researcher: [searching('otters'), { handoff: 'writer' }],
        writer: ['Otters hold hands.'],
      };

      test.runIf(framework.hasHandoffs)('move control, and are no tool calls', async () => {
        const result = await go(team, { script });
        expect(result.outline()).toBe(
          lines(
            'Run completed',
            '  coordinator',
            '    → researcher',
            '  researcher',
            '    search({ q: "otters" }) = ["About otters."]',
            '    → writer',
            '  writer',
            '    "Otters hold hands."',
          ),
        );
        expect(result).toHandoffTo('writer', { from: 'researcher', via: 'model', times: 1 });
        expect(result).toUseOnlyTools(['search']);
        expect(result).toFollowTrajectory([{ tool: 'search' }, { handoff: 'writer' }, { agent: 'writer' }]);
        expect(() => expect(result).not.toHaveUsedTool('transfer_to_writer')).toThrow('is a transfer tool');
        expect(() => expect(result).not.toHandoffTo('billing')).toThrow('no agent named billing');
      });

      test.runIf(framework.hasHandoffs)('a conversation resumes where the framework would', async () => {
        const built = framework.build(team);
        const after = await run(built, 'Go', { mode, script });
        const result = await run(built, 'More', { mode, after, script: { '*': ['More.'] } });
        expect(result.metadata.agentsInvolved).toEqual([framework.resumesAt === 'last' ? 'writer' : 'coordinator']);
      });

      test('one that is not wired, or that the framework cannot express, stops the run', async () => {
        const error = await errorOf(go({ name: 'solo' }, { script: { solo: [{ handoff: 'writer' }] } }));
        expect(error.name).toBe('UsageError');
        expect(error.message).toContain('solo cannot hand off to writer');
      });
    });

    test("tokens are summed over the team's own models, nested ones too", async () => {
      const inner = { ...analyst, brain: (results) => (results ? 'I count 12.' : searching('b')) };
      const brain = (results) => (results ? 'Twelve.' : ownDelegate('analyst', 'Count'));
      const result = await go({ name: 'manager', subAgents: [inner], brain });
      expect(result.tokens).toEqual({ prompt: 40, completion: 20, total: 60, cached: 0, cacheWrite: 0, reasoning: 0 });
      expect(result).toFinishWithin({ tokens: 30, by: 'analyst' });
      expect(result).not.toFinishWithin({ tokens: 59 });
      expect(result).toHaveUsedTool('search', { by: 'analyst', output: ['About b.'] });
    });

    test('scripted tokens count, and a turn without them is unknown', async () => {
      const counted = await go(analyst, { script: { analyst: [{ text: 'Hi', usage: { prompt: 3, completion: 4 } }] } });
      expect(counted.tokens.total).toBe(7);
      const silent = await go(analyst, { script: { analyst: ['Hi'] } });
      expect(() => expect(silent).toFinishWithin({ tokens: 9 })).toThrow('reported no tokens');
    });

    test.skipIf(framework.lacksOutput)('structured output', async () => {
      const result = await go(
        { name: 'rater', output: z.object({ n: z.number() }) },
        { script: { rater: [{ output: { n: 4 } }] } },
      );
      expect(result.outline({ text: false }).split('\n').slice(0, 3)).toEqual(['Run completed', '  rater', '    …']);
      expect(result.toolCalls).toEqual([]);
      if (framework.dropsOutput) return;
      expect(result.outline()).toBe('Run completed\n  rater\n    { n: 4 }');
      expect(result.output).toEqual({ n: 4 });
    });

    describe('refused calls', () => {
      const invalid = { tool: 'search', input: { q: 1 } };

      test('invalid input never runs the tool, nor its stub', async () => {
        const stub = vi.fn();
        const result = await go(analyst, {
          script: { analyst: [{ ...invalid, refused: true }, 'Sorry.'] },
          tools: { search: stub },
          throwOnError: !framework.throwsForInvalidInput,
        });
        const call = '  analyst\n    search({ q: 1 }) rejected: invalid input';
        if (framework.throwsForInvalidInput) expect(result.outline()).toContain(`Run failed\n${call}\n    failed: `);
        else expect(result.outline()).toBe(`Run completed\n${call}\n    "Sorry."`);
        expect(result).not.toHaveUsedTool('search');
        expect(result).not.toHaveNoErrors();
        expect(stub).not.toHaveBeenCalled();
      });

      test('an unknown tool', async () => {
        const script = { analyst: [{ tool: 'ghost', refused: true }, 'Sorry.'] };
        const result = await go(analyst, { script, throwOnError: false });
        expect(result.toolCalls).toMatchObject([{ name: 'ghost', by: 'analyst', status: 'rejected' }]);
        expect(result.outline()).toContain('ghost({}) rejected: not available');
        expect(result.status).toBe(framework.throwsForUnknownTools ? 'failed' : 'completed');
      });

      test('one that the script did not expect stops the run, and says why', async () => {
        const error = await errorOf(go(analyst, { script: { analyst: [invalid, 'Done.'] } }));
        expect(error.message).toMatch(/the framework refused analyst's call to search.*expected.*string/s);
      });
    });

    describe('swallowed errors', () => {
      const status = framework.rethrowsToolErrors ? 'failed' : 'completed';
      const broken = () => Promise.reject(new Error('Index is down'));

      test.each([
        ['body', { search: { schema: Query, execute: broken } }, undefined],
        ['stub', { search }, { search: broken }],
      ])("a tool's %s throws", async (_what, tools, stubs) => {
        const script = { analyst: [searching('a'), 'Sorry.'] };
        const result = await go({ name: 'analyst', tools }, { script, tools: stubs, throwOnError: false });
        expect(result.status).toBe(status);
        expect(result.outline()).toContain('search({ q: "a" }) threw "Index is down"');
        expect(result).toHaveUsedTool('search', { status: 'error' });
        expect(result).not.toHaveNoErrors();
      });

      test("a sub-agent's model fails", async () => {
        const script = { manager: [delegate('analyst', 'Count'), 'Sorry.'], analyst: [{ error: 'Overloaded' }] };
        const result = await go({ name: 'manager', subAgents: [analyst] }, { script, throwOnError: false });
        expect(result.status).toBe(status);
        expect(unwrapped(result)).toContain('    ↳ analyst("Count")\n        failed: "Overloaded"');
        expect(result).not.toHaveNoErrors();
      });

      test("a sub-agent's script runs out", async () => {
        const script = { manager: [delegate('analyst', 'Count'), 'Done.'], analyst: [searching('a')] };
        const error = await errorOf(go({ name: 'manager', subAgents: [analyst] }, { script, throwOnError: false }));
        expect(error.message).toContain('analyst called its model, but script.analyst has no turn left');
      });
    });

    test("a model's error fails the run, and is its cause", async () => {
      const cause = new Error('Overloaded');
      const error = await errorOf(go({ name: 'solo', brain: () => Promise.reject(cause) }));
      expect(error).toBeInstanceOf(RunError);
      if (framework.wrapsErrors) expect(error.cause.message).toContain(cause.message);
      else expect(error.cause).toBe(cause);
      expect(unwrapped(error.run)).toBe('Run failed\n  solo\n    failed: "Overloaded"');
    });

    test('a stub takes the place of the body, and gets the agent and the context', async () => {
      const execute = vi.fn();
      const tools = { search: (input, { agent, context }) => `${agent} found ${input.q} for ${context.user}` };
      const script = { analyst: [searching('a'), 'Done.'] };
      const result = await go(
        { name: 'analyst', tools: { search: { schema: Query, execute } } },
        { script, tools, context: { user: 'Ada' } },
      );
      expect(result).toHaveUsedTool('search', { output: 'analyst found a for Ada' });
      expect(result).toHavePrompted('analyst', 'analyst found a for Ada');
      expect(execute).not.toHaveBeenCalled();
      await expect(
        go({ name: 'analyst', tools: { search: { schema: Query, execute } } }, { script, tools: { serach: () => 1 } }),
      ).rejects.toThrow('Did you mean search?');
      expect(execute).not.toHaveBeenCalled();
    });

    test.each(['north', 'south'])(
      'parallel sub-agents stand in the order of their calls when %s is slow',
      async (slow) => {
        const script = {
          manager: [[delegate('analyst', 'north'), delegate('analyst', 'south')], 'Both.'],
          analyst: ({ step, input }) =>
            step ? `Did ${input}` : { ...searching(input), delay: input === slow ? 30 : 0 },
        };
        const result = await go({ name: 'manager', subAgents: [analyst] }, { script });
        const each = (region) => [
          `      ↳ analyst("${region}")`,
          `          search({ q: "${region}" }) = ["About ${region}."]`,
          `          "Did ${region}"`,
        ];
        expect(result.outline()).toBe(
          lines('Run completed', '  manager', '    in parallel:', ...each('north'), ...each('south'), '    "Both."'),
        );
        expect(result).not.toFollowTrajectory([searching('north'), searching('south')]);
        expect(result).not.toFollowTrajectory([searching('south'), searching('north')]);
      },
    );

    test('the cap is `step-limit`', async () => {
      const result = await go({ ...analyst, maxSteps: 4 }, { script: { analyst: () => searching('again') } });
      expect(result.status).toBe('step-limit');
      expect(result.outline()).toMatch(
        /^Run stopped at the step limit\n {2}analyst\n.*\n {4}stopped at the step limit$/s,
      );
      expect(result).not.toFinishWithin(60_000);
      expect(result).not.toHaveNoLoops();
    });

    test('the timeout cuts off a tool that ignores its signal, and nothing more starts', async () => {
      const [started, released] = [vi.fn(), new EventTarget()];
      const execute = () => new Promise((resolve) => released.addEventListener('go', () => resolve('late')));
      const brain = vi.fn(() => searching('a'));
      const error = await errorOf(
        go(
          { name: 'analyst', brain, tools: { search: { schema: Query, execute: () => started() ?? execute() } } },
          { timeout: 700 },
        ),
      );
      expect(error.message).toContain('timed out after 700 ms while analyst was running, waiting for search');
      released.dispatchEvent(new Event('go'));
      await sleep(50);
      expect([brain.mock.calls.length, started.mock.calls.length]).toEqual([1, 1]);
    });

    test('50 runs of one team at once never see each other', async () => {
      const team = framework.build({ name: 'manager', subAgents: [analyst] });
      const results = await Promise.all(
        Array.from({ length: 50 }, (_, n) => {
          const script = {
            manager: [delegate('analyst', `Task ${n}`), `Done ${n}`],
            analyst: [{ ...searching(`q${n}`), delay: (n * 7) % 20 }, `Found ${n}`],
          };
          return run(team, 'Go', { mode, script, realTools: true, tools: n % 2 ? { search: () => `stub ${n}` } : {} });
        }),
      );
      for (const [n, result] of results.entries()) {
        expect(result.text).toBe(`Done ${n}`);
        expect(result.delegations).toMatchObject([{ input: `Task ${n}`, output: `Found ${n}` }]);
        expect(result.toolCalls[1].output).toEqual(n % 2 ? `stub ${n}` : [`About q${n}.`]);
      }
    });

    test('outside a run the team behaves as before, and so it does in a live run beside a scripted one', async () => {
      const execute = vi.fn(() => 'real');
      const brain = (results) => (results ? 'Own answer.' : searching('own'));
      const team = framework.build({ name: 'analyst', brain, tools: { search: { schema: Query, execute } } });
      const options = {
        mode,
        script: { analyst: [searching('a'), { text: 'Scripted.', delay: 50 }] },
        tools: { search: () => 'stub' },
      };
      await run(team, 'Go', options);
      const [result, outside] = await Promise.all([run(team, 'Go', options), run(team, 'Go', { mode })]);
      expect(await framework.ask(team, 'Go')).toBe('Own answer.');
      expect([result.text, result.toolCalls.length, outside.text]).toEqual(['Scripted.', 1, 'Own answer.']);
      expect(execute.mock.calls.map(([input]) => input)).toEqual([{ q: 'own' }, { q: 'own' }]);
    });

    test('a list of messages reaches the model', async () => {
      const prompt = [
        { role: 'user', content: 'I am Ada.' },
        { role: 'assistant', content: 'Hello, Ada.' },
        { role: 'user', content: 'Who am I?' },
      ];
      const result = await go(analyst, { script: { analyst: ({ input }) => input } }, prompt);
      expect(result.text).toBe('Who am I?');
      expect(result).toHavePrompted('analyst', 'Hello, Ada.');
    });

    test('a conversation has the history and the context, and verdicts cover the new turn', async () => {
      const team = framework.build(analyst);
      const first = await run(team, 'Find otters', {
        mode,
        context: { user: 'Ada' },
        script: { analyst: [searching('otters'), 'Found them.'] },
      });
      const second = await run(team, 'Thanks', { mode, after: first, script: { analyst: ['Welcome.'] } });
      const third = await run(team, 'Bye', { mode, after: second, script: { analyst: ['Bye.'] } });
      expect(second.outline()).toBe('Run completed\n  analyst\n    "Welcome."');
      expect(second).not.toHaveUsedTool('search');
      for (const text of ['Find otters', 'About otters.', 'Found them.', 'Welcome.', 'Bye'])
        expect(third).toHavePrompted('analyst', text);
      expect(third.context).toEqual({ user: 'Ada' });
      expect(await run(team, 'Other', { mode, after: first, script: { analyst: ['Yes.'] } })).not.toHavePrompted(
        'analyst',
        'Thanks',
      );
    });

    test('each turn of a conversation runs its own calls', async () => {
      const execute = vi.fn(search.execute);
      const team = framework.build({ name: 'analyst', tools: { search: { ...search, execute } } });
      const turn = (q, after) => run(team, 'Go', { mode, after, script: { analyst: [searching(q), 'Found.'] } });
      const second = await turn('b', await turn('a'));
      expect(execute).toHaveBeenCalledTimes(2);
      expect(second).toHaveUsedTool('search', { output: ['About b.'] });
    });

    describe.skipIf(framework.lacksApprovals)('approvals', () => {
      const clerkWith = (execute) => ({
        name: 'clerk',
        tools: { refund: { schema: z.object({ n: z.number() }), execute, needsApproval: true } },
      });
      const refund = (n) => ({ tool: 'refund', input: { n } });

      test('a run that stops for a human is interrupted', async () => {
        const execute = vi.fn();
        const result = await go(clerkWith(execute), { script: { clerk: [refund(1), 'Done.'] } });
        expect(result.outline()).toBe(
          'Run was interrupted\n  clerk\n    refund({ n: 1 }) pending (approval requested)',
        );
        expect(result).not.toHaveUsedTool('refund');
        expect(execute).not.toHaveBeenCalled();
      });

      test('`approve` answers each request, in one trace', async () => {
        const execute = vi.fn(({ n }) => `Paid ${n}`);
        const approve = vi.fn(async ({ input }) => input.n < 100);
        const team = framework.build(clerkWith(execute));
        const result = await run(team, 'Go', {
          mode,
          approve,
          script: { clerk: [refund(1), refund(500), refund(2), 'Done.'] },
        });
        expect(result.outline()).toBe(
          lines(
            'Run completed',
            '  clerk',
            '    refund({ n: 1 }) = "Paid 1" (approval granted)',
            '    refund({ n: 500 }) rejected: denied (approval denied)',
            '    refund({ n: 2 }) = "Paid 2" (approval granted)',
            '    "Done."',
          ),
        );
        expect(approve.mock.calls.map(([call]) => call)).toEqual(
          [1, 500, 2].map((n) => ({ name: 'refund', by: 'clerk', input: { n }, status: 'pending' })),
        );
        expect(execute).toHaveBeenCalledTimes(2);

        const next = await run(team, 'Again', {
          mode,
          approve,
          after: result,
          script: { clerk: [refund(3), 'Done.'] },
        });
        expect(next.toolCalls).toMatchObject([{ output: 'Paid 3' }]);
        expect(next).toHavePrompted('clerk', 'Paid 2');
        expect(await run(team, 'Other', { mode, after: result, script: { clerk: ['Yes.'] } })).not.toHavePrompted(
          'clerk',
          'Paid 3',
        );
      });

      test('two requests of one turn', async () => {
        const script = { clerk: [[refund(1), refund(2)], 'Done.'] };
        const result = await go(
          clerkWith(() => 'Paid'),
          { script, approve: ({ input }) => input.n === 2 },
        );
        expect(result.toolCalls.map(({ status }) => status)).toEqual([
          'rejected',
          framework.dropsCallsBesideDenial ? 'pending' : 'ok',
        ]);
      });

      test.runIf(framework.approvesSubAgents)("a sub-agent's request", async () => {
        const manager = { name: 'manager', subAgents: [clerkWith(() => 'Paid')] };
        const script = { manager: [delegate('clerk', 'Refund'), 'Done.'], clerk: [refund(1), 'Refunded.'] };
        const stopped = await go(manager, { script });
        expect(stopped.status).toBe('interrupted');
        expect(stopped).toHaveUsedTool('refund', { by: 'clerk', status: 'pending' });
        const approve = vi.fn(() => true);
        expect((await go(manager, { script, approve })).outline()).toBe(
          lines(
            'Run completed',
            '  manager',
            '    ↳ clerk("Refund")',
            '        refund({ n: 1 }) = "Paid" (approval granted)',
            '        "Refunded."',
            '    "Done."',
          ),
        );
        expect(approve.mock.calls).toEqual([[{ name: 'refund', by: 'clerk', input: { n: 1 }, status: 'pending' }]]);
      });
    });
  });
}
