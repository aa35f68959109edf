// Only a driver that has hooked the app's own copy can stub this tool and name this agent.
import { Agent, setTracingDisabled, tool } from '@openai/agents';
import { run } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import { expect, test } from 'vitest';
import { z } from 'zod';

setTracingDisabled(true);
const [Query, execute] = [z.object({ q: z.string() }), () => Promise.reject(new Error('The real tool ran'))];
const sdkAgent = new ToolLoopAgent({
  id: 'clerk',
  model: 'openai/gpt-4o',
  tools: { search: { inputSchema: Query, execute } },
});

test.each([
  ['the AI SDK', (prompt) => sdkAgent.generate({ prompt })],
  [
    'OpenAI Agents',
    new Agent({ name: 'clerk', tools: [tool({ name: 'search', description: '', parameters: Query, execute })] }),
  ],
])('%s', async (_name, team) => {
  const script = { clerk: [{ tool: 'search', input: { q: 'a' } }, 'Done.'] };
  expect(await run(team, 'Go', { script, tools: { search: () => 'Stub.' } })).toHaveUsedTool('search', {
    by: 'clerk',
    output: 'Stub.',
  });
});
