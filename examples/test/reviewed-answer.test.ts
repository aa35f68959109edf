import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { reviewedAnswer } from '../src/reviewed-answer.ts';

const input = { state: { question: 'When are refunds paid?' } };

test('a draft from the right source waits for review, and goes out once approved', async () => {
  const waiting = await run(reviewedAnswer, input, { script: { write: ['In 14 days.'] } });

  expect(waiting.state?.source).toContain('Refunds');
  expect(waiting.interrupts).toMatchObject([{ name: 'review', payload: { draft: 'In 14 days.' } }]);

  const result = await run(reviewedAnswer, null, { after: waiting, approve: () => true, script: {} });

  expect([result.status, result.state?.draft]).toEqual(['completed', 'In 14 days.']);
});

test('a revision has the feedback, and still has its source', async () => {
  const answers = [{ resume: 'Be exact.' }, true];
  const result = await run(reviewedAnswer, input, {
    script: { write: ['Soon.', 'In 14 days.'] },
    approve: () => answers.shift() ?? false,
  });

  expect(result).toHaveRequestedApproval('review', { times: 2 });
  expect(result).toHavePrompted('write', 'Be exact.', { step: 1 });
  expect(result).toHavePrompted('write', 'within 14 days', { step: 'every' });
});
