import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { contentTeam } from '../src/content-team.ts';

const context = { audience: 'children' };
const script = {
  coordinator: [{ handoff: 'researcher' }],
  researcher: [{ tool: 'search', input: { q: 'otters' } }, { handoff: 'writer' }],
  writer: ['Otters hold hands while they sleep.'],
};

test('the team is wired as it is declared', () => {
  expect(contentTeam).toBeWellWired();
});

test('research reaches the writer', async () => {
  const tools = { search: () => ['Sea otters sleep in rafts.'] };
  const result = await run(contentTeam, 'Write about otters', { script, tools, context });

  expect(result).toHandoffTo('writer', { from: 'researcher' });
  expect(result).toHavePrompted('writer', 'sleep in rafts');
  expect(result).toHavePrompted('writer', 'for children');
  expect(result).toMatchInlineSnapshot(`
    Run completed
      coordinator
        → researcher
      researcher
        search({ q: "otters" }) = ["Sea otters sleep in rafts."]
        → writer
      writer
        "Otters hold hands while they sleep."
  `);
});

test('the writer is told when the archive is down', async () => {
  const tools = { search: () => Promise.reject(new Error('The archive is down')) };
  const result = await run(contentTeam, 'Write about otters', { script, tools, context });

  expect(result).toHaveUsedTool('search', { status: 'error' });
  expect(result).toHavePrompted('writer', 'The archive is down');
  expect(result).toBeAnsweredBy('writer');
});
