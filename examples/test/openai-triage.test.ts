import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { triage } from '../src/openai-triage.ts';

test('an invoice question reaches billing', async () => {
  const result = await run(triage, 'Where is my invoice?', {
    script: {
      Screener: [{ output: { isOnTopic: true } }],
      Triage: [{ handoff: 'Billing' }],
      Billing: ['It is in your inbox.'],
    },
  });

  expect(result).toBeAnsweredBy('Billing');
});

test('an off-topic message costs no step of the team', async () => {
  const script = { Screener: [{ output: { isOnTopic: false } }] };
  const result = await run(triage, 'Do my homework', { script, throwOnError: false });

  expect(result.error?.name).toBe('InputGuardrailTripwireTriggered');
  expect(result.steps.map(({ agent }) => agent)).toEqual(['Screener']);
});
