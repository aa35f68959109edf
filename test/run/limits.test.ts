import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { deepAgentsAgent } from '../conformance/frameworks/deepagents-agent.ts';
import { langChainAgent } from '../conformance/frameworks/langchain.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';
import { errorOf, passes, throws } from '../support/messages.ts';
import { plainRun, reportedRun, soloRun } from '../support/runs.ts';

const range = (length) => Array.from({ length }, (_, index) => index);

async function expectRefusal(running, limit) {
  const { name, message } = await errorOf(running);
  expect([name, message.split('\n')[0]]).toEqual([
    'UsageError',
    `The run has more than ${limit}, the most that a trace holds. Is the team in a loop? If not, test its parts in runs of their own.`,
  ]);
  expect(message.length).toBeLessThan(20_000);
}

describe('a plain system', () => {
  const turn = ({ onAgentStart, onAgentEnd }, index) => [onAgentStart(`w${index % 2}`), onAgentEnd(`w${index % 2}`)];

  test.each([
    ['5,000 activations', 5000, turn],
    ['100,000 tool calls', 100_000, ({ onToolUse }) => onToolUse('clerk', 'poll')],
    ['5,000 reported messages and errors', 5000, ({ onMessage }) => onMessage('a', 'b', 'Hi')],
    ['5,000 reported messages and errors', 5000, ({ onError }) => onError('a', 'Oops')],
  ])('may have %s, and is stopped after that', async (limit, count, act) => {
    const acting = (times) => (callbacks) => {
      for (let index = 0; index < times; index++) act(callbacks, index);
    };
    expect((await plainRun(acting(count))).status).toBe('completed');
    await expectRefusal(plainRun(acting(Infinity), undefined, { throwOnError: false }), limit);
  });

  test('is held to the same limits in what it returns', async () => {
    const traces = range(5001).map((index) => ({ agent: `w${index % 2}`, action: 'work' }));
    await expectRefusal(reportedRun({ result: '', traces }), '5,000 activations');
    const messages = range(5001).map(() => ({ from: 'a', to: 'b', content: 'Hi' }));
    await expectRefusal(reportedRun({ result: '', messages }), '5,000 reported messages and errors');
  });

  test.each(['top', 'bottom'])('may have 100 levels of sub-agents, told from the %s', async (end) => {
    const chain = (levels) => {
      const messages = range(levels).map((n) => ({
        from: `a${n}`,
        to: `a${n + 1}`,
        content: 'Go',
        type: 'delegation',
      }));
      return reportedRun({ result: '', messages: end === 'top' ? messages : messages.reverse() });
    };
    passes(await chain(100), (assert) => assert.toDelegateTo('a100', { from: 'a99' }));
    await expectRefusal(chain(101), '100 levels of sub-agents');
  });
});

test.each([aiSdk, deepAgentsAgent, langChainAgent, openAiAgents])(
  'an agent of $name that calls itself without end is stopped',
  async ({ build, ask }) => {
    const again = { schema: z.object({}), execute: () => ask(team, 'Again') };
    const team = build({ name: 'clerk', tools: { again } });
    await expectRefusal(run(team, 'Go', { script: { clerk: () => ({ tool: 'again' }) } }), '100 levels of sub-agents');
  },
);

test('a function that calls its agent without end is stopped', async () => {
  const search = { schema: z.object({}), execute: () => 'Nothing.' };
  const clerk = aiSdk.build({ name: 'clerk', tools: { search } });
  const endless = async () => {
    for (;;) await aiSdk.ask(clerk, 'Again');
  };
  const script = { clerk: ({ step }) => (step === 0 ? { tool: 'search' } : 'Not yet.') };
  await expectRefusal(run(endless, 'Go', { script }), '5,000 steps');
});

test('a value is kept to a depth of 256, and a comparison below that throws', async () => {
  const nested = (depth) => range(depth).reduce((inner) => [inner], 'core');
  const result = await soloRun([{ tool: 'fits' }, { tool: 'deep' }], {
    fits: () => nested(257),
    deep: () => nested(300),
  });
  passes(result, (assert) => assert.toHaveUsedTool('fits', { output: nested(257) }));
  passes(result, (assert) => assert.toHaveUsedTool('deep', { output: [expect.any(Array)] }));
  expect(throws(result, (assert) => assert.toHaveUsedTool('deep', { output: nested(300) }))).toMatchInlineSnapshot(`
    expect(run).toHaveUsedTool("deep", { output: [[[[…]]]] })

    The trace does not hold this part of the value: [Nested deeper than 256 levels].
  `);
});
