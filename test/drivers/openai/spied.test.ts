// In a file of its own, because the tool gate is probed only once.
import { Runner, run as runAgent } from '@openai/agents';
import { run } from 'agent-matchers';
import { afterEach, expect, test, vi } from 'vitest';
import { member, toolOf } from './support.ts';

afterEach(() => vi.restoreAllMocks());

const team = member('a', { tools: [toolOf('search', () => 'Found.')] });

test("a spy on the runner counts only the app's runs", async () => {
  const spy = vi.spyOn(Runner.prototype, 'run');
  const result = await run(team, 'Go', { script: { a: [{ tool: 'search' }, 'Done.'] } });
  expect(spy.mock.calls.map(([agent]) => agent.name)).toEqual(['a']);
  expect(result).toHaveUsedTool('search');
});

test('a mock of the runner is not taken for a change in the framework', async () => {
  vi.spyOn(Runner.prototype, 'run').mockResolvedValue({ finalOutput: 'Canned.', interruptions: [] });
  const result = await run(async (text) => (await runAgent(team, text)).finalOutput, 'Go');
  expect(result.text).toBe('Canned.');
});
