// Checked once for each runner, below a line that imports that runner's `expect`.
import { run } from 'agent-matchers';

const system = { invoke: async () => ({ result: 'Done.' }) };

export async function assertions(): Promise<void> {
  const result = await run(system, 'Go');
  const returned: unknown = expect(result).toHandoffTo('writer', { from: /research/, times: { min: 1 } });
  expect(returned).toBeUndefined();
  expect(result).not.toHaveUsedTool(expect.stringContaining('delete'), { input: (input: { q: string }) => input.q });
  const waited: Promise<unknown> = expect(run(system, 'Go')).resolves.toFinishWithin({ steps: 4 });
  await waited;
  // @ts-expect-error: a misspelt option
  expect(result).toHaveUsedTool('search', { inptu: {} });
  // @ts-expect-error: no name
  expect(result).toHandoffTo();
}
