import { Agent, RunContext, run as runAgent } from '@openai/agents';
import { run } from 'agent-matchers';
import { ToolLoopAgent } from 'ai';
import { createAgent } from 'langchain';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import * as aiSdk from '../conformance/frameworks/ai-sdk.ts';
import * as langChain from '../conformance/frameworks/langchain.ts';
import * as openAi from '../conformance/frameworks/openai-agents.ts';
import { fails } from '../support/messages.ts';

const schema = z.object({});
const specs = (settle) => ({
  verify: { schema, execute: () => 'Verified.' },
  refund: { schema, execute: () => 'Refunded.' },
  settle: { schema, execute: settle },
});

/** Each gives a clerk whose tool `settle` calls the tool `refund` by hand. */
const clerks = {
  'the AI SDK'() {
    const tools = aiSdk.toolsOf(specs(() => tools.refund.execute({}, { toolCallId: '1', messages: [] })));
    return new ToolLoopAgent({ id: 'clerk', model: aiSdk.modelOf(), tools });
  },
  LangChain() {
    const tools = langChain.toolsOf(specs(() => tools[1].invoke({})));
    return createAgent({ name: 'clerk', model: new langChain.OwnChatModel(), tools });
  },
  'OpenAI Agents'() {
    const tools = openAi.toolsOf(specs(() => tools[1].invoke(new RunContext(), '{}')));
    return new Agent({ name: 'clerk', model: openAi.modelOf(), tools });
  },
};

describe.each(Object.entries(clerks))("on %s, a tool that another tool's code calls", (_name, build) => {
  const inOrder = [{ tool: 'verify' }, { tool: 'refund' }];

  test('shows in the outline, alike on every driver', async () => {
    const result = await run(build(), 'Go', { script: { clerk: [{ tool: 'settle' }, 'Done.'] } });
    expect(result.outline()).toBe(
      'Run completed\n  clerk\n    settle({}) = "Refunded."\n    refund({}) = "Refunded."\n    "Done."',
    );
  });

  test("is its agent's call, and parallel to the rest of that turn", async () => {
    const result = await run(build(), 'Go', { script: { clerk: [[{ tool: 'verify' }, { tool: 'settle' }], 'Done.'] } });
    expect(result).toHaveUsedTool('refund', { by: 'clerk', output: 'Refunded.', times: 1 });
    expect(fails(result, (it) => it.toFollowTrajectory(inOrder)).text).toContain('parallel');
  });

  test('comes after an earlier turn, and before a later one', async () => {
    const script = { clerk: [{ tool: 'verify' }, { tool: 'settle' }, { tool: 'verify' }, 'Done.'] };
    const result = await run(build(), 'Go', { script, tools: { refund: () => 'Stubbed.' } });
    expect(result).toFollowTrajectory([...inOrder, { tool: 'verify' }]);
    expect(result).toHaveUsedTool('settle', { output: 'Stubbed.' });
  });
});

test('a function that calls a tool after its agent has answered has used it', async () => {
  const clerk = clerks['OpenAI Agents']();
  const team = async (prompt) => {
    await runAgent(clerk, prompt);
    return clerk.tools[1].invoke(new RunContext(), '{}');
  };
  const result = await run(team, 'Go', { script: { clerk: ['Done.'] } });
  expect(result).toHaveUsedTool('refund', { times: 1 });
  expect(result.outline()).toBe(
    'Run completed\n  clerk\n    "Done."\n  refund({}) = "Refunded."\n  returned "Refunded."',
  );
});

test("a plain system's tool result with is_error is an error, though the system reports none", async () => {
  const messages = [
    { role: 'assistant', content: [{ type: 'tool_use', id: 't', name: 'refund', input: {} }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 't', is_error: true, content: 'No such order' }] },
  ];
  const system = {
    async invoke() {
      await fetch('http://127.0.0.1:9/v1/messages', { method: 'POST', body: JSON.stringify({ model: 'm', messages }) });
      return { result: 'Sorry.', agents: ['clerk'] };
    },
  };
  const result = await run(system, 'Go', { script: { agent: ['Sorry.'] } });
  expect(fails(result, (it) => it.toHaveNoErrors()).text).toContain('a tool failed with "No such order"');
});
