import { tool } from '@langchain/core/tools';
import { interrupt } from '@langchain/langgraph';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { createSupervisor } from '@langchain/langgraph-supervisor';
import { describeTeam, run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { OwnChatModel } from '../../conformance/frameworks/langchain-core.ts';

const llm = new OwnChatModel();
const pay = tool(() => (interrupt('Pay?') ? 'Paid.' : 'Cancelled.'), {
  name: 'pay',
  description: 'Pays',
  schema: z.object({}),
});
const team = createSupervisor({ llm, agents: [createReactAgent({ name: 'clerk', llm, tools: [pay] })] }).compile();
const script = { supervisor: [{ handoff: 'clerk' }, 'Done.'], clerk: [{ tool: 'pay' }, 'Settled.'] };

test.each([
  ['generate', { approve: () => false }, '= "Cancelled." (approval denied)'],
  ['stream', { approve: () => true }, '= "Paid." (approval granted)'],
  ['generate', { tools: { pay: () => 'Stub.' } }, '= "Stub."'],
])("a supervisor's member in mode %s, with %o", async (mode, options, outcome) => {
  expect((await run(team, 'Go', { mode, script, ...options })).outline()).toBe(`Run completed
  supervisor
    → clerk
  clerk
    pay({}) ${outcome}
    "Settled."
    → supervisor (by code)
  supervisor
    "Done."`);
});

test("a supervisor's wiring can be read", () => {
  expect(describeTeam(team)).toMatchObject({
    agents: ['supervisor', 'clerk'],
    tools: [{ agent: 'clerk', name: 'pay' }],
    handoffs: [
      { from: 'supervisor', to: 'clerk' },
      { from: 'clerk', to: 'supervisor' },
    ],
  });
});
