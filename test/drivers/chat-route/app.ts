import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import * as ai from 'ai';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { unreachableModel } from '../../support/models.ts';

export const refunding = { tool: 'refund', input: { id: '7' } };

/** A shop's chat route. `bodies` has what it was posted, and `refunded` what its tool really did. */
export function shop({ model = unreachableModel(), settings = () => ({}) } = {}) {
  const [bodies, refunded] = [[], []];
  const inputSchema = z.object({ id: z.string() });
  const refund = ({ id }) => refunded.push(id) && `Refunded ${id}`;
  const tools = {
    lookup: ai.tool({ inputSchema, execute: ({ id }) => `Order ${id} is paid` }),
    refund: ai.tool({ inputSchema, needsApproval: true, execute: refund }),
    locate: ai.tool({ inputSchema: z.object({}) }),
  };
  async function POST(request) {
    const body = await request.json();
    bodies.push(body);
    const result = ai.streamText({
      model,
      system: 'You are the clerk.',
      messages: await ai.convertToModelMessages(body.messages),
      tools,
      stopWhen: ai.stepCountIs(5),
      abortSignal: request.signal,
      onError() {},
      ...settings(body),
    });
    return result.toUIMessageStreamResponse();
  }
  return { POST, bodies, refunded };
}

/** A response with just these chunks. */
export const streamOf = (...chunks) => ai.createUIMessageStreamResponse({ stream: ReadableStream.from(chunks) });

export const saying = (delta) => [
  { type: 'text-start', id: 't' },
  { type: 'text-delta', id: 't', delta },
  { type: 'text-end', id: 't' },
];

/** Serves a handler on loopback for one test, and gives the route's URL. */
export async function listen(handler) {
  const server = createServer(async (request, response) => {
    const { method, headers, url } = request;
    const reply = await handler(
      new Request(`http://${headers.host}${url}`, { method, headers, body: await text(request) }),
    );
    Readable.fromWeb(reply.body).pipe(response.writeHead(reply.status, Object.fromEntries(reply.headers)));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}/api/chat`;
}
