import { run, type Script, trials } from 'agent-matchers';
import { expect, test } from 'vitest';
import { contentTeam } from '../src/content-team.ts';

// Stands in for a model that skips the research now and then. With a real one, pass a `cassette` instead.
const modelOf = (trial: number): Script => ({
  coordinator: [{ handoff: trial % 20 === 7 ? 'writer' : 'researcher' }],
  researcher: () => ({ handoff: 'writer' }),
  writer: ['Otters hold hands.'],
});

test('most articles are researched', async () => {
  const result = await trials(
    async (trial) => {
      expect(await run(contentTeam, 'Write about otters', { script: modelOf(trial) })).toHandoffTo('researcher');
    },
    { count: 40, concurrency: 4 },
  );

  expect(result).toPassAtRate(0.95);
  expect(result).toPassAtRate(0.85, { confidence: 0.95 });
  expect(result.passAll(3)).toBeCloseTo(0.854, 3);
});
