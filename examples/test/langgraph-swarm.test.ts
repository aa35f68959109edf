import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { travelDesk } from '../src/langgraph-swarm.ts';

test('the hotel agent keeps the conversation', async () => {
  const first = await run(travelDesk, 'I need a room', {
    script: { flights: [{ handoff: 'hotels' }], hotels: ['In which city?'] },
  });
  expect(first).toHandoffTo('hotels');

  const second = await run(travelDesk, 'Oslo', {
    after: first,
    script: { hotels: [{ tool: 'book_hotel', input: { city: 'Oslo' } }, 'Your room is booked.'] },
  });
  expect(second).toHaveInvolvedAgents(['hotels'], { exact: true });
  expect(second).toHaveUsedTool('book_hotel', { output: 'Booked a room in Oslo.' });
  expect(second).toHavePrompted('hotels', 'I need a room');
});
