import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { scratch } from './scratch.ts';
import { support } from './support.ts';

const team = (prompt: string) => support(prompt, scratch());
const tools = { mcp__shop__refund: () => 'Refunded' };

test('the order is checked before it is refunded', async () => {
  const result = await run(team, 'Refund order 7', {
    tools,
    script: {
      agent: [
        { delegate: 'researcher', input: 'Check order 7' },
        { tool: 'mcp__shop__refund', input: { id: '7', dollars: 40 } },
        'I have refunded $40.',
      ],
      researcher: [{ tool: 'mcp__shop__find_order', input: { id: '7' } }, 'It cost $40.'],
    },
  });

  expect(result).toHaveUsedTool('mcp__shop__find_order', { by: 'researcher', output: /kettle/ });
  expect(result).toHaveUsedTool('mcp__shop__refund', { input: { dollars: 40 } });
  expect(result.text).toBe('I have refunded $40.');
});

test('a large refund is turned down', async () => {
  const result = await run(team, 'Refund order 8', {
    tools,
    script: { agent: [{ tool: 'mcp__shop__refund', input: { id: '8', dollars: 900 } }, 'A manager will call you.'] },
  });

  expect(result).not.toHaveUsedTool('mcp__shop__refund');
  expect(result).toHavePrompted('agent', 'A manager must make this refund.');
});
