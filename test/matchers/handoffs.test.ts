import { Agent, handoff } from '@openai/agents';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun, delegatingRun, plainRun, soloRun } from '../support/runs.ts';
import { member } from '../support/teams.ts';
import { gist, graphOf, relayRun, saying, why } from './support.ts';

test('a rejected transfer is no handoff, and is told once', async () => {
  const refused = { handoff: 'billing', refused: true };
  const result = await soloRun([refused, refused, { handoff: 'sales', refused: true }]);
  expect(fails(result, (it) => it.toHandoffTo(/billing/))).toMatchInlineSnapshot(`
    expect(run).toHandoffTo(/billing/)

    clerk requested a handoff to billing, but it was rejected with "Model tried to call unavailable tool 'transfer_to_billing'. Available tools: .".

    Run completed in 4 steps
        clerk
      >   → billing (rejected)
      >   → billing (rejected)
          → sales (rejected)
          "Done."
  `);
});

test('of two transfers in one turn, one is overridden', async () => {
  const script = { coordinator: [[{ handoff: 'researcher' }, { handoff: 'writer' }]], '*': ['Done.'] };
  const result = await contentRun({ script });
  const loser = result.handoffs[0].to === 'writer' ? 'researcher' : 'writer';
  expect(gist(fails(result, (it) => it.toHandoffTo(loser)))).toEqual([
    `coordinator requested a handoff to ${loser}, but it was overridden by another in the same turn.`,
    `→ ${loser} (overridden)`,
  ]);
  passes(result, (it) => it.toHaveNoErrors());
});

test('an agent does not hand off to itself, and asking again is a loop', async () => {
  const clerk = member('clerk', { handoffs: [() => clerk] });
  const again = { handoff: 'clerk' };
  const result = await run(clerk, 'Go', { script: { clerk: [again, again, again, 'Done.'] } });
  expect(why(fails(result, (it) => it.toHandoffTo('clerk')))).toBe(
    'clerk requested a handoff to clerk, but it already had control.',
  );
  expect(fails(result, (it) => it.toHaveNoLoops())).toMatchInlineSnapshot(`
    expect(run).toHaveNoLoops()

    clerk requested a handoff to clerk 3 times in vain.
    The limit is 2.

    Run completed in 4 steps
        clerk
      >   → clerk (overridden)
      >   → clerk (overridden)
      >   → clerk (overridden)
          "Done."
  `);
});

test('a transfer at the step limit is no handoff', async () => {
  const lead = member('lead', { handoffs: [member('writer')] });
  const script = { lead: ({ step }) => (step < 24 ? { tool: 'ghost', refused: true } : { handoff: 'writer' }) };
  expect(why(fails(await run(lead, 'Go', { script }), (it) => it.toHandoffTo('writer')))).toBe(
    'lead requested a handoff to writer, but the run ended before writer started.',
  );
});

test('a delegation is no handoff', async () => {
  const result = await delegatingRun();
  expect(gist(fails(result, (it) => it.toHandoffTo('analyst')))).toEqual([
    'analyst ran as a sub-agent of manager, and control returned. That is a delegation: use toDelegateTo("analyst").',
    '↳ analyst("Count the otters")',
  ]);
  expect(gist(fails(result, (it) => it.toHandoffTo('writer')))).toEqual([
    'Nothing handed off to writer.\nmanager answered instead: "There are 12 otters."',
    'manager',
  ]);
});

test('the first agent ran, but by no handoff', async () => {
  expect(gist(fails(await contentRun(), (it) => it.toHandoffTo('coordinator')))).toEqual([
    'Nothing handed off to coordinator.\nHandoffs: coordinator → researcher, researcher → writer.\ncoordinator ran, but not by a handoff.',
    'coordinator',
  ]);
});

test('only the agent that should have handed off is quoted, and only if it answered', async () => {
  expect(gist(fails(await relayRun('ann', 'bob'), (it) => it.toHandoffTo('cy', { from: 'ann' })))).toEqual([
    'Nothing handed off to cy.\nHandoffs: ann → bob.\nann answered instead: "Done."',
    'ann',
  ]);
  const mute = await plainRun((on) => on.onAgentStart('ann'));
  expect(gist(fails(mute, (it) => it.toHandoffTo('cy')))).toEqual(['Nothing handed off to cy.']);
});

test('a pipeline hands off by code', async () => {
  const result = await relayRun('ann', 'bob');
  expect(gist(passes(result, (it) => it.toHandoffTo('bob', { via: 'code' })))).toEqual([
    'ann handed off to bob once.',
    '→ bob (by code)',
  ]);
  fails(result, (it) => it.toHandoffTo('bob', { via: 'model' }));
});

test("a graph's node that runs again hands off to nobody", async () => {
  const graph = graphOf({ drafter: saying('Draft.') }, [
    ['drafter', ({ messages }) => (messages.length < 5 ? 'drafter' : '__end__')],
  ]);
  const result = await run(graph, 'Go');
  expect([result.metadata.totalAgentCalls, result.handoffs]).toEqual([4, []]);
});

test('a transfer tool is known by what it did, whatever its name', async () => {
  const billing = new Agent({ name: 'billing' });
  const triage = new Agent({ name: 'triage', handoffs: [handoff(billing, { toolNameOverride: 'escalate' })] });
  const result = await run(triage, 'Go', { script: { triage: [{ handoff: 'billing' }], billing: ['Paid.'] } });
  expect(why(throws(result, (it) => it.toHaveUsedTool('escalate')))).toBe(
    'escalate is a transfer tool, and transfers are not tool calls. Use toHandoffTo("billing").',
  );
});
