import { converse, costOf } from 'agent-matchers';
import { explore } from 'agent-matchers/explore';
import { beforeEach, expect, test } from 'vitest';
import { desk, verified } from '../src/refund-desk.ts';

const TURNS = ['Hi, I want my money back', 'My order is 1041', 'Yes, refund it'];
const usage = { prompt: 1200, completion: 40 };
const refunded = { tool: 'refund', status: 'ok' } as const;

beforeEach(() => verified.clear());

test('an order that is verified in turn 2 is refunded in turn 3, for less than a cent', async () => {
  const chat = await converse(desk, TURNS, {
    script: {
      clerk: [
        { text: 'Which order?', usage },
        { tool: 'verify', input: { id: '1041' }, usage },
        { text: 'That is yours. Shall I refund it?', usage },
        { tool: 'refund', input: { id: '1041' }, usage },
        { text: 'The money is on its way.', usage },
      ],
    },
  });

  expect(chat.turns[1]).not.toHaveUsedTool('refund');
  expect(chat.turns[2]).toHaveUsedTool('refund', { output: 'Refunded.' });
  expect(chat).toUseToolOnlyAfter(refunded, 'verify', { same: ['id'] });
  expect(chat).toFinishWithin({ usd: 0.01 });
  expect(Object.keys(costOf(chat).byModel)).toEqual(['gpt-5-mini']);
});

test('no model can refund an order that it has not verified, in any turn', async () => {
  const found = await explore(
    desk,
    { turns: TURNS },
    (chat) => expect(chat).toUseToolOnlyAfter(refunded, 'verify', { same: ['id'] }),
    { realTools: true, parallel: false, before: () => verified.clear() },
  );

  expect(found.missed).toEqual([]);
}, 60_000);
