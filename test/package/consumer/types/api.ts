import { agent } from '@deepagents/agent';
import { DeepAgentsAdapter, run } from 'agent-matchers';
import * as matchers from 'agent-matchers/matchers';
import { MockLanguageModelV3 } from 'ai/test';
import { expect, expectTypeOf } from 'vitest';
import { z } from 'zod';

expect.extend(matchers);

const rater = agent({
  name: 'rater',
  model: new MockLanguageModelV3(),
  prompt: '',
  output: z.object({ n: z.number() }),
});
const rated = await run(rater, 'Go', {
  context: { user: 'Ada' },
  tools: { search: (input: { q: string }, { context }) => input.q + context.user },
});
expectTypeOf(rated.output).toEqualTypeOf<{ n: number }>();
expectTypeOf(rated.context).toEqualTypeOf<{ user: string }>();
expectTypeOf((await run(async (prompt) => ({ size: prompt.length }), 'Go')).output).toEqualTypeOf<{ size: number }>();
// @ts-expect-error: not a team
run({ name: 'team' }, 'Go');

// What ArtemisKit's registry passes to a factory, and what it needs back.
interface Request {
  prompt: string | { role: 'system' | 'user' | 'assistant' | 'function' | 'tool'; content: string; name?: string }[];
  temperature?: number;
}
interface Client {
  readonly provider: string;
  generate(request: Request): Promise<{
    id: string;
    model: string;
    text: string;
    tokens: Record<'prompt' | 'completion' | 'total', number>;
    latencyMs: number;
    finishReason?: 'stop' | 'length' | 'function_call' | 'tool_calls' | 'content_filter';
  }>;
  stream?(request: Request, onChunk: (chunk: string) => void): AsyncIterable<string>;
  capabilities(): Promise<Record<'streaming' | 'functionCalling' | 'toolUse', boolean> & { maxContext: number }>;
  close?(): Promise<void>;
}
type Config = { provider: 'deepagents' | 'custom'; apiKey?: string; timeout?: number; maxRetries?: number };

export const factory = async (config: Config): Promise<Client> => new DeepAgentsAdapter(config, rater);
