// The runs whose cassettes are in test/fixtures/masked-v1. They were recorded before entries had `masks`.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { jsonSchema, ToolLoopAgent, tool } from 'ai';

export const RECORDED_KEY = 'sk-live-0123456789abcdef';
const SSN = /\b\d{3}-\d{2}-\d{4}\b/;

export const CASES = {
  pattern: { prompt: 'Refund account ACC-1234', redact: [/ACC-\d+/] },
  escaped: { output: { note: 'SSN:\n123-45-6789', plain: '123-45-6789' }, redact: [SSN] },
  number: { output: { card: 4111111111111111, 4111111111111112: true }, redact: [/\d{16}/] },
  'broken-json': { output: { to: 'ada@example.com', n: 1 }, redact: [/\S+@example\.com/] },
  key: { output: { ssn: '123-45-6789', text: 'Found: {"ssn":"987-65-4321"}' }, redact: ['ssn'], tools: true },
  token: { prompt: 'Refund ACC-1', output: { access_token: 'token-123456789' }, redact: [/ACC-\d+/] },
  credential: { prompt: `Use ${RECORDED_KEY} for ACC-1`, redact: [/ACC-\d+/] },
  argument: { isAnthropic: true, input: { authorization: 'granted' }, tools: true },
};

export function teamFor({ isAnthropic, output = 'Found.' }, url, apiKey) {
  const settings = { baseURL: `${url}/v1`, apiKey };
  return new ToolLoopAgent({
    id: 'clerk',
    model: isAnthropic ? createAnthropic(settings)('claude-sonnet-4-5') : createOpenAI(settings).chat('gpt-4.1'),
    tools: { look: tool({ inputSchema: jsonSchema({ type: 'object' }), execute: () => output }) },
  });
}
