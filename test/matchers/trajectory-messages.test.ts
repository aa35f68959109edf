import { expect, test } from 'vitest';
import { z } from 'zod';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun, delegatingRun, plainRun, reportedRun, soloRun } from '../support/runs.ts';
import { gist, marked, relayRun, why } from './support.ts';

const follows = (events, options) => (it) => it.toFollowTrajectory(events, options);
const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((tool) => ({ tool }));
const numbered = (tool, n) => ({ tool, input: { n } });
const usingRun = (...calls) => plainRun((on) => calls.map(({ tool, input }) => on.onToolUse('clerk', tool, input)));

test('one group claims no order', async () => {
  expect(gist(passes(await usingRun(a, b, c), follows([c, a], { ordered: false })))).toEqual([
    'All of these happened.',
    'a()',
    'c()',
  ]);
});

test('an agent that never ran is named beside those that did', async () => {
  expect(why(fails(await contentRun(), follows([{ agent: 'editor' }])))).toBe(
    '{ agent: "editor" } did not happen.\neditor never ran.\nAgents that ran: coordinator, researcher, writer.',
  );
});

test('of a group, the entry that came too early is named', async () => {
  const result = await usingRun(numbered('d', 1), numbered('d', 2), a, b, c);
  expect(
    gist(
      fails(
        result,
        follows([
          [a, b],
          [c, d],
        ]),
      ),
    ),
  ).toEqual([
    '{ tool: "d" } should follow { tool: "a" }, { tool: "b" }, but it did not happen after that.',
    'd({ n: 2 })',
    'a()',
    'b()',
  ]);
});

test('an entry must follow all of a group', async () => {
  expect(
    gist(
      fails(
        await usingRun(a, c, b, d),
        follows([
          [a, b],
          [d, c],
        ]),
      ),
    ),
  ).toEqual([
    '{ tool: "c" } should follow { tool: "a" }, { tool: "b" }, but it did not happen after that.',
    'a()',
    'c()',
    'b()',
  ]);
});

test('only the group before the gap is pointed at', async () => {
  expect(gist(fails(await usingRun(a, d, b, c), follows([a, b, c, d])))).toEqual([
    '{ tool: "d" } should follow { tool: "c" }, but it did not happen after that.',
    'd()',
    'c()',
  ]);
});

test('an event that was parallel to any of a group is the nearest', async () => {
  const result = await soloRun([numbered('c', 1), [a, numbered('c', 2)], numbered('c', 3), b]);
  expect(gist(fails(result, follows([[a, b], c])))).toEqual([
    '{ tool: "c" } should follow { tool: "a" }, { tool: "b" }, but they were parallel: neither came first.',
    'a({}) = "ok"',
    'c({ n: 2 }) = "ok"',
    'b({}) = "ok"',
  ]);
});

test('an event is not parallel to itself', async () => {
  expect(why(fails(await usingRun(b, a), follows([a, { tool: /a|b/ }])))).toContain('it did not happen after that');
});

test('`exact` lists extra events of each kind', async () => {
  expect(
    gist(fails(await contentRun(), follows([{ handoff: 'writer' }, { agent: 'writer' }], { exact: true }))),
  ).toEqual([
    'All of these happened, but `exact` forbids 3 other events:\n  coordinator ran\n  coordinator handed off to researcher\n  researcher ran',
    'coordinator',
    '→ researcher',
    'researcher',
  ]);
});

test('a handoff by code comes after the work of one agent, and before the next agent', async () => {
  const result = await relayRun({ agent: 'ann', tool: 'a' }, 'bob');
  passes(result, follows([a, { handoff: 'bob', via: 'code' }, { agent: 'bob' }]));
  fails(result, follows([{ agent: 'bob' }, { handoff: 'bob' }]));
});

test('a delegation takes its filters', async () => {
  const result = await delegatingRun();
  passes(result, follows([{ delegate: 'analyst', from: 'manager', output: /12/ }]));
  fails(result, follows([{ delegate: 'analyst', input: 'Other' }]));
  passes(result, follows([{ delegate: 'analyst', input: 'Count the otters' }]));
});

test.each([
  ['a nested literal', { filter: { tags: ['x', true] } }],
  ['a matcher', { filter: expect.objectContaining({ tags: ['x', true] }) }],
  ['a matcher that is a plain object', { filter: { kind: 'mine', asymmetricMatch: (value) => Boolean(value?.tags) } }],
  ['a schema', { filter: z.object({ tags: z.array(z.any()) }) }],
  ['a schema that is a plain object', { filter: { kind: 'mine', '~standard': { validate: () => ({}) } } }],
  ['a deep literal', { a: { b: { c: { d: { e: 1 } } } } }],
])('an input is found by %s, among calls of other shapes', async (_name, input) => {
  const wanted = { filter: { tags: ['x', true] }, a: { b: { c: { d: { e: 1 } } } } };
  const result = await usingRun(...['text', null, { filter: null }, wanted].map((input) => ({ tool: 'a', input })));
  passes(result, follows([{ tool: 'a', input }]));
});

test('an input that was not reported stops the verdict only where it could change it', async () => {
  const result = await usingRun(numbered('a', 1), a, numbered('b', 2), numbered('b', 3));
  expect(gist(throws(result, follows([numbered('a', 9), b])))).toEqual([
    'clerk called a, but the system never reported its input, so there is nothing to compare.',
    'a()',
  ]);
  passes(result, follows([numbered('a', 1), b]));
  fails(result, follows([b, numbered('a', 9)]));
  fails(result, follows([numbered('a', 9), b], { exact: true }));
  throws(result, follows([a, numbered('a', 9), b, b], { exact: true }), 'never reported its input');
});

test('an agent without a known time stops only a verdict that needs its order', async () => {
  const result = await plainRun(
    (on) => {
      on.onAgentEnd('ann');
      on.onAgentEnd('bob');
    },
    { traces: [{ agent: 'cy', action: 'work', toolsUsed: ['a'] }] },
  );
  const [ann, bob] = [{ agent: 'ann' }, { agent: 'bob' }];
  expect(gist(throws(result, follows([ann, a])))).toEqual([
    'The system reported that cy called a, but not when, so the order is unknown.',
    'a()',
  ]);
  fails(result, follows([bob, ann]));
  fails(result, follows([a, b]));
  expect(marked(passes(await reportedRun({ agents: ['ann', 'bob'] }), follows([[bob, ann]])))).toEqual(['ann', 'bob']);
});

test('the order of agents does not forbid others', async () => {
  passes(await relayRun('ann', 'bob', 'ann'), (it) =>
    it.toHaveInvolvedAgents(['ann', 'bob'], { ordered: true, exact: true }),
  );
});

test('an input that was not reported is never taken for the one that came out of order', async () => {
  const wanted = numbered('a', 1);
  expect(gist(fails(await usingRun(wanted, a, b), follows([b, wanted])))).toEqual([
    '{ tool: "a", input: { n: 1 } } should follow { tool: "b" }, but it did not happen after that.',
    'a({ n: 1 })',
    'b()',
  ]);
  expect(why(fails(await usingRun(a, b), follows([b, wanted])))).toBe(
    '{ tool: "a", input: { n: 1 } } did not happen.\nclerk called a, but its input was not reported.',
  );
});

test('the call that is blamed for an unknown verdict is the one without an input', async () => {
  const result = await usingRun(b, a, numbered('a', 1));
  expect(marked(throws(result, follows([b, numbered('a', 2)])))).toEqual(['a()']);
});

test('a call of unknown time and input could be the one that is wanted', async () => {
  const traces = [{ agent: 'cy', action: 'work', toolsUsed: ['a'] }];
  const result = await plainRun((on) => on.onAgentEnd('ann'), { traces });
  expect(why(throws(result, follows([{ agent: 'ann' }, numbered('a', 1)])))).toContain('so the order is unknown');
});
