// A scripted reply is what the provider's spec describes.
import { createAnthropic } from '@ai-sdk/anthropic';
import { ChatAnthropic } from '@langchain/anthropic';
import { ChatGoogleGenerativeAI } from '@langchain/google-genai';
import { run } from 'agent-matchers';
import { generateText, ToolLoopAgent } from 'ai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { clients, KEY, sdkModels } from '../support/providers.ts';
import { drained, everyRawClient, genAi, officialClient, rawClients } from './clients.ts';

const URL = 'http://127.0.0.1:9';
const usage = { prompt: 10, completion: 5 };

/** What `ask` gives or throws under these turns. */
async function answered(ask, ...agent) {
  let reply;
  const team = async () => {
    reply = await ask().catch((error) => error);
  };
  await run(team, 'Go', { script: { agent } });
  return reply;
}

test('a custom tool is called with its text', async () => {
  const turn = { tool: 'sql', input: 'SELECT "a"' };
  const chat = { tools: [{ type: 'custom', custom: { name: 'sql' } }] };
  const { choices } = await answered(() => rawClients.chat.ask(URL, chat), turn);
  expect(choices[0].message.tool_calls).toMatchObject([{ type: 'custom', custom: { name: 'sql', input: turn.input } }]);

  const request = {
    model: 'm',
    input: 'Go',
    tools: [{ type: 'custom', name: 'sql' }],
    tool_choice: { type: 'custom', name: 'sql' },
  };
  for (const ask of [(it) => it.create(request), (it) => it.stream(request).finalResponse()]) {
    const { output } = await answered(() => ask(officialClient(URL).responses), turn);
    expect(output).toMatchObject([{ type: 'custom_tool_call', name: 'sql', input: turn.input }]);
  }
});

test("Anthropic's bash tool is the app's to run, and its web search is not", async () => {
  const tools = [
    { type: 'bash_20250124', name: 'bash' },
    { type: 'web_search_20250305', name: 'web_search' },
  ];
  const ask = () => rawClients.anthropic.ask(URL, { tools });
  const bash = { tool: 'bash', input: { command: 'ls' } };
  expect((await answered(ask, bash)).content).toMatchObject([{ type: 'tool_use', name: 'bash', input: bash.input }]);
  await expect(answered(ask, { tool: 'web_search' })).rejects.toThrow('runs at the provider');

  const anthropic = createAnthropic({ baseURL: URL, apiKey: KEY });
  const agent = new ToolLoopAgent({
    id: 'clerk',
    model: anthropic('claude-sonnet-4-5'),
    tools: { bash: anthropic.tools.bash_20250124({}) },
  });
  const result = await run(agent, 'Go', { script: { clerk: [bash] }, transport: 'http' });
  expect([result.status, result.toolCalls[0].status]).toEqual(['interrupted', 'pending']);
});

test.each([
  ['chat', { tool_choice: 'none' }],
  ['responses', { tool_choice: 'none' }],
  ['anthropic', { tool_choice: { type: 'none' } }],
  ['gemini', { toolConfig: { functionCallingConfig: { mode: 'NONE' } } }],
])("a tool choice of 'none' refuses a scripted call: %s", async (format, none) => {
  const { ask, offer } = rawClients[format];
  await expect(answered(() => ask(URL, { ...offer('f'), ...none }), { tool: 'f' })).rejects.toThrow("is 'none'");
});

test('a stream has its usage only with include_usage, in a last chunk without choices', async () => {
  const chunks = (stream_options) =>
    answered(() => rawClients.chat.ask(URL, { stream: true, stream_options }), { text: 'Hi', usage });
  expect((await chunks()).filter((chunk) => chunk.usage || chunk.choices.length === 0)).toEqual([]);
  expect((await chunks({ include_usage: true })).at(-1)).toMatchObject({ choices: [], usage: { total_tokens: 15 } });
});

test('`n` and `candidateCount` give that many choices, from one turn', async () => {
  const request = { model: 'm', messages: [], n: 3 };
  for (const ask of [(it) => it.create(request), (it) => it.stream(request).finalChatCompletion()]) {
    const { choices } = await answered(() => ask(officialClient(URL).chat.completions), 'Hi');
    expect(choices.map(({ index, message }) => index + message.content)).toEqual(['0Hi', '1Hi', '2Hi']);
  }
  expect((await answered(() => rawClients.gemini.ask(URL, { candidateCount: 2 }), 'Hi')).candidates).toHaveLength(2);
});

test.each(everyRawClient.filter(({ format }) => format === 'chat' || format === 'gemini'))(
  'the same call in each choice is one call: $format, stream: $stream',
  async ({ format, ask, offer, stream }) => {
    const rest = { stream, ...offer('f'), [format === 'chat' ? 'n' : 'candidateCount']: 2 };
    const result = await run(() => ask(URL, rest).then(() => 'Done.'), 'Go', { script: { agent: [{ tool: 'f' }] } });
    expect(result.toolCalls).toHaveLength(1);
  },
);

test.each([
  ['anthropic', 403, 'permission_error'],
  ['anthropic', 404, 'not_found_error'],
  ['anthropic', 413, 'request_too_large'],
  ['gemini', 403, 'PERMISSION_DENIED'],
  ['gemini', 404, 'NOT_FOUND'],
])('%s gives %i its own type', async (format, status, type) => {
  const error = await answered(() => rawClients[format].ask(URL), { error: { status } });
  expect([error.status, error.message]).toEqual([status, expect.stringContaining(type)]);
});

const chatAnthropic = () => new ChatAnthropic({ model: 'claude-sonnet-4-5', apiKey: KEY, anthropicApiUrl: URL });
const chatOpenAi = () => clients.find(({ name }) => name.startsWith('ChatOpenAI')).modelAt(URL);

test.each([
  ['ChatAnthropic', () => chatAnthropic().invoke('Go')],
  ['ChatAnthropic, streamed', () => drained(chatAnthropic().stream('Go'))],
  [
    'ChatGoogleGenerativeAI',
    () => new ChatGoogleGenerativeAI({ model: 'gemini-2.5-flash', apiKey: KEY, baseUrl: URL }).invoke('Go'),
  ],
  ['ChatOpenAI', () => chatOpenAi().invoke('Go')],
  [
    '@google/genai',
    () => genAi(URL, { retryOptions: { attempts: 3 } }).models.generateContent({ model: 'm', contents: 'Go' }),
  ],
  ['@anthropic-ai/sdk', () => rawClients.anthropic.ask(URL)],
  ['openai', () => rawClients.responses.ask(URL)],
  ['a bare generateText', () => generateText({ model: sdkModels.google(URL), prompt: 'Go' })],
])("retries wait 1 ms, and the app's own timers are left alone: %s", async (_name, ask) => {
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const team = async () => {
    await ask();
    clearTimeout(setTimeout(() => {}, 77));
    return 'Done.';
  };
  const agent = [{ error: { status: 500 } }, { error: { status: 503 } }, 'Hi'];
  const result = await run(team, 'Go', { script: { agent }, transport: 'http' });
  // Longer timers are timeouts, which never fire.
  const waits = timers.mock.calls.map(([, ms]) => ms).filter((ms) => ms > 0 && ms < 5000);
  expect([waits, result.steps.length]).toEqual([[1, 1, 77], 1]);
});

test('without `transport`, a bare call retries a scripted 500 and an agent does not', async () => {
  const model = sdkModels.groq(URL);
  const script = { agent: [{ error: { status: 500 } }, 'Hi'] };
  expect((await run(() => generateText({ model, prompt: 'Go' }), 'Go', { script })).text).toBe('Hi');
  await expect(run(new ToolLoopAgent({ model }), 'Go', { script })).rejects.toThrow('status 500');
});

test('a request with `functions` gets a `function_call`', async () => {
  const { choices } = await answered(() => rawClients.chat.ask(URL, { functions: [{ name: 'f' }] }), { tool: 'f' });
  expect(choices).toMatchObject([{ finish_reason: 'function_call', message: { function_call: { name: 'f' } } }]);
});
