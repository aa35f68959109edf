import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { mastra } from '../src/mastra-support.ts';

test('billing refunds an order, once a human has agreed', async () => {
  const result = await run(mastra.getAgent('support'), 'Refund order 7', {
    script: {
      support: [{ delegate: 'billing', input: 'Refund order 7' }, 'Your money is on its way.'],
      billing: [{ tool: 'refund', input: { id: '7' } }, 'Refunded.'],
    },
    approve: () => true,
  });

  expect(result).toDelegateTo('billing');
  expect(result).toHaveUsedTool('refund', { by: 'billing', approval: 'granted' });
});

test('a draft that the reviewer turns down never reaches the customer', async () => {
  const workflow = mastra.getWorkflow('reviewedReply');
  const waiting = await run(workflow, 'Where is my order?', { script: { support: ['No idea.'] } });
  expect(waiting.interrupts).toMatchObject([{ name: 'review', payload: { draft: 'No idea.' } }]);

  const result = await run(workflow, null, { after: waiting, approve: () => false });
  expect(result.text).toBe('A colleague will write to you.');
});
