import { Annotation, START, StateGraph } from '@langchain/langgraph';
import { type Message, type Prompt, type Run, type RunOptions, run, type Step } from 'agent-matchers';
import { type ModelMessage, ToolLoopAgent, tool } from 'ai';
import { createAgent, tool as langChainTool } from 'langchain';
import { expect, expectTypeOf } from 'vitest';
import { z } from 'zod';

const Query = z.object({ q: z.string() });
const agent = new ToolLoopAgent({
  model: 'a/b',
  tools: { search: tool({ inputSchema: Query, execute: () => '' }), ask: tool({ inputSchema: Query }) },
});

// The exported types go back in.
const options: RunOptions = { realTools: [/^get/] };
const earlier: Run = await run(agent, 'Go', options);
const prompt: Prompt = 'Go' as Prompt;
await run(agent, prompt, { after: earlier });
await run(agent, null, { after: earlier, approve: ({ payload }) => (payload ? { resume: 1 } : { deny: 'No' }) });
await run((text: string) => text, 'Go', options);
await run((messages: Message[]) => messages.length, 'Go', { after: earlier });
export const expected: Step[] = [{ agent: 'a', text: '', requested: [] }];
expectTypeOf(earlier.steps[0]?.prompt).toEqualTypeOf<Message[]>();

// A stub's input is that of its tool, and other stubs still compile.
await run(agent, 'Go', {
  context: { user: 'Ada' },
  tools: {
    search: (input, { context }) => input.q.length + context.user.length,
    ask: ({ q }) => q.trim(),
    inner: (input) => input,
  },
});
await run(agent, 'Go', { tools: { search: (input: { other: number }) => input.other } });
// @ts-expect-error: no such field
await run(agent, 'Go', { tools: { search: (input) => input.query } });
const assistant = createAgent({ model: '', tools: [langChainTool(() => '', { name: 'search', schema: Query })] });
expectTypeOf(
  (await run(assistant, 'Go', { tools: { search: ({ q }) => q.trim() } })).state?.messages.length,
).toEqualTypeOf<number | undefined>();

// A misspelt option is blamed on its own line.
await run(agent, 'Go', {
  // @ts-expect-error: misspelt
  scritp: {},
});
await run((text: string) => text, 'Go', {
  // @ts-expect-error: misspelt
  scritp: {},
});
// @ts-expect-error: this function takes messages
await run((messages: Message[]) => messages.length, 'Go');

const graph = new StateGraph(Annotation.Root({ topic: Annotation<string>() }))
  .addNode('a', () => ({}))
  .addEdge(START, 'a')
  .compile();
const typed = await run(graph, { state: { topic: 'otters' } });
expectTypeOf(typed.state?.topic).toEqualTypeOf<string | undefined>();
export const widened: Run[] = [typed, await run(assistant, 'Go')];

const history: ModelMessage[] = [{ role: 'user', content: [{ type: 'image', image: new Uint8Array() }] }];
await run(agent, history);
await run(agent, [{ role: 'user', content: [{ type: 'file', data: 'AA==', mediaType: 'application/pdf' }] }]);
expectTypeOf((await run((messages: ModelMessage[]) => messages.length, history)).output).toEqualTypeOf<number>();

expect(earlier).toHaveUsedTool('search', {
  input: { q: (q) => typeof q === 'string', tags: [(tag) => tag !== ''] },
  output: (output) => output,
});
expect(earlier).toHaveUsedTool('search', { input: { n: (n: number) => n > 1 }, approval: 'granted' });
expect(earlier).toFollowTrajectory([{ tool: 'search', input: { q: (q) => q } }]);
expect(earlier).toHavePrompted('a', (text) => text.includes('x'), { step: 'every' });
expect(earlier).toHaveOutput({ items: (items) => Array.isArray(items) });
