import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { contentTeam } from '../src/content-team.ts';

test('DELIBERATE FAILURE: this expects the wrong query, to show the message', async () => {
  const result = await run(contentTeam, 'Write about otters', {
    script: {
      coordinator: [{ handoff: 'researcher' }],
      researcher: [{ tool: 'search', input: { q: 'otters' } }, { handoff: 'writer' }],
      writer: ['Otters hold hands.'],
    },
    tools: { search: () => ['Otters float.'] },
  });

  expect(result).toHaveUsedTool('search', { by: 'researcher', input: { q: 'beavers' } });
});
