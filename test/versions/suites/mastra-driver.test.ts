// What the driver does in another way on an older Mastra 1.x.
import { createStep, createWorkflow } from '@mastra/core/workflows';
import { createWorkflow as createEvented } from '@mastra/core/workflows/evented';
import { describeTeam, run } from 'agent-matchers';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { agentOf, mastra, registered, toolOf } from '../../conformance/frameworks/mastra.ts';

const Text = z.object({ text: z.string() });
const flow = { id: 'press', inputSchema: z.object({ prompt: z.string() }), outputSchema: Text };
const schema = z.object({ n: z.number().refine((n) => n % 2 === 0) });
const paying = (n, rest) => ({ clerk: [{ tool: 'pay', input: { n }, ...rest }, 'Done.'] });

test("a workflow's steps are its agent and its tool, which takes a stub, and a mapping is none", async () => {
  const execute = vi.fn();
  const team = createWorkflow(flow)
    .then(createStep(agentOf({ name: 'writer' })))
    .map(async ({ inputData }) => inputData)
    .then(createStep(toolOf('publish', { schema: Text, outputSchema: Text, execute })))
    .commit();
  const options = { script: { writer: ['Otters.'] }, tools: { publish: ({ text }) => ({ text: `${text}!` }) } };
  const result = await run(registered(team), 'Go', options);
  expect(result.handoffs).toEqual([{ from: 'writer', to: 'publish', via: 'code' }]);
  expect(result).toHaveUsedTool('publish', { input: { text: 'Otters.' } });
  expect([result.text, execute.mock.calls]).toEqual(['Otters.!', []]);
  expect(describeTeam(team).tools).toEqual([{ agent: 'publish', name: 'publish' }]);
});

test("a stub gets only input that the schema's own checks let through", async () => {
  const [execute, pay] = [vi.fn(), vi.fn()];
  const team = mastra.build({ name: 'clerk', tools: { pay: { schema, execute } } });
  const result = await run(team, 'Go', { script: paying(3, { refused: true }), tools: { pay } });
  expect([result.toolCalls[0].status, execute.mock.calls, pay.mock.calls]).toEqual(['rejected', [], []]);
});

test('a tool that a step adds is one call, and takes its stub', async () => {
  const execute = vi.fn();
  const defaultOptions = { prepareStep: () => ({ tools: { pay: toolOf('pay', { schema, execute }) } }) };
  const options = { script: paying(2), tools: { pay: () => 'Stub.' } };
  const result = await run(mastra.build({ name: 'clerk', defaultOptions }), 'Go', options);
  expect([result.toolCalls.map(({ output }) => output), execute.mock.calls]).toEqual([['Stub.'], []]);
});

test('a tool that suspended in an earlier run was not approved, only answered', async () => {
  const execute = (_input, { agent }) => agent.resumeData?.size ?? agent.suspend({ question: 'Which size?' });
  const team = mastra.build({ name: 'clerk', tools: { pay: { schema, execute } } });
  const after = await run(team, 'Go', { script: paying(2) });
  const result = await run(team, null, {
    after,
    script: { clerk: ['Done.'] },
    approve: () => ({ resume: { size: 'XL' } }),
  });
  expect(result.toolCalls).toMatchObject([{ output: 'XL', approval: 'requested' }]);
});

test.each(['processOutputStream', 'processOutputResult'])(
  'a tripwire in %s is an error, also in a stream whose end the app ignores',
  async (method) => {
    const outputProcessors = [{ id: 'guard', [method]: ({ abort }) => abort('Off topic') }];
    const agent = mastra.build({ name: 'clerk', outputProcessors });
    const team = async (prompt) => (await agent.stream(prompt)).consumeStream().then(() => 'Sent.');
    expect(await run(team, 'Go', { script: { clerk: ['Done.'] }, throwOnError: false })).not.toHaveNoErrors();
  },
);

test('a fallback value is an error', async () => {
  const structuredOutput = { schema: Text, errorStrategy: 'fallback', fallbackValue: { text: 'none' } };
  const team = async (prompt) => (await mastra.build({ name: 'clerk' }).generate(prompt, { structuredOutput })).text;
  const answering = (text) => run(team, 'Go', { script: { clerk: [{ output: { text } }] } });
  expect(await answering('none')).toHaveNoErrors();
  expect(await answering(7)).not.toHaveNoErrors();
});

test('a model that is given by its name needs no key', async () => {
  const team = mastra.build({ name: 'clerk', model: 'google/gemini-2.5-flash' });
  expect((await run(team, 'Go', { script: { clerk: ['Done.'] }, transport: 'http' })).text).toBe('Done.');
});

test('an evented workflow stops the run', async () => {
  const team = createEvented(flow)
    .then(createStep(agentOf({ name: 'writer' })))
    .commit();
  await expect(run(team, 'Go')).rejects.toThrow('An evented workflow');
});
