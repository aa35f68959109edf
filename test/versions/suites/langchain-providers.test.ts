// The providers' packages for LangChain 0.3 may use node-fetch, so only what they pass on shows of a live reply.
import { ChatAnthropic } from '@langchain/anthropic';
import { ChatOpenAI } from '@langchain/openai';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { serve } from '../../support/server.ts';

function stream(response, events) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}

test.each(['invoke', 'stream'])("Anthropic's cached tokens count, by %s", async (method) => {
  const usage = { input_tokens: 10, cache_read_input_tokens: 50, cache_creation_input_tokens: 20, output_tokens: 0 };
  const message = { id: 'msg_1', type: 'message', role: 'assistant', model: 'claude-sonnet-4-5', content: [], usage };
  const { url } = await serve(({ body }, response) =>
    body.stream
      ? stream(response, [
          { type: 'message_start', message },
          { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
          { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Hi.' } },
          { type: 'content_block_stop', index: 0 },
          { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 5 } },
          { type: 'message_stop' },
        ])
      : {
          ...message,
          content: [{ type: 'text', text: 'Hi.' }],
          stop_reason: 'end_turn',
          usage: { ...usage, output_tokens: 5 },
        },
  );
  const model = new ChatAnthropic({ model: message.model, apiKey: 'unused', anthropicApiUrl: url });
  const result = await run((prompt) => model[method](prompt), 'Go');
  expect([result.text, result.tokens]).toMatchObject([
    'Hi.',
    { prompt: 80, completion: 5, cached: 50, cacheWrite: 20 },
  ]);
});

test.each(['completed', 'incomplete'])("a stream of OpenAI's Responses that ends as %s", async (status) => {
  const started = { id: 'resp_1', object: 'response', model: 'gpt-4.1', status: 'in_progress', output: [] };
  const usage = { input_tokens: 10, output_tokens: 5, total_tokens: 15 };
  const incomplete_details = status === 'incomplete' ? { reason: 'max_output_tokens' } : null;
  const { url } = await serve((_request, response) =>
    stream(response, [
      { type: 'response.created', response: started },
      { type: 'response.output_text.delta', item_id: 'msg_1', output_index: 0, content_index: 0, delta: 'It' },
      { type: `response.${status}`, response: { ...started, status, usage, incomplete_details } },
    ]),
  );
  const configuration = { baseURL: `${url}/v1` };
  const model = new ChatOpenAI({ model: started.model, apiKey: 'unused', useResponsesApi: true, configuration });
  const result = await run((prompt) => model.stream(prompt), 'Go');
  if (status === 'completed') expect(result).toHaveNoErrors();
  else expect(result).not.toHaveNoErrors();
});
