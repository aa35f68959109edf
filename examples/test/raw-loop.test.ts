import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { answer } from '../src/raw-loop.ts';

test('a refund goes through billing', async () => {
  const result = await run(answer, 'Refund order 7', {
    agents: { triage: 'You route requests', billing: /invoices/ },
    script: { triage: [{ tool: 'to_billing' }], billing: [{ tool: 'refund', input: { id: '7' } }, 'Done.'] },
  });

  expect(result).toHandoffTo('billing');
  expect(result).toHaveUsedTool('refund', { by: 'billing', output: /refunded/ });
});
