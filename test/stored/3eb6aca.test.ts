// Users keep these formats. The fixtures were written by the release 3eb6aca, and must never be written again.
import { describeScenarios } from 'agent-matchers/scenarios';
import { expect, test } from 'vitest';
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
