// Users keep these formats. The fixtures were saved by the first release, and must never be written again.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { serializer } from '../../matchers/serializer.ts';

const fixture = (name) => readFileSync(`test/fixtures/${name}`, 'utf8').replaceAll('\r\n', '\n');

describe('version 1', () => {
  const runs = JSON.parse(fixture('runs-v1.json'));

  test('each saved run prints the outline that it did', () => {
    const outlines = Object.values(runs).map((run) => `${serializer.serialize(run, {}, '')}\n`);
    expect(outlines.join('\n')).toBe(fixture('outlines-v1.txt'));
  });

  test("a framework's run gives the same verdicts", () => {
    const { team } = runs;
    expect(team).toHandoffTo('researcher', { from: 'coordinator', via: 'model' });
    expect(team).not.toHandoffTo('writer', { from: 'coordinator' });
    expect(team).toDelegateTo('analyst', { input: 'Count', output: 'Twelve.' });
    expect(team).toHaveUsedTool('values', {
      output: { at: new Date(0), big: 10n, map: new Map([['a', 1]]), set: new Set([1]), self: { self: { big: 10n } } },
    });
    expect(team).toHaveUsedTool('broken', { status: 'error' });
    expect(team).toHaveUsedTool('search', { status: 'rejected' });
    expect(team).not.toFollowTrajectory([{ tool: 'values' }, { tool: 'broken' }]);
    expect(team).toHavePrompted('writer', 'You are the writer.');
    expect(team).toFinishWithin({ steps: 6, tokens: 90 });
    expect(team).not.toFinishWithin({ tokens: 89 });
  });

  test('so do those of a function, a plain system, and runs that did not complete', () => {
    expect(runs.pipeline).toHandoffTo('writer', { via: 'code', times: 2 });
    expect(runs.pipeline).toHaveOutput({ words: 2 });
    expect(runs.plain).toHaveSentMessage({ from: 'manager', to: 'worker', content: 'Dig' });
    expect(runs.plain).toFinishWithin({ tokens: 3 });
    expect(runs.interrupted).toHaveUsedTool('refund', { status: 'pending' });
    expect(runs.timeout).toHaveUsedTool('wait', { status: 'unfinished' });
    for (const run of Object.values(runs).filter((other) => other !== runs.pipeline)) expect(run).not.toHaveNoErrors();
  });

  test('a question on approvals throws, since they were not recorded', () => {
    expect(() => expect(runs.interrupted).not.toHaveRequestedApproval('refund')).toThrow('recorded no approvals');
  });
});
