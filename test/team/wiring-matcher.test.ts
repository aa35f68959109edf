import { entrypoint } from '@langchain/langgraph';
import { expect, test } from 'vitest';
import { support } from '../../examples/src/ai-sdk-support.ts';
import { contentTeam } from '../../examples/src/content-team.ts';
import { manager } from '../../examples/src/hierarchy.ts';
import { author } from '../../examples/src/langchain-deep-agent.ts';
import { travelDesk } from '../../examples/src/langgraph-swarm.ts';
import { triage } from '../../examples/src/openai-triage.ts';
import { research } from '../../examples/src/research-pipeline.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun } from '../support/runs.ts';
import { looseTool, member, ownModel } from '../support/teams.ts';

const wellWired = (assertion) => assertion.toBeWellWired();

test.each(Object.entries({ contentTeam, manager, author, travelDesk, triage }))(
  'the example %s is sound',
  (_, team) => {
    expect(team).toBeWellWired();
  },
);

test('negated, it says what it checked and what it could not', () => {
  expect(passes(contentTeam, wellWired)).toMatchInlineSnapshot(`
    expect(team).not.toBeWellWired()

    Nothing is wrong with the 3 agents and 3 handoffs of coordinator.
  `);
  expect(passes(manager, wellWired)).toMatchInlineSnapshot(`
    expect(team).not.toBeWellWired()

    Nothing is wrong with the 1 agent and 0 handoffs of manager.

    Not checked: The agent behind manager's tool analyst is hidden, as are its tools. The agent behind manager's tool editor is hidden, as are its tools.
  `);
});

test('it lists every problem, and calls no model, prompt or tool', () => {
  const calls = [];
  const note = (name) => () => calls.push(name);
  const config = () => ({
    model: ownModel(note('model')),
    prompt: note('prompt'),
    tools: { search: looseTool(note('tool')) },
  });
  const clerk = member('clerk', { ...config(), handoffs: [member('writer')] });
  expect(fails(member('lead', { ...config(), handoffs: [clerk] }), wellWired)).toMatchInlineSnapshot(`
    expect(team).toBeWellWired()

    Found 2 problems:
    - clerk cannot hand off to writer, because the first agent, lead, does not list it. Add writer to the handoffs of lead.
    - lead, clerk have different tools named search, and all of them will run the same one. Rename one, or share one tool.
  `);
  expect(calls).toEqual([]);
});

test('a run is a misuse', async () => {
  expect(throws(await contentRun(), wellWired)).toMatchInlineSnapshot(`
    expect(team).toBeWellWired()

    Received a run. Pass the team itself.
  `);
});

test('an argument is a misuse', () => {
  expect(throws(contentTeam, (assertion) => assertion.toBeWellWired({ strict: true }))).toMatchInlineSnapshot(`
    expect(team).toBeWellWired({ strict: true })

    This matcher takes no arguments, but it got 1.
  `);
});

test('a team with no readable graph is a misuse', () => {
  expect(throws(support, wellWired)).toMatchInlineSnapshot(`
    expect(team).toBeWellWired()

    The team has no wiring that can be checked. The AI SDK has no graph: any agents that its tools call are hidden.
  `);
  expect(throws(research, wellWired)).toMatchInlineSnapshot(`
    expect(team).toBeWellWired()

    The team has no wiring that can be checked. A function declares nothing: its agents, tools and handoffs show only when it runs.
  `);
  expect(throws({ invoke() {} }, wellWired)).toMatchInlineSnapshot(`
    expect(team).toBeWellWired()

    The team has no wiring that can be checked. A plain system declares nothing: its agents, tools and handoffs show only when it runs.
  `);
  const flow = entrypoint('flow', async () => 'Done.');
  expect(() => expect(flow).not.toBeWellWired()).toThrowErrorMatchingInlineSnapshot(`
    [UsageError: expect(team).not.toBeWellWired()

    The team has no wiring that can be checked. An entrypoint declares nothing: its agents, tools and handoffs show only when it runs.]
  `);
});

test('a value that is no team is a misuse', () => {
  expect(throws(undefined, wellWired)).toMatchInlineSnapshot(`
    expect(team).toBeWellWired()

    Undefined is not a team. A team is an agent or a function; any other system must have an invoke(), run(), or execute() method.
  `);
  expect(throws(Promise.resolve(contentTeam), wellWired)).toMatchInlineSnapshot(`
    expect(team).toBeWellWired()

    The team is a promise. Did you forget await?
  `);
});
