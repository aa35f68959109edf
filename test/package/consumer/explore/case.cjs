const assert = require('node:assert/strict');

/** A search and a priced conversation, on the modules as the runner has loaded them. */
module.exports = async ({ converse, costOf, run }, { explore }, { ToolLoopAgent, tool }, { z }, expect) => {
  const order = tool({ inputSchema: z.object({ id: z.string().regex(/^[A-Z]\d$/) }), execute: () => 'OK' });
  const team = new ToolLoopAgent({ id: 'clerk', model: 'openai/gpt-5', tools: { verify: order, refund: order } });
  const rule = (result) => expect(result).toUseToolOnlyAfter('refund', 'verify');
  const { name, script } = await explore(team, 'Refund A7', rule, { realTools: true }).catch((error) => error);
  assert.equal(name, 'ExploreError');
  expect(script).toEqual({ clerk: [{ tool: 'refund', input: { id: 'A7' } }, 'Done.'] });
  expect(await run(team, 'Refund A7', { script })).not.toUseToolOnlyAfter('refund', 'verify');

  const clerk = () => ({ text: 'Hi.', usage: { prompt: 1e6, completion: 0 } });
  const user = ['a', 'b', { done: true }];
  const chat = await converse(team, { model: 'openai/gpt-5', goal: 'Chat' }, { script: { clerk, user } });
  assert.equal(costOf(chat).usd, 2.5);
};
