import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { deepAgent, langChainAgent, swarm } from '../../conformance/frameworks/langchain.ts';
import { conformance } from '../../conformance/suite.ts';

const middleware = { dropsCallsBesideDenial: true };

conformance({ ...deepAgent, ...middleware, throwsForInvalidInput: true, wrapsErrors: true });
conformance({ ...langChainAgent, ...middleware });
conformance({ ...swarm, ...middleware });

test('a call that the middleware dropped does not take the approval of its repeat', async () => {
  const tools = { refund: { schema: z.object({ n: z.number() }), execute: () => 'Paid', needsApproval: true } };
  const refund = (n) => ({ tool: 'refund', input: { n } });
  const result = await run(langChainAgent.build({ name: 'clerk', tools }), 'Go', {
    script: { clerk: [[refund(1), refund(2)], refund(2), 'Done.'] },
    approve: ({ input }) => input.n === 2,
  });
  expect(result.toolCalls.at(-1)).toMatchObject({ status: 'ok', approval: 'granted' });
});

test("a deep agent's tools in memory run with realTools: false", async () => {
  const script = { main: [{ tool: 'write_file', input: { file_path: '/a', content: 'A' } }, { tool: 'ls' }, 'Done.'] };
  const result = await run(deepAgent.build({ name: 'main' }), 'Go', { script, realTools: false });
  expect(result).toHaveUsedTool('ls', { output: /\/a/ });
});
