import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { fails, passes, throws } from '../support/messages.ts';
import { delegatingRun, plainRun, reportedRun } from '../support/runs.ts';
import { gist, graphOf, relayRun, saying, why } from './support.ts';

const answeredBy = (name) => (it) => it.toBeAnsweredBy(name);
const togetherRun = (...agents) =>
  plainRun((on) => {
    for (const agent of agents) on.onAgentStart(agent);
    for (const agent of agents) on.onAgentEnd(agent, 'Done.');
  });

test('in a pipeline, only the last agent answers', async () => {
  const result = await relayRun('ann', 'bob');
  passes(result, answeredBy('bob'));
  expect(gist(fails(result, answeredBy('ann')))).toEqual(['bob answered last: "Done."', 'bob']);
});

test('of agents that answered in parallel none was last, unless they are one agent', async () => {
  expect(gist(throws(await togetherRun('ann', 'bob'), answeredBy('bob')))).toEqual([
    'ann, bob answered in parallel, so none of them was last. Use toHaveInvolvedAgents.',
    'ann',
    'bob',
  ]);
  passes(await togetherRun('ann', 'ann'), answeredBy('ann'));
});

test('an agent that was only named gives way to one that is known to have answered', async () => {
  expect(why(throws(await reportedRun({ agents: ['ann'] }), answeredBy('ann')))).toBe(
    'The system named ann, but did not report which agent answered.',
  );
  const result = await plainRun((on) => on.onAgentEnd('bob'), { agents: ['ann'] });
  expect(why(passes(result, answeredBy('bob')))).toBe('bob answered last.');
});

test('a node that says nothing does not answer', async () => {
  const result = await run(graphOf({ editor: saying('Final.'), save: () => ({}) }, [['editor', 'save']]), 'Go');
  passes(result, answeredBy('editor'));
  expect(result).toMatchInlineSnapshot(`
    Run completed
      editor
        "Final."
        → save (by code)
      save
  `);
});

test('a sub-agent is mentioned only where it explains a failure', async () => {
  const result = await delegatingRun();
  for (const message of [fails(result, answeredBy('writer')), passes(result, answeredBy(/manager|analyst/))])
    expect(why(message)).toBe('manager answered last: "There are 12 otters."');
});
