// The providers' packages for LangChain 0.3 may use node-fetch, so only what they pass on shows of a live reply.
import { ChatAnthropic } from '@langchain/anthropic';
import { tool } from '@langchain/core/tools';
import { ChatOpenAI } from '@langchain/openai';
import { run } from 'agent-matchers';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { serve } from '../../support/server.ts';

function stream(response, events) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}

test('a script answers a bare model, and its tool takes a stub', async () => {
  const body = vi.fn();
  const search = tool(body, { name: 'search', description: 'Searches', schema: z.object({ q: z.string() }) });
  const configuration = { baseURL: 'http://127.0.0.1:9/v1' };
  const model = new ChatOpenAI({ model: 'gpt-4.1', apiKey: 'unused', configuration }).bindTools([search]);
  const team = async (prompt) => {
    const reply = await model.invoke(prompt);
    return model.invoke([['human', prompt], reply, await search.invoke(reply.tool_calls[0])]);
  };
  const script = { agent: [{ tool: 'search', input: { q: 'a' } }, 'Done.'] };
  const result = await run(team, 'Go', { script, tools: { search: () => 'Stub.' } });
  expect(result).toHaveUsedTool('search', { output: 'Stub.' });
  expect([result.text, body.mock.calls]).toEqual(['Done.', []]);
});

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
