import { createRequire } from 'node:module';
import { agent, generate } from '@deepagents/agent';
import { expect, jest, test } from '@jest/globals';
import { RunError, run } from 'agent-matchers';
import { tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { z } from 'zod';

const model = new MockLanguageModelV3();
const search = tool({ inputSchema: z.object({ q: z.string() }), execute: () => ['Otters float.'] });
const writer = agent({ name: 'writer', model, prompt: 'Write.' });
const team = agent({ name: 'researcher', model, prompt: 'Find.', tools: { search }, handoffs: [writer] });
const script = { researcher: [{ tool: 'search', input: { q: 'otters' } }, { handoff: 'writer' }], writer: ['Done.'] };

test.each(['generate', 'stream'])('a real team in mode %s', async (mode) => {
  const result = await run(team, 'Go', { script, mode });
  expect(result).toHandoffTo('writer');
  expect(result).toMatchInlineSnapshot(`
    Run completed
      researcher
        search({ q: "otters" }) = ["Otters float."]
        → writer
      writer
        "Done."
  `);
});

test('the ESM and CommonJS builds work side by side', async () => {
  const commonJs = createRequire(import.meta.url)('agent-matchers');
  expect(commonJs.run).not.toBe(run);
  expect(await commonJs.run((prompt) => generate(team, prompt, {}), 'Go', { script })).toHandoffTo('writer');
  await expect(commonJs.run(team, 'Go', { script: { researcher: [{ error: 'Down' }] } })).rejects.toThrow(RunError);
});

test('a scripted run finishes under fake timers', async () => {
  jest.useFakeTimers();
  expect(await run(team, 'Go', { script }).finally(() => jest.useRealTimers())).toBeAnsweredBy('writer');
});
