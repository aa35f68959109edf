// Users keep these formats. The fixtures were written by the release 3eb6aca, and must never be written again.

import { readFileSync } from 'node:fs';
import { describeScenarios } from 'agent-matchers/scenarios';
import { describe, expect, test } from 'vitest';
import { serializer } from '../../matchers/serializer.ts';
import { fails, passes, throws } from '../support/messages.ts';
import { serve } from '../support/server.ts';
import { contentTeam } from '../support/teams.ts';
import { RECORDED_RUNS } from './recorded-runs.ts';

const FOLDER = 'test/fixtures/3eb6aca';

test.each(Object.entries(RECORDED_RUNS))('the cassette %s replays', async (name, start) => {
  const { url, requests } = await serve();
  const result = await start(url, 'sk-other-9876543210fedcba', { path: `${FOLDER}/cassettes/${name}.json` });
  expect([result.text, requests]).toEqual(['Done.', []]);
  if (name !== 'object') expect(result.toolCalls[0].name).toBe('look');
});

describeScenarios(`${FOLDER}/scenarios.yaml`, { team: contentTeam() });

describe('a saved run', () => {
  const [runs, outlines] = ['runs', 'outlines'].map((name) =>
    JSON.parse(readFileSync(`${FOLDER}/${name}.json`, 'utf8')),
  );
  const outlineOf = (name) => serializer.serialize(runs[name], {}, '');

  test.each(Object.keys(runs).filter((name) => !['approvals', 'callByCode'].includes(name)))(
    'prints the outline that it did: %s',
    (name) => expect(outlineOf(name)).toBe(outlines[name]),
  );

  test('gains only its approvals and its calls by code', () => {
    expect(outlineOf('approvals')).toContain('= "send Ada" (approval granted)');
    expect(outlineOf('approvals').replace(/ \(approval granted\)|\n {2}review paused[\s\S]*/g, '')).toBe(
      outlines.approvals,
    );
    expect(outlineOf('callByCode').replace('\n    refund({}) = "Refunded."', '')).toBe(outlines.callByCode);
    expect(outlineOf('callByCode')).not.toBe(outlines.callByCode);
  });

  test.each([
    ['unlinkedLoop', (it) => it.toHaveUsedTool('find'), 'without a tool that could be observed'],
    ['unlinkedLoop', (it) => it.toHandoffTo('billing'), 'have no names'],
    ['unlinkedLoop', (it) => it.toFinishWithin({ handoffs: 0 }), 'have no names'],
    ['unlinkedLoop', (it) => it.toDelegateTo(/./), 'have no names'],
    ['namedLoop', (it) => it.toHaveUsedTool('find', { status: 'ok' }), 'whether the tool threw'],
    ['possibleDelegation', (it) => it.toHaveNoErrors(), 'whether the tool threw'],
    ['namedLoop', (it) => it.toHaveRequestedApproval('find'), 'may have asked a human'],
    ['namedLoop', (it) => it.toHandoffTo('stranger'), 'only the names in `agents`'],
    ['possibleDelegation', (it) => it.toDelegateTo('expert'), 'whether this was a delegation'],
    ['forcedCall', (it) => it.toUseOnlyTools([]), 'forced that call'],
    ['middleware', (it) => it.toHavePrompted('main', 'secret'), 'has middleware'],
    ['unseenModelCall', (it) => it.toFinishWithin({ steps: 9 }), 'another process'],
    ['unseenModelCall', (it) => it.toHaveUsedTool('wipe'), 'another process'],
    ['noAgent', (it) => it.toUseOnlyTools([]), 'reported no agent'],
    ['plainSystem', (it) => it.toFinishWithin({ steps: 9 }), 'does not report its model calls'],
    ['plainSystem', (it) => it.toFinishWithin({ ms: 9, by: 'ann' }), 'start and end'],
    ['plainSystem', (it) => it.toHaveUsedTool('a', { status: 'ok' }), 'never reported its outcome'],
    ['plainSystem', (it) => it.toHaveInvolvedAgents(['ann', 'cy'], { ordered: true }), 'the order is unknown'],
    ['replayedMask', (it) => it.toHavePrompted('clerk', '4111-1111'), 'replays as [redacted]'],
  ])('keeps what was unknown: %s, %s', (name, assert, reason) => {
    throws(runs[name], assert, reason);
  });

  test('keeps what was known', () => {
    passes(runs.unlinkedLoop, (it) => it.toFinishWithin({ steps: 2 }));
    passes(runs.namedLoop, (it) => it.toHaveUsedTool('find', { by: 'billing', output: { order: '7' } }));
    passes(runs.unseenModelCall, (it) => it.toHaveUsedTool('work', { times: 1 }));
    passes(runs.noModelCall, (it) => it.toUseOnlyTools([]));
    passes(runs.plainSystem, (it) => it.toHaveUsedTool('a', { by: 'cy' }));
    passes(runs.approvals, (it) => it.toHaveUsedTool('send', { approval: 'granted' }));
    fails(runs.callByCode, (it) => it.toUseOnlyTools(['verify', 'settle']));
  });

  test('of a conversation has its prompts only as a whole', () => {
    const { conversation } = runs;
    passes(conversation, (it) => it.toHavePrompted(/./, /./));
    throws(conversation.turns[0], (it) => it.toHavePrompted(/./, /./), 'only as a whole');
  });
});
