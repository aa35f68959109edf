import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { deepAgent } from '../conformance/frameworks/langchain.ts';

test("a script's call id stays out of the outline, where a deep agent names a file after it", async () => {
  const dump = { schema: z.object({}), execute: () => 'row\n'.repeat(40_000) };
  const readBack = ({ messages }) => ({
    tool: 'read_file',
    input: { file_path: /\/large_tool_results\/[\w.]*\w/.exec(messages.at(-1).content)[0], limit: 1 },
  });
  const clerk = (request) => [() => ({ tool: 'dump' }), readBack, () => 'Done.'][request.step](request);
  const team = deepAgent.build({ name: 'clerk', tools: { dump } });
  const [first, second] = [await run(team, 'Go', { script: { clerk } }), await run(team, 'Go', { script: { clerk } })];
  expect(first.toolCalls[1].input).not.toEqual(second.toolCalls[1].input);
  expect(first.outline()).toContain('/large_tool_results/call_<id>');
  expect(first.outline()).toBe(second.outline());
});
