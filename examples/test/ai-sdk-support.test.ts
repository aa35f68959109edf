import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { support } from '../src/ai-sdk-support.ts';

const script = {
  support: [
    { tool: 'askPolicy', input: { question: 'Is a cracked lamp covered?' } },
    { tool: 'refund', input: { euros: 250 } },
    'It is settled.',
  ],
  policy: ['Yes, for 30 days.'],
};

test('a large refund waits for a human', async () => {
  const result = await run(support, 'My lamp is cracked', { script });

  expect(result.status).toBe('interrupted');
  expect(result).toHaveRequestedApproval('refund', { input: { euros: 250 } });
});

test('once approved, it follows the policy check', async () => {
  const result = await run(support, 'My lamp is cracked', { script, approve: () => true });

  expect(result).toFollowTrajectory([{ delegate: 'policy' }, { tool: 'refund', output: /250/ }]);
});
