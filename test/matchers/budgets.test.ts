import { run } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import { expect, test } from 'vitest';
import { traceOf } from '../../src/trace/read.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun, delegatingRun, reportedRun } from '../support/runs.ts';
import { ownModel } from '../support/teams.ts';
import { gist, relayRun, why } from './support.ts';

const within = (budget) => (it) => it.toFinishWithin(budget);
const usage = { prompt: 10, completion: 5 };

test('`by` counts the calls and handoffs of that agent alone', async () => {
  const result = await contentRun();
  expect(why(fails(result, within({ by: 'researcher', steps: 2, toolCalls: 0, handoffs: 1 })))).toBe(
    [
      'researcher went over the budget:',
      '  steps: 2, within the limit of 2',
      '  toolCalls: 1, over the limit of 0',
      '  handoffs: 1, within the limit of 1',
    ].join('\n'),
  );
  passes(result, within({ by: 'writer', toolCalls: 0, handoffs: 0 }));
});

test('time in which activations of an agent overlap counts once', async () => {
  const result = await relayRun('clerk', 'other', 'clerk', 'clerk', 'clerk');
  const periods = [
    [100, 110.004],
    [0, 500],
    [10, 40],
    [20, 30],
    [25, 50.25],
  ];
  for (const [index, [startMs, endMs]] of periods.entries())
    Object.assign(traceOf(result).branches[index].activations[0], { startMs, endMs });
  expect(why(fails(result, within({ by: 'clerk', ms: 50 })))).toBe(
    'clerk went over the budget:\n  ms: 50.25, over the limit of 50',
  );
});

test('the time of a whole run needs no agents, and that of an agent needs its start and end', async () => {
  passes(await reportedRun({ result: 'Hi' }), within(60_000));
  expect(gist(throws(await reportedRun({ agents: ['ann', 'bob'] }), within({ by: 'ann', ms: 9 })))).toEqual([
    'It is unknown how long ann took. The system did not report the start and end of an agent as they happened.',
    'ann',
  ]);
});

test('a model call that failed spent no tokens', async () => {
  const script = {
    manager: [
      { delegate: 'analyst', input: 'Count', usage },
      { text: 'Done.', usage },
    ],
    analyst: [{ error: 'Down' }],
  };
  expect(why(passes(await delegatingRun({ script }), within({ tokens: 30 })))).toContain('tokens: 30, within');
});

test('a model call that the team left behind spent an unknown number', async () => {
  const team = () =>
    new Promise((resolve) => {
      const model = ownModel(() => new Promise(() => resolve('Done.')));
      new ToolLoopAgent({ id: 'clerk', model }).generate({ prompt: 'Go' }).catch(() => {});
    });
  expect(why(throws(await run(team, 'Go'), within({ tokens: 9 })))).toMatch(/^1 of 1 steps reported no tokens/);
});

test('a run that was aborted during a model call fails any budget', async () => {
  const controller = new AbortController();
  const model = ownModel(() => new Promise(() => controller.abort()));
  const result = await run(new ToolLoopAgent({ model }), 'Go', { signal: controller.signal, throwOnError: false });
  expect(why(fails(result, within({ tokens: 9 })))).toBe('The run did not complete: it was aborted.');
});

test("a plain system's token count is no count of anything else", async () => {
  const result = await reportedRun({ agents: ['ann', 'bob'], tokenUsage: { prompt: 4, completion: 3 } });
  fails(result, within({ tokens: 6 }));
  expect(gist(throws(result, within({ by: 'ann', steps: 9 })))).toEqual([
    'The steps of ann were not observed. A plain system does not report its model calls.',
    'ann',
  ]);
});
