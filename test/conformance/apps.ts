import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { errorOf, fails, passes, throws } from '../support/messages.ts';

const Order = z.object({ id: z.string() });
const call = (tool, id = '7') => ({ tool, input: { id } });

/** What apps need beyond routing, on every framework: human review, real tools and what each step was given. */
export function appConformance(framework) {
  describe.each(['generate', 'stream'])(`${framework.name}, in mode %s`, (mode) => {
    const desk = (needsApproval = true, rest = {}) => {
      const refund = vi.fn(({ id }) => `Refunded ${id}.`);
      const lookup = vi.fn(() => 'Paid.');
      const tools = {
        refund: { schema: Order, execute: refund, needsApproval },
        lookup: { schema: Order, execute: lookup },
      };
      const team = framework.build({ name: 'clerk', tools, ...rest });
      return { refund, lookup, go: (options, prompt = 'Go') => run(team, prompt, { mode, ...options }) };
    };
    const asking = { clerk: [call('lookup'), call('refund')] };
    const whole = { clerk: [...asking.clerk, 'Done.'] };

    describe.skipIf(framework.lacksApprovals)('approvals', () => {
      test('a run that waits lists its request', async () => {
        const result = await desk().go({ script: asking });
        expect(result.interrupts).toEqual([{ name: 'refund', by: 'clerk', input: { id: '7' }, status: 'pending' }]);
        expect(result.toolCalls.map(({ approval }) => approval)).toEqual([undefined, 'requested']);
        passes(result, (it) => it.toHaveRequestedApproval('refund', { by: 'clerk', input: { id: '7' }, times: 1 }));
        expect(fails(result, (it) => it.toHaveRequestedApproval('lookup')).text).toContain(
          'clerk called lookup, but no approval was requested.',
        );
        expect(result).not.toHaveUsedTool('refund');
      });

      test.each([
        [true, 'granted', '= "Refunded 7."'],
        [false, 'denied', 'rejected: denied'],
      ])(
        'the answer %s is in the trace, and in an outline unless an option leaves it out',
        async (answer, approval, outcome) => {
          const result = await desk().go({ script: whole, approve: () => answer });
          passes(result, (it) => it.toHaveUsedTool('refund', { approval }));
          fails(result, (it) => it.toHaveUsedTool('refund', { approval: answer ? 'denied' : 'granted' }));
          expect(result).toHaveRequestedApproval('refund', { times: 1 });
          expect(result.outline()).toContain(`refund({ id: "7" }) ${outcome} (approval ${approval})\n`);
          expect(result.outline({ approvals: false })).not.toContain('approval');
          expect({ ...result.toolCalls[1] }.approval).toBe(approval);
          expect(result.interrupts).toEqual([]);
        },
      );

      test('a gate that was removed shows', async () => {
        fails(await desk(false).go({ script: whole, approve: () => true }), (it) =>
          it.toHaveRequestedApproval('refund'),
        );
        const [gated, open] = await Promise.all(
          [true, false].map((isGated) => desk(isGated).go({ script: whole, approve: () => true })),
        );
        expect(open.outline()).not.toBe(gated.outline());
        expect((await errorOf(desk(false).go({ script: asking }))).message).toContain(
          'If you expected a pause: refund ran without a request for approval.',
        );
      });

      test('the model is told why a call was denied', async () => {
        const { go, refund } = desk();
        const result = await go({ script: whole, approve: () => ({ deny: 'Over the limit' }) });
        expect(result).toHavePrompted('clerk', 'Over the limit', { step: -1 });
        expect(result).toHaveUsedTool('refund', { approval: 'denied', status: 'rejected' });
        expect(refund).not.toHaveBeenCalled();
      });

      test(framework.canEdit ? 'an edit runs with its input' : 'an edit is refused', async () => {
        const { go, refund } = desk();
        const running = go({ script: whole, approve: () => ({ input: { id: '8' } }) });
        if (framework.canEdit)
          expect(await running).toHaveUsedTool('refund', { input: { id: '8' }, approval: 'granted', times: 1 });
        else
          expect((await errorOf(running)).message).toMatch(
            /returned \{ input \} for clerk's call to refund, which .* cannot express/,
          );
        expect(refund.mock.calls.map(([{ id }]) => id)).toEqual(framework.canEdit ? ['8'] : []);
      });

      test.each([{ deny: 5 }, { input: 'x' }, { deny: 'No', input: {} }, 'yes'])('%j is no answer', async (answer) => {
        expect((await errorOf(desk().go({ script: whole, approve: () => answer }))).message).toContain(
          '`approve` must return true, false',
        );
      });

      test('an interrupted run is resumed, in as many ways as the test likes', async () => {
        const { go, refund, lookup } = desk();
        const after = await go({ script: asking, context: { user: 'Ada' } });
        const resume = (answer) => go({ after, approve: () => answer, script: { clerk: ['Done.'] } }, null);
        const [granted, denied, again] = [await resume(true), await resume({ deny: 'Too late' }), await resume(true)];
        for (const result of [granted, again]) {
          expect(result.outline({ approvals: true })).toBe(
            'Run completed\n  clerk\n    refund({ id: "7" }) = "Refunded 7." (approval granted)\n    "Done."',
          );
          expect(result).toHavePrompted('clerk', 'Paid.');
          expect(result.context).toEqual({ user: 'Ada' });
        }
        expect(denied).toHaveUsedTool('refund', { by: 'clerk', approval: 'denied', status: 'rejected', times: 1 });
        expect(denied).toHavePrompted('clerk', 'Too late');
        expect([refund.mock.calls.length, lookup.mock.calls.length, after.toolCalls[1].approval]).toEqual([
          2,
          1,
          'requested',
        ]);
        expect(await go({ after: granted, script: { clerk: ['Bye.'] } }, 'Thanks')).toHavePrompted(
          'clerk',
          'Refunded 7.',
        );
      });

      test('a resume needs an interrupted run, and answers', async () => {
        const { go } = desk();
        const [waiting, done] = [await go({ script: asking }), await go({ script: { clerk: ['Hi.'] } })];
        const messageOf = async (...args) => (await errorOf(go(...args))).message;
        expect(await messageOf({ after: waiting }, null)).toContain('takes `approve`');
        expect(await messageOf({ after: waiting, approve: () => true })).toContain('pass null as the prompt');
        expect(await messageOf({ after: done, approve: () => true }, null)).toContain(
          'but the one in `after` completed',
        );
        expect(await messageOf({ approve: () => true }, null)).toContain('the prompt must be');
      });
    });

    describe('realTools', () => {
      test.each([false, ['lookup'], [/^look/g]])('%j keeps another tool from running', async (realTools) => {
        const { go, refund } = desk(false);
        const tools = realTools ? {} : { lookup: () => 'Stubbed.' };
        const error = await errorOf(
          go({ script: { clerk: [call('lookup'), ...whole.clerk] }, tools, realTools, throwOnError: false }),
        );
        expect([error.name, refund.mock.calls]).toEqual(['UsageError', []]);
        expect(error.message).toContain('clerk called refund, which `realTools` does not allow. It did not run.');
      });

      test.skipIf(framework.lacksApprovals)(
        'a call that is denied, a handoff and a sub-agent that the framework shows need no entry',
        async () => {
          const subAgents = framework.delegate ? [] : [{ name: 'analyst' }];
          const handoffs = framework.hasHandoffs ? [{ name: 'writer' }] : [];
          const turns = [
            call('refund'),
            ...subAgents.map(() => ({ delegate: 'analyst', input: 'Count' })),
            handoffs[0] ? { handoff: 'writer' } : 'Done.',
          ];
          const options = { script: { clerk: turns, '*': ['Done.'] }, realTools: false, approve: () => false };
          expect((await desk(true, { subAgents, handoffs }).go(options)).text).toBe('Done.');
        },
      );
    });

    describe('what each step was given', () => {
      test('is in its fields, and its prompt is made on demand', async () => {
        const { steps } = await desk(false).go({ script: whole });
        expect({ ...steps[0] }).toMatchObject({
          agent: 'clerk',
          requested: ['lookup'],
          tools: steps[2].tools,
          toolChoice: 'auto',
        });
        expect(Object.keys(steps[0])).not.toContain('prompt');
        expect(steps[0].prompt.at(-1)).toEqual({ role: 'user', content: 'Go' });
        expect(steps[0].prompt[0].content).toContain('You are the clerk.');
        expect(steps[1].prompt.at(-1)).toEqual({ role: 'tool', content: 'Paid.' });
        expect(steps[2].tools).toEqual(expect.arrayContaining(['lookup', 'refund']));
        expect(steps[2].toolChoice).toBe('auto');
      });

      test('can be asked of one step, or of all', async () => {
        const result = await desk(false).go({ script: whole });
        for (const step of [1, -1]) passes(result, (it) => it.toHavePrompted('clerk', 'Paid.', { step }));
        for (const step of [0, -3, 'every']) fails(result, (it) => it.toHavePrompted('clerk', 'Paid.', { step }));
        passes(result, (it) => it.toHavePrompted('clerk', 'You are the clerk', { step: 'every' }));
        expect(throws(result, (it) => it.toHavePrompted('clerk', 'Go', { step: 3 })).text).toContain(
          'clerk took 3 steps, so it has no step 3.',
        );
      });
    });
  });
}
