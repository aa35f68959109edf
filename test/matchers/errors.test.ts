import { generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { APICallError, stepCountIs, ToolLoopAgent } from 'ai';
import { expect, test } from 'vitest';
import { OwnChatModel } from '../conformance/frameworks/langchain.ts';
import { fails, passes } from '../support/messages.ts';
import { delegatingRun, plainRun, soloRun } from '../support/runs.ts';
import { looseTool, member, ownModel, unreachableModel } from '../support/teams.ts';
import { abortedRun, failing, gist, graphOf, pendingRun, saying, why } from './support.ts';

const noErrors = (it) => it.toHaveNoErrors();

test('a refused call and a refused transfer are both listed', async () => {
  const result = await soloRun([
    { tool: 'ghost', refused: true },
    { handoff: 'nobody', refused: true },
  ]);
  expect(fails(result, noErrors)).toMatchInlineSnapshot(`
    expect(run).toHaveNoErrors()

    The run completed, but with 2 errors:
      clerk asked for ghost, but it never ran: it was rejected (not available) with "Model tried to call unavailable tool 'ghost'. Available tools: .".
      clerk requested a handoff to nobody, but it was rejected with "Model tried to call unavailable tool 'transfer_to_nobody'. Available tools: .".

    Run completed in 3 steps
        clerk
      >   ghost({}) rejected: not available
      >   → nobody (rejected)
          "Done."
  `);
});

test('a model call that was retried is an error all the same', async () => {
  const responseHeaders = { 'retry-after-ms': '0' };
  const busy = new APICallError({ message: 'Busy', url: '', requestBodyValues: {}, statusCode: 503, responseHeaders });
  const result = await run(new ToolLoopAgent({ id: 'clerk', model: ownModel(busy, 'Done.') }), 'Go');
  expect(gist(fails(result, noErrors))).toEqual([
    `The run completed, but with 1 error:\n  clerk's model failed with "Busy", and was retried.`,
    '"Done."',
  ]);
});

test("a sub-agent's failure is listed once, though the call above it threw too", async () => {
  const analyst = member('analyst');
  const tools = { count: looseTool(() => generate(analyst, 'Count', {})) };
  const script = { manager: [{ tool: 'count' }, 'Done.'], analyst: [{ error: 'Down' }] };
  expect(fails(await run(member('manager', { tools }), 'Go', { script }), noErrors)).toMatchInlineSnapshot(`
    expect(run).toHaveNoErrors()

    The run completed, but with 1 error:
      analyst's model failed with "Down".

    Run completed in 3 steps
        manager
          ↳ analyst("Count")
      >       failed: "Down"
          "Done."
  `);
});

test("a tool's own error is listed, though its sub-agent did well", async () => {
  const analyst = member('analyst');
  const tools = { count: looseTool(() => generate(analyst, 'Count', {}).then(failing('Not a number'))) };
  const script = { manager: [{ tool: 'count' }, 'Done.'], analyst: ['Many.'] };
  expect(fails(await run(member('manager', { tools }), 'Go', { script }), noErrors)).toMatchInlineSnapshot(`
    expect(run).toHaveNoErrors()

    The run completed, but with 1 error:
      manager called count, but it threw "Not a number".

    Run completed in 3 steps
        manager
      >   count({}) threw "Not a number"
            ↳ analyst("Count")
                "Many."
          "Done."
  `);
});

test('a sub-agent that hit its cap is an error of a run that completed', async () => {
  const tools = { search: looseTool(() => 'ok') };
  const analyst = new ToolLoopAgent({ id: 'analyst', model: unreachableModel(), tools, stopWhen: stepCountIs(2) });
  const count = looseTool(async () => (await analyst.generate({ prompt: 'Count' })).text);
  const script = { manager: [{ tool: 'count' }, 'Done.'], analyst: () => ({ tool: 'search' }) };
  expect(gist(fails(await run(member('manager', { tools: { count } }), 'Go', { script }), noErrors))).toEqual([
    'The run completed, but with 1 error:\n  analyst stopped at its step limit.',
    '↳ analyst("Count")',
  ]);
});

test('an agent that the team did not wait for is an error', async () => {
  const team = () =>
    new Promise((resolve) => {
      const model = ownModel(() => new Promise(() => resolve('Done.')));
      new ToolLoopAgent({ id: 'clerk', model }).generate({ prompt: 'Go' }).catch(() => {});
    });
  expect(fails(await run(team, 'Go'), noErrors)).toMatchInlineSnapshot(`
    expect(run).toHaveNoErrors()

    The run completed, but with 1 error:
      clerk never finished: it threw, or the team did not wait for it.

    Run completed in 1 step
      > clerk
          unfinished
        returned "Done."
  `);
});

test('a plain system need not report the end of an agent', async () => {
  passes(await plainRun((on) => on.onAgentStart('clerk')), noErrors);
});

test('what a plain system reports is listed under its source', async () => {
  const result = await plainRun((on) => {
    on.onAgentStart('ann');
    on.onError('ann', new Error('Slow'));
    on.onAgentEnd('ann', 'Done.');
    on.onAgentStart('bob');
    on.onToolUse('bob', 'save');
    on.onError('bob', new Error('Down'));
    on.onError(undefined, 'Low on disk');
  });
  expect(fails(result, noErrors)).toMatchInlineSnapshot(`
    expect(run).toHaveNoErrors()

    The run completed, but with 3 errors:
      bob failed with "Down".
      ann reported "Slow".
      The system reported "Low on disk".

    Run completed
        ann
          "Done."
          → bob (by code)
      > bob
          save()
          failed: "Down"
      > ann reported an error: "Slow"
      > the system reported an error: "Low on disk"
        returned "Done."
  `);
});

test("a node's own error is its failure", async () => {
  const graph = graphOf({ drafter: saying('Draft.'), editor: failing('No ink') }, [['drafter', 'editor']]);
  expect(fails(await run(graph, 'Go', { throwOnError: false }), noErrors)).toMatchInlineSnapshot(`
    expect(run).toHaveNoErrors()

    The run did not complete: it failed with "No ink".
      editor failed with "No ink".

    Run failed
        drafter
          "Draft."
          → editor (by code)
      > editor
          failed: "No ink"
  `);
});

test('a run that did not complete says how it ended, and blames no agent for it', async () => {
  const late = await run(() => new Promise(() => {}), 'Go', { timeout: 1, throwOnError: false });
  expect([await abortedRun(), await pendingRun(), late].map((result) => why(fails(result, noErrors)))).toEqual([
    'The run did not complete: it was aborted.',
    'The run did not complete: it was interrupted.',
    'The run did not complete: it timed out.',
  ]);
});

test('steps after the cap do not count towards it', async () => {
  const agentOf = (id) =>
    new ToolLoopAgent({
      id,
      model: unreachableModel(),
      tools: { search: looseTool(() => 'ok') },
      stopWhen: stepCountIs(3),
    });
  const team = async (prompt) => {
    await agentOf('clerk').generate({ prompt });
    return agentOf('writer').generate({ prompt });
  };
  const result = await run(team, 'Go', { script: { writer: ['Done.'], clerk: () => ({ tool: 'search' }) } });
  expect(why(fails(result, noErrors))).toBe(
    'The run did not complete: it stopped at the step limit, a cap that it reached after 3 steps.',
  );
});

test('a delegation that went well is no error', async () => {
  passes(await delegatingRun(), noErrors);
});

test("an agent's own error after a good step is listed", async () => {
  const clerk = async ({ messages }) => {
    await new OwnChatModel().invoke(messages);
    throw new Error('Bad reply');
  };
  const result = await run(graphOf({ clerk }, []), 'Go', { script: { clerk: ['Hi'] }, throwOnError: false });
  expect(gist(fails(result, noErrors))).toEqual([
    'The run did not complete: it failed with "Bad reply".\n  clerk failed with "Bad reply".',
    'clerk',
  ]);
});
