import { expect, test } from 'bun:test';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { createOpenAI } from '@ai-sdk/openai';
import { agent } from '@deepagents/agent';
import { Agent, tool as openAiTool, setTracingDisabled } from '@openai/agents';
import { createDeepAgentsAdapter, run } from 'agent-matchers';
import * as matchers from 'agent-matchers/matchers';
import { generateText, stepCountIs, ToolLoopAgent, wrapLanguageModel } from 'ai';
import OpenAI from 'openai';
import { z } from 'zod';

expect.extend(matchers);
setTracingDisabled(true);

let requests = 0;
const reply = { choices: [{ index: 0, message: { role: 'assistant', content: 'Real.' }, finish_reason: 'stop' }] };
const server = Bun.serve({ hostname: '127.0.0.1', port: 0, fetch: () => ++requests && Response.json(reply) });
const settings = { apiKey: 'none', baseURL: `http://127.0.0.1:${server.port}/v1`, maxRetries: 0 };
const earlyClient = new OpenAI(settings);
const asking = (client) => async (content) =>
  (await client.chat.completions.create({ model: 'm', messages: [{ role: 'user', content }] })).choices[0].message
    .content;

const model = createOpenAI(settings).chat('gpt-4o');
const wrapped = wrapLanguageModel({ model, middleware: {} });
const [Query, execute] = [z.object({ q: z.string() }), () => Promise.reject(new Error('The real tool ran'))];
const tools = { search: { inputSchema: Query, execute } };
const script = { '*': [{ tool: 'search', input: { q: 'a' } }, 'Done.'] };
const options = { script, tools: { search: () => 'Stub.' } };

test.each([
  ['@deepagents/agent', agent({ name: 'clerk', prompt: 'Help.', model, tools })],
  ['the AI SDK', new ToolLoopAgent({ model, tools })],
  [
    'a bare call with middleware',
    (prompt) => generateText({ model: wrapped, tools, prompt, stopWhen: stepCountIs(3) }),
  ],
  [
    'OpenAI Agents',
    new Agent({ name: 'clerk', tools: [openAiTool({ name: 'search', description: '', parameters: Query, execute })] }),
  ],
])('a script and a stub hold on %s', async (_name, team) => {
  expect(await run(team, 'Go', options)).toHaveUsedTool('search', { status: 'ok', output: 'Stub.' });
  expect(requests).toBe(0);
});

test('on OpenAI Agents, only the outcome of a real tool that may have thrown is a gap', async () => {
  const using = (body) => {
    const search = openAiTool({ name: 'search', description: '', parameters: Query, execute: body });
    return run(new Agent({ name: 'clerk', tools: [search] }), 'Go', { script });
  };
  expect(await using(() => 'Found.')).toHaveNoErrors();
  const failed = await using(execute);
  expect(failed).toHaveUsedTool('search');
  expect(() => expect(failed).toHaveUsedTool('search', { status: 'ok' })).toThrow('lacks the promise hooks');
  expect(() => expect(failed).toHaveNoErrors()).toThrow('lacks the promise hooks');
});

test('the adapter answers', async () => {
  const adapter = createDeepAgentsAdapter(agent({ name: 'clerk', prompt: 'Help.', model, tools }), options);
  expect((await adapter.generate({ prompt: 'Go' })).text).toBe('Done.');
});

test('what middleware adds to a prompt is a gap', async () => {
  const result = await run(new ToolLoopAgent({ model: wrapped, tools }), 'Go', options);
  expect(() => expect(result).not.toHavePrompted('agent', 'Secret')).toThrow('The model has middleware');
});

test("a client that kept Bun's own fetch is refused, and sends nothing", async () => {
  await expect(run(asking(earlyClient), 'Go', { script })).rejects.toThrow('a fetch that it took before');
  await Bun.sleep(50);
  expect(requests).toBe(0);
});

test('a cassette records and replays', async () => {
  const team = asking(new OpenAI(settings));
  for (const record of ['all', 'none'])
    expect((await run(team, 'Go', { cassette: { path: 'bun.json', record } })).text).toBe('Real.');
  expect(requests).toBe(1);
});

test.each([
  ['Bun.spawn', (command) => Bun.spawn(command).stdout.text()],
  ['node:child_process', (command) => promisify(execFile)(command[0], command.slice(1)).then(({ stdout }) => stdout)],
])('a program that %s starts is answered', async (_by, start) => {
  const code = `const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] });
    const response = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body });
    console.log((await response.json()).choices[0].message.content);`;
  const result = await run(() => start([process.execPath, '-e', code]), 'Go', { script: { agent: ['Done.'] } });
  expect([result.text, result.steps.length]).toEqual(['Done.\n', 1]);
});

test("Bun's shell is a gap", async () => {
  const result = await run(() => Bun.$`echo Hi`.text(), 'Go', { script: {} });
  expect([result.text, result.gaps[0].reason]).toEqual(['Hi\n', expect.stringContaining("Bun's shell")]);
});
