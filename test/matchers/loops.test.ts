import { generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { fails, passes, throws } from '../support/messages.ts';
import { plainRun, soloRun } from '../support/runs.ts';
import { member } from '../support/teams.ts';
import { gist, graphOf, relayRun, saying, upTo, why } from './support.ts';

const noLoops = (options) => (it) => it.toHaveNoLoops(options);
const cycleText = (path, count, limit = 2) =>
  `The cycle ${path} went round ${count} times with no new tool call.\nThe limit is ${limit}.`;

test('a cycle may go round as often as the limit', async () => {
  passes(await relayRun(...'ababa'), noLoops());
  expect(why(fails(await relayRun(...'ababa'), noLoops({ limit: 1 })))).toBe(cycleText('a → b → a', 2, 1));
  expect(why(passes(await relayRun(...'aba'), noLoops({ limit: 1 })))).toBe(
    'Nothing occurred more than once without progress.',
  );
});

test('a cycle is named without the way that led to it', async () => {
  expect(why(fails(await relayRun(...'xyabcabcabca'), noLoops()))).toBe(cycleText('a → b → c → a', 3));
});

test('of several cycles the most frequent is named, and of equals the first', async () => {
  expect(why(fails(await relayRun(...'abababacacacacada'), noLoops()))).toBe(cycleText('a → c → a', 4));
  expect(why(fails(await relayRun(...'abababacacaca'), noLoops()))).toBe(cycleText('a → b → a', 3));
});

test('visits to different workers are no loop', async () => {
  passes(await relayRun(...'sasbscsds'), noLoops());
});

test('the same agents in another order are the same cycle', async () => {
  fails(await relayRun(...'abcacbabca'), noLoops());
});

test('an agent that runs again and again hands off to nobody', async () => {
  passes(await relayRun(...'aaaaa'), noLoops());
  fails(await relayRun(...'aabaabaaba'), noLoops());
});

test('a new call starts the count again, and an old one does not', async () => {
  const searching = (input) => ({ agent: 'a', tool: 'search', input });
  passes(await relayRun(...'abab', searching(1), ...'baba'), noLoops());
  expect(why(fails(await relayRun(...'ab', searching(1), ...'bababa'), noLoops()))).toBe(cycleText('a → b → a', 3));
  fails(await relayRun(searching(1), ...'bab', searching(1), ...'ba'), noLoops());
});

test("a sub-agent's new call is progress for its parent", async () => {
  const rounds = (queryOf) =>
    plainRun((on) => {
      for (const round of upTo(4)) {
        on.onAgentStart('lead');
        on.onMessage('lead', 'scout', 'Look');
        on.onAgentStart('scout');
        on.onToolUse('scout', 'search', queryOf(round));
        on.onAgentEnd('scout');
        on.onAgentEnd('lead');
        on.onAgentStart('critic');
        on.onAgentEnd('critic');
      }
    });
  passes(await rounds((round) => round), noLoops());
  expect(why(fails(await rounds(() => 'same'), noLoops()))).toBe(cycleText('lead → critic → lead', 3));
});

test('parallel branches are no repetition of each other', async () => {
  const writer = member('writer', { handoffs: [() => editor] });
  const editor = member('editor', { handoffs: [writer] });
  const script = {
    editor: ({ messages }) => (messages.some(({ role }) => role === 'tool') ? 'Fine.' : { handoff: 'writer' }),
    writer: () => ({ handoff: 'editor' }),
  };
  const result = await run(() => Promise.all(['A', 'B', 'C'].map((task) => generate(editor, task, {}))), 'Go', {
    script,
  });
  expect(result.handoffs).toHaveLength(6);
  passes(result, noLoops({ limit: 1 }));
});

test('progress in any branch of a fan-out is progress', async () => {
  const rounds = (busy) =>
    plainRun((on) => {
      for (const round of upTo(4)) {
        on.onAgentStart('plan');
        on.onAgentEnd('plan');
        for (const agent of ['left', 'right']) on.onAgentStart(agent);
        if (busy) on.onToolUse(busy, 'search', round);
        for (const agent of ['left', 'right']) on.onAgentEnd(agent);
      }
    });
  for (const busy of ['left', 'right']) passes(await rounds(busy), noLoops());
  expect(why(fails(await rounds(), noLoops()))).toBe(cycleText('plan → left → plan', 3));
});

test("a graph's cycle is found", async () => {
  const graph = graphOf({ drafter: saying('Draft.'), critic: saying('Again.') }, [
    ['drafter', 'critic'],
    ['critic', ({ messages }) => (messages.length < 8 ? 'drafter' : '__end__')],
  ]);
  expect(gist(fails(await run(graph, 'Go'), noLoops()))).toEqual([
    cycleText('drafter → critic → drafter', 3),
    ...upTo(3).map(() => '→ drafter (by code)'),
  ]);
});

test('a call that fails in new ways is no loop, and one that fails alike is', async () => {
  const saving = (messageOf) => {
    let attempt = 0;
    const save = () => Promise.reject(new Error(messageOf(attempt++)));
    return soloRun([{ tool: 'save' }, { tool: 'save' }, { tool: 'save' }], { save });
  };
  passes(await saving(String), noLoops());
  fails(await saving(() => 'Disk full'), noLoops());
});

test('refused transfers to different agents are no loop', async () => {
  passes(await soloRun(['ann', 'bob', 'cy'].map((handoff) => ({ handoff, refused: true }))), noLoops());
});

test('`ignore` leaves out the tools that it lists, and no others', async () => {
  const result = await soloRun(
    upTo(3).flatMap(() => [{ tool: 'poll' }, { tool: 'search' }]),
    { wait: () => 'ok' },
  );
  expect(why(fails(result, noLoops({ ignore: ['poll', 'wait'] })))).toBe(
    'clerk called search 3 times with the same input and result.\nThe limit is 2.',
  );
});

test('calls without a reported input could all be the same', async () => {
  const using = (...inputs) => plainRun((on) => inputs.map((input) => on.onToolUse('clerk', 'poll', input)));
  passes(await using(undefined, undefined), noLoops());
  passes(await using(1, 2, undefined), noLoops());
  passes(await relayRun(...['a', 'b', 'c'].map((tool) => ({ agent: 'clerk', tool }))), noLoops());
  for (const inputs of [
    [undefined, undefined, undefined],
    [1, undefined, undefined],
  ]) {
    expect(why(throws(await using(...inputs), noLoops()))).toBe(
      'clerk called poll 3 times, but the system never reported the inputs, so progress cannot be told from a loop.',
    );
  }
});

test('a certain loop fails, whatever else is unknown', async () => {
  const polling = { agent: 'a', tool: 'poll' };
  fails(await relayRun(polling, 'b', polling, 'b', polling, 'b', polling), noLoops());
});

test('agents that overlap hand off to nobody, and so make no cycle', async () => {
  const result = await plainRun((on) => {
    on.onAgentStart('watcher');
    for (const agent of 'abababa') {
      on.onAgentStart(agent);
      on.onAgentEnd(agent);
    }
  });
  expect(result.handoffs).toEqual([]);
  passes(result, noLoops());
});
