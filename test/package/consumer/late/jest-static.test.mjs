// No module of this app imports anything late.
import { run } from 'agent-matchers';
import * as ai from 'ai';
import agents from './agents.cjs';

test('a first run hooks the framework that the app has, and loads no other', async () => {
  const result = await run(agents.ai.build(ai), 'Go', { script: { late: ['Done.'] } });
  expect(result.steps.map(({ agent }) => agent)).toEqual(['late']);
  expect(Symbol.for('openai.agents.core.traceProvider') in globalThis).toBe(false);
  expect('lc_block_translators_registry' in globalThis).toBe(false);
});
