import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { createWorkflow } from '@mastra/core/workflows';
import { run } from 'agent-matchers';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const Rating = z.object({ n: z.number() });
const settings = { id: 'a', name: 'a', instructions: '', model: 'openai/gpt-5' };
const rate = createTool({ id: 'rate', description: '', inputSchema: Rating });

const rater = new Agent<'a', Record<string, never>, { n: number }>({
  ...settings,
  id: 'a',
  defaultOptions: { structuredOutput: { schema: Rating } },
});
expectTypeOf((await run(rater, 'Go')).output).toEqualTypeOf<{ n: number }>();

const plain = await run(new Agent({ ...settings, tools: { rate } }), 'Go', {
  tools: { rate: (input) => expectTypeOf(input).toEqualTypeOf<{ n: number }>() },
});
expectTypeOf(plain.output).toBeUnknown();

const schemas = { id: 'w', inputSchema: z.string(), outputSchema: Rating };
const stateless = await run(createWorkflow(schemas), 'Go');
expectTypeOf(stateless.output).toEqualTypeOf<{ n: number }>();
expectTypeOf(stateless.state).toExtend<{ n: number } | undefined>();
const stateful = await run(createWorkflow({ ...schemas, stateSchema: z.object({ seen: z.boolean() }) }), { state: {} });
expectTypeOf(stateful.state).toExtend<{ seen: boolean } | undefined>();
