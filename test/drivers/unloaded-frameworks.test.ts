// The tests depend on their order, since a framework loads only once. test/package tries every runner.
import { createRequire } from 'node:module';
import { promiseHooks } from 'node:v8';
import { run } from 'agent-matchers';
import { expect, test, vi } from 'vitest';

const MARKS = ['mastra.storage.runFenceContext', 'openai.agents.core.traceProvider'].map((key) => Symbol.for(key));
const isRequired = (name) => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes(name));

test('a function and a plain system load no framework', async () => {
  await run(() => 'Done.', 'Go');
  await run({ invoke: () => 'Done.' }, 'Go');
  await run(() => ({ messages: [{ role: 'assistant', content: 'Done.' }] }), 'Go');
  expect([...MARKS, 'lc_block_translators_registry'].filter((mark) => mark in globalThis)).toEqual([]);
  expect(isRequired('@vercel/oidc')).toBe(false);
});

test('an AI SDK agent that the team imports is traced, and a bare call loads no framework built on the SDK', async () => {
  const team = async (prompt) => {
    const { generateText, ToolLoopAgent } = await import('ai');
    await new ToolLoopAgent({ id: 'late', model: 'a/b' }).generate({ prompt });
    await generateText({ model: 'a/b', prompt });
  };
  const { steps } = await run(team, 'Go', { script: { late: ['One.'], agent: ['Two.'] } });
  expect(steps.map(({ agent, text }) => [agent, text])).toEqual([
    ['late', 'One.'],
    ['agent', 'Two.'],
  ]);
  expect(isRequired('@vercel/oidc')).toBe(true);
  // @deepagents/agent brings this package, through `conf`.
  expect(isRequired('ajv-formats')).toBe(false);
  await import('@deepagents/agent');
  expect(isRequired('ajv-formats')).toBe(true);
});

test('LangSmith alone, imported during a run, is not taken for LangChain', async () => {
  const team = async () => (await import('langsmith/traceable')).traceable(() => 'Done.')();
  expect((await run(team, 'Go')).text).toBe('Done.');
  expect(Symbol.for('ls:tracing_async_local_storage') in globalThis).toBe(true);
  expect('lc_block_translators_registry' in globalThis).toBe(false);
});

test('a LangChain tool that is imported between two runs gets its stub', async () => {
  const { tool } = await import('@langchain/core/tools');
  const refund = tool(() => 'real', { name: 'refund' });
  const { text } = await run(() => refund.invoke('7'), 'Go', { tools: { refund: () => 'stub' } });
  expect(text).toBe('stub');
});

test("an app that keeps asking for a framework's symbol is watched by one promise hook", async () => {
  const onInit = vi.spyOn(promiseHooks, 'onInit');
  await run(() => Array.from({ length: 50 }, () => Symbol.for('langchain.message')).length, 'Go');
  expect(onInit).toHaveBeenCalledOnce();
  onInit.mockRestore();
});
