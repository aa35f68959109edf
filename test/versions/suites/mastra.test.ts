// A release of Mastra that is traced from its requests, on the AI SDK that the entry names.
import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { createStep, createWorkflow } from '@mastra/core/workflows';
import { LegacyWorkflow } from '@mastra/core/workflows/legacy';
import { describeTeam, run, traceTool } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { errorOf, throws } from '../../support/messages.ts';
import { requestsConformance } from './requests.ts';

const NAMES_RELEASE = 'is traced from its requests only';
const model = createOpenAI({ baseURL: 'http://127.0.0.1:9/v1', apiKey: 'unused' }).chat('gpt-4o');
const { specificationVersion } = model;
const Text = z.object({ text: z.string() });

const toolOf = (id, inputSchema, body, rest) =>
  createTool({ id, description: id, inputSchema, execute: async ({ context }) => body(context), ...rest });

function build(search, inProcess, rest) {
  const own = { specificationVersion, provider: 'own', modelId: 'own', doGenerate: inProcess, doStream: inProcess };
  return new Agent({
    name: 'analyst',
    instructions: 'You are the analyst.',
    model: inProcess ? own : model,
    tools: { search: toolOf('search', z.object({ q: z.string() }), search) },
    ...rest,
  });
}

requestsConformance('an agent', build);
requestsConformance('an agent in a function', (...parts) => {
  const agent = build(...parts);
  return (prompt) => agent.generate(prompt);
});

describe.each(['generate', 'stream'])('in mode %s', (mode) => {
  test('an agent has its name with no option, and its context', async () => {
    const tools = ({ runtimeContext }) => ({ [runtimeContext.get('tool')]: toolOf('any', z.object({}), () => 'Ok.') });
    const script = { analyst: [{ tool: 'ping', text: 'Wait.' }, 'Done.'] };
    const result = await run(build(vi.fn(), undefined, { tools }), 'Go', { mode, script, context: { tool: 'ping' } });
    expect(result).toHaveUsedTool('ping', { by: 'analyst' });
    expect(result).not.toHandoffTo('analyst');
    expect(result.text).toBe('Done.');
  });

  test("a model's error fails the run", async () => {
    const script = { analyst: () => ({ error: { status: 400, message: 'Down' } }) };
    expect((await run(build(vi.fn()), 'Go', { mode, script, throwOnError: false })).status).toBe('failed');
  });
});

describe.each([
  ['a workflow', (workflow) => workflow],
  [
    'a workflow in a function',
    (workflow) => async (prompt) => (await workflow.createRunAsync()).start({ inputData: { prompt } }),
  ],
])('%s', (_name, teamOf) => {
  const options = { agents: { analyst: 'You are the analyst.' }, script: { analyst: ['Otters.'] } };
  const press = (publish, inProcess) =>
    teamOf(
      createWorkflow({ id: 'press', inputSchema: z.object({ prompt: z.string() }), outputSchema: Text })
        .then(createStep(build(vi.fn(), inProcess)))
        .then(createStep(toolOf('publish', Text, publish, { outputSchema: Text })))
        .commit(),
    );

  test('gives its result, and its steps are a gap', async () => {
    const result = await run(
      press(({ text }) => ({ text: `${text}!` })),
      'Go',
      options,
    );
    expect(result.text).toBe('Otters.!');
    expect(result).toHavePrompted('analyst', 'Go');
    throws(result, (it) => it.toHaveUsedTool('publish'), NAMES_RELEASE);
    throws(result, (it) => it.toHandoffTo('analyst'), NAMES_RELEASE);
  });

  test('fails with its step', async () => {
    const team = press(() => Promise.reject(new Error('Down')));
    expect((await errorOf(run(team, 'Go', options))).message).toContain('Down');
  });

  test.each([{ tools: { publish: () => ({ text: 'Stub.' }) } }, { realTools: false }])(
    '%o stops the run before a step that is a tool',
    async (guard) => {
      const publish = vi.fn();
      expect((await errorOf(run(press(publish), 'Go', { ...options, ...guard }))).message).toContain(NAMES_RELEASE);
      expect(publish).not.toHaveBeenCalled();
    },
  );

  test('with traceTool, a stub holds', async () => {
    const publish = vi.fn();
    const tools = { publish: () => ({ text: 'Stub.' }) };
    expect((await run(press(traceTool('publish', publish)), 'Go', { ...options, tools })).text).toBe('Stub.');
    expect(publish).not.toHaveBeenCalled();
  });

  test('a model in the process is not called under a script', async () => {
    const inProcess = vi.fn();
    expect((await errorOf(run(press(vi.fn(), inProcess), 'Go', options))).message).toContain(NAMES_RELEASE);
    expect(inProcess).not.toHaveBeenCalled();
  });
});

test('a workflow takes `{ state }`, and a legacy one is refused', async () => {
  const inputSchema = z.object({ a: z.number(), b: z.number() });
  const add = toolOf('add', inputSchema, ({ a, b }) => ({ text: `${a + b}` }), { outputSchema: Text });
  const team = createWorkflow({ id: 'sum', inputSchema, outputSchema: Text }).then(createStep(add)).commit();
  expect((await run(team, { state: { a: 1, b: 2 } })).text).toBe('3');
  expect((await errorOf(run(new LegacyWorkflow({ name: 'old' }), 'Go'))).message).toContain(NAMES_RELEASE);
});

test("an agent's tools can be described", () => {
  expect(describeTeam(build(vi.fn())).tools).toEqual([{ agent: 'analyst', name: 'search' }]);
});
