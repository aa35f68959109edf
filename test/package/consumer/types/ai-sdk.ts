import { chatRoute, converse, run } from 'agent-matchers';
import { Output, ToolLoopAgent, type UIMessage } from 'ai';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const rater = new ToolLoopAgent({ model: 'a/b', output: Output.object({ schema: z.object({ n: z.number() }) }) });
const first = await run(rater, 'Go', { context: { user: 'Ada' }, approve: (call) => call.name === 'search' });
expectTypeOf(first.output).toEqualTypeOf<{ n: number }>();
expectTypeOf((await run(rater, 'More', { after: first })).context).toEqualTypeOf<{ user: string }>();

/** Like Next.js's `NextRequest`. */
declare class AppRequest extends Request {
  nextUrl: URL;
}
declare function POST(request: AppRequest): Promise<Response>;
const route = chatRoute(POST, { body: ({ id, messages }) => ({ id, message: messages.at(-1)?.parts }) });
expectTypeOf((await converse(route, ['Hi'], { approve: () => true })).text).toBeString();
await run(route, null, { after: await run(route, 'Hi'), approve: ({ name }) => name === 'refund' });
chatRoute((request) => Response.json(request.url), {
  body: ({ messages }: { messages: UIMessage[] }) => ({ messages }),
});
chatRoute(new URL('http://localhost/api/chat'), { body: { model: 'small' }, headers: { cookie: 'a=1' } });
// @ts-expect-error: a handler returns a Response
chatRoute(() => 'Hi');
