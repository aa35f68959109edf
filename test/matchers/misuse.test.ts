import { run, trials } from 'agent-matchers';
import * as matchers from 'agent-matchers/matchers';
import { expect, test } from 'vitest';
import { errorOf, passes, throws } from '../support/messages.ts';
import { contentRun, plainRun, reportedRun } from '../support/runs.ts';
import { ownModel } from '../support/teams.ts';
import { why } from './support.ts';

const NAME = 'a name, a RegExp or an asymmetric matcher';
const TEXT = 'a RegExp, a matcher, or a string that is not empty (every text contains the empty one)';
const EVENT = '{ agent }, { tool }, { handoff } or { delegate }';
const BUDGET = 'milliseconds, or limits such as { steps: 4 }';

test.each([
  ['toBeAnsweredBy', [''], `The agent must be ${NAME}, but it is "".`],
  ['toBeAnsweredBy', [7], `The agent must be ${NAME}, but it is 7.`],
  ['toHandoffTo', ['writer', { via: 'tool' }], '`via` must be "model" or "code", but it is "tool".'],
  ['toHandoffTo', ['writer', {}, 1], 'This matcher takes at most two arguments, but it got 3.'],
  ['toHandoffTo', ['writer', {}, undefined, 1], 'This matcher takes at most two arguments, but it got 4.'],
  [
    'toHaveUsedTool',
    ['search', { status: 'done' }],
    '`status` must be "ok", "error", "unfinished", "rejected" or "pending", but it is "done".',
  ],
  ['toHaveUsedTool', ['search', { times: '2' }], '`times` must be a whole number or { min, max }, but it is "2".'],
  ['toHaveUsedTool', ['search', { times: { most: 1 } }], '`times`: unknown option `most`. The options are min, max.'],
  [
    'toHaveUsedTool',
    ['search', { times: { min: 2, max: 1 } }],
    '`times` allows no count: its `min`, 2, is above its `max`, 1.',
  ],
  [
    'toHaveUsedTool',
    ['transfer_back_to_lead'],
    'transfer_back_to_lead is a transfer tool, and transfers are not tool calls. Use toHandoffTo("lead").',
  ],
  [
    'toHaveUsedTool',
    ['transfer_to_lead'],
    'transfer_to_lead is a transfer tool, and transfers are not tool calls. Use toHandoffTo("lead").',
  ],
  ['toUseOnlyTools', [[], { from: 'writer' }], 'Unknown option `from`. The options are by.'],
  ['toHaveInvolvedAgents', ['writer'], `The agents must be a list of names, such as ['writer'], but it is "writer".`],
  ['toHaveInvolvedAgents', [['writer'], { exact: 1 }], '`exact` must be true or false, but it is 1.'],
  ['toFinishWithin', ['5s'], `The budget must be ${BUDGET}, but it is "5s".`],
  ['toFinishWithin', [{ step: 1 }], 'Unknown option `step`. Did you mean `steps`?'],
  ['toHaveOutput', [], 'The pattern must be a string, a RegExp, an object or a schema, but it is undefined.'],
  ['toHavePrompted', ['writer', 7], `The pattern must be ${TEXT}, but it is 7.`],
  ['toHaveNoLoops', [{ limit: 1.5 }], '`limit` must be a whole number, 1 or more, but it is 1.5.'],
  [
    'toHaveNoLoops',
    [{ ignore: 'poll' }],
    `\`ignore\` must be a list of tool names, such as ['poll'], but it is "poll".`,
  ],
  [
    'toFollowTrajectory',
    ['search'],
    `The trajectory must be a list of events, such as [{ tool: 'search' }], but it is "search".`,
  ],
  [
    'toFollowTrajectory',
    [[{ tool: 'search' }], { order: true }],
    'Unknown option `order`. The options are ordered, exact.',
  ],
  ['toFollowTrajectory', [['search']], `events[0] must be ${EVENT}, but it is "search".`],
  [
    'toFollowTrajectory',
    [[[{ tool: 'search' }, { name: 'x' }]]],
    `events[0][1] must be ${EVENT}, but it is { name: "x" }.`,
  ],
  ['toFollowTrajectory', [[[]]], 'events[0] is an empty group, which checks nothing. Remove it.'],
  ['toFollowTrajectory', [[{ by: 'writer', tol: 'a' }]], 'events[0]: unknown field `tol`. Did you mean `tool`?'],
  ['toFollowTrajectory', [[{ agent: 'writer', by: 'a' }]], 'events[0]: unknown field `by`. The fields are agent.'],
  [
    'toFollowTrajectory',
    [[{ agent: 'researcher', handoff: 'writer' }]],
    'events[0] has both `agent` and `handoff`. Say who with `from`.',
  ],
  [
    'toFollowTrajectory',
    [[{ tool: 'search', handoff: 'writer' }]],
    'events[0] has both `tool` and `handoff`. Give each its own entry.',
  ],
])('%s refuses %j', async (name, args, message) => {
  expect(why(throws(await contentRun(), (it) => it[name](...args)))).toBe(message);
});

test('an argument that is undefined counts as not given', async () => {
  passes(await contentRun(), (it) => it.toBeAnsweredBy('writer', undefined));
});

test.each([
  ['toHaveInvolvedAgents', ['writer']],
  ['toHaveUsedTool', 'search'],
  ['toHandoffTo', 'writer'],
  ['toDelegateTo', 'writer'],
  ['toBeAnsweredBy', 'writer'],
  ['toFinishWithin', { toolCalls: 1 }],
  ['toFollowTrajectory', [{ tool: 'search' }]],
  ['toHaveSentMessage', undefined],
  ['toHavePrompted', 'writer', 'otters'],
  ['toHaveNoLoops', undefined],
])('%s refuses a run that reported no agent', async (name, ...args) => {
  const result = await reportedRun({ result: 'Hi' });
  expect(why(throws(result, (it) => it[name](...args)))).toMatch(/^The run reported no agent/);
});

test('a run that failed before its first agent is not blamed on the reporting', async () => {
  const result = await plainRun(() => Promise.reject(new Error('No key')), {}, { throwOnError: false });
  expect(throws(result, (it) => it.toUseOnlyTools([]))).toMatchInlineSnapshot(`
    expect(run).toUseOnlyTools([])

    The run reported no agent, so nothing is known of its agents or tools. It ended before any agent started.

    Run failed
        threw "No key"
  `);
});

test('a received value gets the advice that fits it', async () => {
  const adviceFor = (value) => why(throws(value, (it) => it.toHaveNoErrors())).replace(/^.*which is not a run\. /, '');
  const { metadata } = await contentRun();
  const other = 'Pass the result of `await run(team, prompt)` or of `await adapter.generate({ prompt })`.';
  expect(adviceFor({ ...metadata })).toMatch(/^It looks like a copy of one/);
  for (const value of [new Error('Oops'), { run: 1 }, { raw: null }, { raw: { metadata: { ...metadata } } }])
    expect(adviceFor(value)).toBe(other);
});

test("an error of the test's own predicate comes through as it is", async () => {
  const error = new RangeError('Mine');
  const result = await contentRun();
  const predicate = () => {
    throw error;
  };
  expect(await errorOf((async () => expect(result).toHaveOutput(predicate))())).toBe(error);
});

test('a matcher works without a runner', async () => {
  const { toHaveOutput, toPassAtRate, toSatisfyRubric } = matchers;
  const result = await run(() => ({ tags: ['calm'] }), 'Go');
  const verdicts = [
    toHaveOutput(result, { tags: expect.arrayContaining(['calm']) }),
    toPassAtRate(await trials(() => true, { count: 1 }), 1),
    await toSatisfyRubric(result, 'Is calm', { model: ownModel('{"score": 1}') }),
  ];
  expect(verdicts.map(({ pass, message }) => [pass, message().split('\n')[0]])).toEqual([
    [true, 'expect(run).toHaveOutput({ tags: ArrayContaining ["calm"] })'],
    [true, 'expect(trials).toPassAtRate(1)'],
    [true, 'expect(run).toSatisfyRubric("Is calm")'],
  ]);
});
