import { run } from 'agent-matchers';
import { Output, ToolLoopAgent } from 'ai';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const rater = new ToolLoopAgent({ model: 'a/b', output: Output.object({ schema: z.object({ n: z.number() }) }) });
const first = await run(rater, 'Go', { context: { user: 'Ada' }, approve: (call) => call.name === 'search' });
expectTypeOf(first.output).toEqualTypeOf<{ n: number }>();
expectTypeOf((await run(rater, 'More', { after: first })).context).toEqualTypeOf<{ user: string }>();
