import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun, delegatingRun, plainRun } from '../support/runs.ts';
import { looseTool, member } from '../support/teams.ts';
import { gist, graphOf, saying, why } from './support.ts';

const ask = { delegate: 'analyst', input: 'Count' };

/** A plain system whose manager delegates to an analyst, which ends as `end` says. */
const reportedDelegation = (end) =>
  plainRun((on) => {
    on.onAgentStart('manager');
    on.onMessage('manager', 'analyst', 'Count');
    on.onAgentStart('analyst');
    end(on);
    on.onAgentEnd('manager', 'Done.');
  });

test('says who delegated, and what came back', async () => {
  const result = await delegatingRun();
  expect(why(fails(result, (it) => it.toDelegateTo('analyst', { from: 'writer' })))).toBe(
    'manager delegated to analyst, but writer did not.',
  );
  expect(why(fails(result, (it) => it.toDelegateTo('analyst', { output: 'None.' })))).toBe(
    'manager delegated to analyst once, with different output:\n\n  - "None."\n  + "I count 12."',
  );
});

test('lists the sub-agents that ran instead', async () => {
  expect(gist(fails(await delegatingRun(), (it) => it.toDelegateTo('writer')))).toEqual([
    'Nothing delegated to writer.\nSub-agents that ran: analyst.',
  ]);
  expect(gist(fails(await contentRun(), (it) => it.toDelegateTo('editor')))).toEqual([
    'Nothing delegated to editor.\nSub-agents that ran: none.',
  ]);
});

test('names a call that started no sub-agent', async () => {
  const script = { manager: [{ tool: 'analyst', input: {}, refused: true }, 'Done.'] };
  expect(fails(await delegatingRun({ script }), (it) => it.toDelegateTo('analyst'))).toMatchInlineSnapshot(`
    expect(run).toDelegateTo("analyst")

    Nothing delegated to analyst.
    Sub-agents that ran: none.
    manager's call to analyst started no sub-agent.

    Run completed in 2 steps
        manager
      >   analyst({}) rejected: invalid input
          "Done."
  `);
});

test('a sub-agent that failed has no answer', async () => {
  const results = [
    await delegatingRun({ script: { manager: [ask, 'Done.'], analyst: [{ error: 'Down' }] } }),
    await reportedDelegation((on) => on.onError('analyst', new Error('Down'))),
  ];
  for (const result of results) {
    expect(why(fails(result, (it) => it.toDelegateTo('analyst', { output: /./ })))).toBe(
      'manager delegated to analyst, but analyst never answered.',
    );
    passes(result, (it) => it.toHaveSentMessage({ to: 'analyst', content: 'Count' }));
    fails(result, (it) => it.toHaveSentMessage({ from: 'analyst' }));
  }
});

test('an answer that a plain system kept to itself cannot be judged', async () => {
  const result = await reportedDelegation((on) => on.onAgentEnd('analyst'));
  passes(result, (it) => it.toDelegateTo('analyst', { input: 'Count' }));
  expect(gist(throws(result, (it) => it.toDelegateTo('analyst', { output: '12' })))).toEqual([
    'manager delegated to analyst, but the system never reported its output, so there is nothing to compare.',
    '↳ analyst("Count")',
  ]);
});

test('a graph under a tool is one delegation, which its last node answers', async () => {
  const desk = graphOf({ drafter: saying('Draft.'), editor: ({ messages }) => saying(`On ${messages[0].text}.`)() }, [
    ['drafter', 'editor'],
  ]);
  const write = looseTool(async ({ topic }) => (await desk.invoke({ messages: [topic] })).messages.at(-1).text);
  const calls = ['otters', 'beavers'].map((topic) => ({ tool: 'write', input: { topic } }));
  const manager = member('manager', { tools: { write } });
  const result = await run(manager, 'Go', { script: { manager: [...calls, 'Done.'] } });
  expect(result).toMatchInlineSnapshot(`
    Run completed
      manager
        ↳ drafter("otters")
            "Draft."
            → editor (by code)
          editor
            "On otters."
        ↳ drafter("beavers")
            "Draft."
            → editor (by code)
          editor
            "On beavers."
        "Done."
  `);
  expect(result.delegations).toEqual([
    { from: 'manager', to: 'drafter', input: 'otters', output: 'On otters.' },
    { from: 'manager', to: 'drafter', input: 'beavers', output: 'On beavers.' },
  ]);
  fails(result, (it) => it.toDelegateTo('editor'));
  passes(result, (it) => it.toHaveSentMessage({ from: 'editor', to: 'manager', content: 'On ', times: 2 }));
});
