// The `agents` option supplies names, and changes nothing else in a trace.
import { run } from 'agent-matchers';
import { generateText, stepCountIs } from 'ai';
import { createAgent } from 'langchain';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { traceOf } from '../../src/trace/read.ts';
import * as aiSdk from '../conformance/frameworks/ai-sdk.ts';
import * as langChain from '../conformance/frameworks/langchain.ts';

const tool = { schema: z.object({}), execute: () => 'Done.' };
const specs = { look: tool, refund: tool };

test.each([
  [
    'a bare AI SDK call',
    (prompt) =>
      generateText({
        model: aiSdk.modelOf(),
        tools: aiSdk.toolsOf(specs),
        activeTools: ['look'],
        stopWhen: stepCountIs(2),
        prompt,
      }),
  ],
  ['an unnamed LangChain agent', createAgent({ model: new langChain.OwnChatModel(), tools: langChain.toolsOf(specs) })],
])('%s is traced the same with patterns that fit none of its calls', async (_name, team) => {
  const script = { agent: [{ tool: 'look' }, 'Done.'] };
  const plain = await run(team, 'Go', { script });
  const withPatterns = await run(team, 'Go', { script, agents: { clerk: 'You are the clerk' } });
  const [expected, actual] = [plain, withPatterns].map((result) => traceOf(result).team);
  expect(withPatterns.outline()).toBe(plain.outline());
  expect(actual.agents.filter(({ name }) => name !== 'clerk')).toEqual(expected.agents);
  expect(actual.wiring?.expected).toEqual(expected.wiring?.expected);
  expect(withPatterns).not.toHaveUsedTool('refund');
});
