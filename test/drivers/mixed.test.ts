import { AIMessage } from '@langchain/core/messages';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { deepAgentsAgent } from '../conformance/frameworks/deepagents-agent.ts';
import { langChainAgent } from '../conformance/frameworks/langchain.ts';
import { openAiAgents } from '../conformance/frameworks/openai-agents.ts';

const frameworks = [deepAgentsAgent, aiSdk, langChainAgent, openAiAgents];
const schema = z.object({ q: z.string() });
const analystOn = (framework) =>
  framework.build({ name: 'analyst', tools: { search: { schema, execute: () => 'real' } } });
const analyst = [{ tool: 'search', input: { q: 'a' } }, '12'];
const tools = { search: () => 'stub' };
const DELEGATION = '    ↳ analyst("Count")\n        search({ q: "a" }) = "stub"\n        "12"';

test.each(frameworks.flatMap((outer) => frameworks.map((inner) => [outer.name, inner.name, outer, inner])))(
  'a tool of %s calls an agent of %s',
  async (_outerName, _innerName, outer, inner) => {
    const agent = analystOn(inner);
    const team = outer.build({ name: 'manager', tools: { ask: { schema, execute: ({ q }) => inner.ask(agent, q) } } });
    const result = await run(team, 'Go', {
      tools,
      realTools: ['ask'],
      script: { manager: [{ tool: 'ask', input: { q: 'Count' } }, 'Done.'], analyst },
    });
    expect(result.outline()).toBe(`Run completed\n  manager\n${DELEGATION}\n    "Done."`);
  },
);

test.each(frameworks)("a graph's node calls an agent of $name", async (framework) => {
  const agent = analystOn(framework);
  const node = async () => ({ messages: [new AIMessage(await framework.ask(agent, 'Count'))] });
  const graphWith = (name) => new StateGraph(MessagesAnnotation).addNode(name, node).addEdge(START, name).compile();
  const outlineOf = async (name) => (await run(graphWith(name), 'Go', { tools, script: { analyst } })).outline();
  expect(await outlineOf('research')).toBe(`Run completed\n  research\n${DELEGATION}\n    "12"`);
  expect(await outlineOf('analyst')).toBe('Run completed\n  analyst\n    search({ q: "a" }) = "stub"\n    "12"');
});

test('a function calls one agent of each framework in turn', async () => {
  const agents = frameworks.map((framework, index) => framework.build({ name: `agent${index}` }));
  const chain = (prompt) => frameworks.reduce(async (text, { ask }, index) => ask(agents[index], await text), prompt);
  const result = await run(chain, '', { script: { '*': ({ agent, input }) => input + agent.at(-1) } });
  expect([result.text, result.handoffs.length]).toEqual(['0123', 3]);
});
