import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { clerk } from '../src/mcp-clerk.ts';

const finding = (id: string) => ({ clerk: [{ tool: 'find_order', input: { id } }, 'Here you are.'] });

test("the server's answer reaches the model", async () => {
  const result = await run(clerk, 'Where is order 7?', { script: finding('7') });

  expect(result).toHavePrompted('clerk', 'has shipped');
});

test("the server's failure is an error of the call", async () => {
  const result = await run(clerk, 'Where is order 8?', { script: finding('8') });

  expect(result).toHaveUsedTool('find_order', { status: 'error' });
});

test('a stub stands in for the server', async () => {
  const result = await run(clerk, 'Where is order 8?', {
    script: finding('8'),
    tools: { find_order: () => 'It is lost.' },
  });

  expect(result).toHaveUsedTool('find_order', { output: 'It is lost.' });
});
