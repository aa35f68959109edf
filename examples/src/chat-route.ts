import { convertToModelMessages, stepCountIs, streamText, tool, type UIMessage } from 'ai';
import { z } from 'zod';

const ORDERS = [
  { id: '7', owner: 'ada', status: 'shipped' },
  { id: '8', owner: 'bo', status: 'lost' },
];

/** A route handler, as Next.js and Hono have them. */
export async function POST(request: Request): Promise<Response> {
  const user = request.headers.get('x-user');
  if (!user) return Response.json({ error: 'Sign in first' }, { status: 401 });
  const { messages } = (await request.json()) as { messages: UIMessage[] };
  return streamText({
    model: 'openai/gpt-5-mini',
    system: `Help ${user} with their orders.`,
    messages: await convertToModelMessages(messages),
    stopWhen: stepCountIs(5),
    tools: {
      findOrder: tool({
        inputSchema: z.object({ id: z.string() }),
        execute: ({ id }) => ORDERS.find((order) => order.id === id && order.owner === user)?.status ?? 'unknown',
      }),
    },
  }).toUIMessageStreamResponse();
}
