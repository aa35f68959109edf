import { Agent } from '@openai/agents';
import { run } from 'agent-matchers';
import { createAgent } from 'langchain';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const Rating = z.object({ n: z.number() });

expectTypeOf((await run(new Agent({ name: 'a', outputType: Rating }), 'Go')).output).toEqualTypeOf<{ n: number }>();
expectTypeOf((await run(createAgent({ model: '', responseFormat: Rating }), 'Go')).output).toEqualTypeOf<{
  n: number;
}>();
