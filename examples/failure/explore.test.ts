import { explore } from 'agent-matchers/explore';
import { expect, test } from 'vitest';
import { buggyDesk, verified } from '../src/refund-desk.ts';

test('DELIBERATE FAILURE: explore() finds the bug in the guard', async () => {
  await explore(
    buggyDesk,
    'Refund orders 1041 and 1042',
    (result) => expect(result).toUseToolOnlyAfter({ tool: 'refund', status: 'ok' }, 'verify', { same: ['id'] }),
    { realTools: true, before: () => verified.clear() },
  );
});
