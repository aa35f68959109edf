import { Agent, OpenAIResponsesModel, tool } from '@openai/agents';
import OpenAI from 'openai';
import { z } from 'zod';
import { sse } from '../../support/model-server.ts';
import { serve } from '../../support/server.ts';

export const member = (name, rest) => new Agent({ name, instructions: name, model: 'gpt-5', ...rest });
export const toolOf = (name, execute, rest) =>
  tool({ name, description: name, parameters: z.object({}), execute, ...rest });

export function computerWith(methods) {
  const idle = ['click', 'doubleClick', 'drag', 'keypress', 'move', 'scroll', 'type', 'wait'].map((name) => [
    name,
    () => {},
  ]);
  return {
    environment: 'browser',
    dimensions: [8, 8],
    screenshot: () => 'AAAA',
    ...Object.fromEntries(idle),
    ...methods,
  };
}

export const said = (text) => ({
  type: 'message',
  id: 'msg_1',
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text, annotations: [] }],
});

const platformFetch = globalThis.fetch;

/** A client that our `fetch` wrapper does not see, like one that an app builds as it loads. */
export const clientFor = (url) => new OpenAI({ baseURL: url, apiKey: 'unused', fetch: platformFetch });

/** The real Responses model, on a provider that gives these replies in turn. A list is a reply's output. */
export async function responsesModel(...replies) {
  const { url, requests } = await serve(({ body }, outgoing) => {
    const reply = replies.shift();
    const response = {
      id: `resp_${requests.length}`,
      status: 'completed',
      usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 },
      ...(Array.isArray(reply) ? { output: reply } : { output: [], ...reply }),
    };
    if (!body.stream) return response;
    const data = { type: `response.${response.status}`, response };
    outgoing.writeHead(200, { 'content-type': 'text/event-stream' }).end(sse([{ data }]));
  });
  return Object.assign(new OpenAIResponsesModel(clientFor(url), 'gpt-4.1'), { requests });
}
