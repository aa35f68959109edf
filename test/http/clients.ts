import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';
import { sse } from '../support/model-server.ts';
import { serve } from '../support/server.ts';

// The shared providers load every framework, and some tests need an app that has loaded none.
const KEY = 'sk-test-0123456789';

export const officialClient = (url, rest) => new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY, ...rest });
export const claude = (baseURL, rest) => new Anthropic({ baseURL, apiKey: KEY, ...rest });
export const genAi = (baseUrl, rest) => new GoogleGenAI({ apiKey: KEY, httpOptions: { baseUrl, ...rest } });

export async function drained(reply) {
  const stream = await reply;
  if (!(Symbol.asyncIterator in stream)) return stream;
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
}

const user = [{ role: 'user', content: 'Go' }];
const schema = { type: 'object', properties: {} };

/** Each provider's own client. `ask` sends one request, and `offer` and `force` give the fields for one tool. */
export const rawClients = {
  chat: {
    ask: (url, rest) => drained(officialClient(url).chat.completions.create({ model: 'm', messages: user, ...rest })),
    offer: (name) => ({ tools: [{ type: 'function', function: { name, parameters: schema } }] }),
    force: (name) => ({ tool_choice: { type: 'function', function: { name } } }),
  },
  responses: {
    ask: (url, rest) => drained(officialClient(url).responses.create({ model: 'm', input: 'Go', ...rest })),
    offer: (name) => ({ tools: [{ type: 'function', name, parameters: schema }] }),
    force: (name) => ({ tool_choice: { type: 'function', name } }),
  },
  anthropic: {
    ask: (url, rest) => drained(claude(url).messages.create({ model: 'm', max_tokens: 9, messages: user, ...rest })),
    offer: (name) => ({ tools: [{ name, input_schema: schema }] }),
    force: (name) => ({ tool_choice: { type: 'tool', name } }),
  },
  gemini: {
    ask: (url, { stream, contents = 'Go', ...config } = {}) =>
      drained(
        genAi(url).models[stream ? 'generateContentStream' : 'generateContent']({ model: 'm', contents, config }),
      ),
    offer: (name) => ({ tools: [{ functionDeclarations: [{ name }] }] }),
    force: (name) => ({ toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: [name] } } }),
  },
};

export const everyRawClient = Object.entries(rawClients).flatMap(([format, client]) =>
  [false, true].map((stream) => ({ format, stream, ...client })),
);

/** A provider that gives these replies in turn, and the last one from then on. A list is the data of a stream. */
export function replying(...replies) {
  return serve((_request, response) => {
    const reply = replies.length > 1 ? replies.shift() : replies[0];
    if (!Array.isArray(reply)) return reply;
    const events = reply.map((data) => ({ event: data.type, data }));
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(sse(events));
  });
}

const text = { type: 'text', text: 'Hi' };
const said = { type: 'message', id: 'msg_1', role: 'assistant', status: 'completed' };

export const bodies = {
  chat: (choice, rest) => ({
    id: 'c',
    object: 'chat.completion',
    created: 0,
    model: 'm',
    choices: [{ index: 0, message: { role: 'assistant', content: 'Hi' }, finish_reason: 'stop', ...choice }],
    usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
    ...rest,
  }),
  responses: (rest, items = []) => ({
    id: 'resp_1',
    object: 'response',
    created_at: 0,
    model: 'm',
    status: 'completed',
    output: [...items, { ...said, content: [{ type: 'output_text', text: 'Hi', annotations: [] }] }],
    usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 },
    ...rest,
  }),
  anthropic: (rest, blocks = []) => ({
    ...said,
    model: 'm',
    content: [...blocks, text],
    stop_reason: 'end_turn',
    usage: { input_tokens: 10, output_tokens: 5 },
    ...rest,
  }),
  gemini: (candidate, usage, parts = []) => ({
    candidates: [
      { index: 0, content: { role: 'model', parts: [...parts, { text: 'Hi' }] }, finishReason: 'STOP', ...candidate },
    ],
    usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15, ...usage },
  }),
};

/** The events of an Anthropic stream that says "Hi", up to its last two. */
export const anthropicOpening = (usage) => [
  { type: 'message_start', message: bodies.anthropic({ content: [], stop_reason: null, usage }) },
  { type: 'content_block_start', index: 0, content_block: { ...text, text: '' } },
  { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Hi' } },
  { type: 'content_block_stop', index: 0 },
];
