import { run } from 'agent-matchers';
import { modelHandlers } from 'agent-matchers/msw';
import { HttpResponse, http } from 'msw';
import { setupServer } from 'msw/node';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { contentTeam } from '../src/content-team.ts';

const server = setupServer(
  ...modelHandlers(),
  http.get('https://archive.example/search', () => HttpResponse.json(['Sea otters sleep in rafts.'])),
);

beforeAll(() => {
  vi.stubEnv('OPENAI_API_KEY', 'unused');
  server.listen({ onUnhandledRequest: 'error' });
});
afterAll(() => server.close());

test('the real client retries a rate limit, and the real tool calls its mocked API', async () => {
  const result = await run(contentTeam, 'Write about otters', {
    transport: 'http',
    script: {
      coordinator: [{ error: { status: 429 } }, { handoff: 'researcher' }],
      researcher: [{ tool: 'search', input: { q: 'otters' } }, { handoff: 'writer' }],
      writer: ['Otters hold hands.'],
    },
  });

  expect(result).toHaveUsedTool('search', { output: ['Sea otters sleep in rafts.'] });
  expect(result).toBeAnsweredBy('writer');
});
