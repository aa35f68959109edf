// The reporters themselves run inside Vitest and Jest in test/package/reporters.mjs.
import { generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { buildReport } from '../../src/report/build.ts';
import { collectRuns } from '../../src/report/collect.ts';
import { missesOf, summaryText } from '../../src/report/summary.ts';
import { collector } from '../../src/run/collector.ts';
import { shown } from '../support/messages.ts';
import { contentRun, delegatingRun, soloRun } from '../support/runs.ts';
import { contentTeam, member, searchTool } from '../support/teams.ts';

let runs;
beforeEach(() => {
  runs = [];
  collectRuns(() => (record) => runs.push(record));
});
afterEach(() => {
  delete collector.begin;
});

const report = (redact = [], failures = []) => buildReport([{ file: 'a.test.ts', name: 'a', failures, runs }], redact);
const summary = () => shown(summaryText(report().teams));

describe('coverage', () => {
  test('adds up the runs of one team, though each builds it anew', async () => {
    await contentRun();
    expect(summary()).toMatchInlineSnapshot(`
      Agent coverage
        coordinator: 1 run
          agents       3/3  100%
          handoffs     2/3   66%   never: coordinator → writer
          tools        1/1  100%
    `);
    await run(contentTeam(), 'Go', { script: { coordinator: [{ handoff: 'writer' }], writer: ['Hi.'] } });
    expect(summary()).toMatchInlineSnapshot(`
      Agent coverage
        coordinator: 2 runs
          agents       3/3  100%
          handoffs     3/3  100%
          tools        1/1  100%
    `);
  });

  test('counts neither a refused call nor an overridden transfer', async () => {
    const script = {
      coordinator: [[{ handoff: 'writer' }, { handoff: 'researcher' }]],
      researcher: [{ tool: 'search', input: { q: 1 }, refused: true }, 'No.'],
    };
    await run(contentTeam(), 'Go', { script });
    expect(summary()).toMatchInlineSnapshot(`
      Agent coverage
        coordinator: 1 run
          agents       2/3   66%   never: writer
          handoffs     1/3   33%   never: coordinator → writer, researcher → writer
          tools        0/1    0%   never: researcher.search
    `);
  });

  test("learns a function's agents and tools from its runs", async () => {
    const desk = (prompt) => generate(member('clerk', { tools: { search: searchTool() } }), prompt, {});
    await run(desk, 'Go', { script: { clerk: ['Hi.'] } });
    expect(summary()).toMatchInlineSnapshot(`
      Agent coverage
        desk: 1 run; parts of it show only when they run
          agents       1/1  100%
          tools        0/1    0%   never: clerk.search
    `);
  });

  test('keeps apart two teams of one name', async () => {
    await soloRun([{ tool: 'pay' }]);
    await soloRun([{ tool: 'refund' }]);
    expect(report().teams.map(({ name, tools }) => [name, tools.length])).toEqual([
      ['clerk', 1],
      ['clerk (2)', 1],
    ]);
  });

  test('a threshold is missed below it, and where there is no run', async () => {
    expect(missesOf(report().teams, { tools: 1 })).toEqual(['Agent coverage has thresholds, but no run to measure.']);
    await contentRun();
    expect(missesOf(report().teams, { agents: 100, handoffs: 66.66 })).toEqual([]);
    expect(missesOf(report().teams, { handoffs: 67 })).toEqual([
      'The tests cover 66.66% of the handoffs of coordinator, and the threshold is 67%.',
    ]);
  });
});

test('a timeline has a lane for each agent, and a parent waits for its sub-agent', async () => {
  await delegatingRun();
  const { lanes, boxes } = JSON.parse(report().tests[0].runs[0].detail);
  expect(boxes.map(({ row, lane, title }) => `${row} ${lanes[lane]} ${title}`)).toEqual([
    '0 manager step 1',
    '1 manager analyst',
    '2 analyst step 1',
    '3 analyst search',
    '4 analyst step 2',
    '5 manager step 2',
  ]);
});

test('`redact` holds in prompts, outputs, errors and failure messages', async () => {
  const login = ({ password }) => Promise.reject(new Error(`${password} is wrong for card 4111-1111`));
  await soloRun([{ tool: 'login', input: { password: 'hunter2' } }], { login });
  const text = (redact) => JSON.stringify(report(redact, ['Expected hunter2']));
  expect(text([])).toMatch(/hunter2.*4111-1111/);
  expect(text(['password', /\d{4}-\d{4}/])).not.toMatch(/hunter2|4111-1111/);
});
