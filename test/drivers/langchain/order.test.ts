import { AIMessage } from '@langchain/core/messages';
import { MessagesAnnotation, Send, START, StateGraph } from '@langchain/langgraph';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { OwnChatModel } from '../../conformance/frameworks/langchain.ts';

const model = new OwnChatModel();
const speak = async ({ messages }) => ({ messages: [await model.invoke(messages)] });
const only = (name, node) => new StateGraph(MessagesAnnotation).addNode(name, node).addEdge(START, name);
const fanOut = only('plan', speak)
  .addNode('worker', speak)
  .addConditionalEdges('plan', () => ['x', 'y'].map((topic) => new Send('worker', { messages: [topic] })))
  .compile();
const script = { plan: ['Two topics.'], worker: ({ input }) => `On ${input}.` };

test('a node that runs a subgraph answers with what it writes itself', async () => {
  const research = async (state) => ({ messages: [new AIMessage(`${(await fanOut.invoke(state)).messages.length}`)] });
  const result = await run(only('research', research).compile(), 'Go', { script });
  expect(result.outline()).toMatch(/"On y\."\n {4}"4"$/);
});

test('a node that repeats one answer to one prompt is a loop', async () => {
  const graph = only('clerk', async () => void (await model.invoke('Go')))
    .addEdge('clerk', 'clerk')
    .compile();
  const result = await run(graph.withConfig({ recursionLimit: 5 }), 'Go', { script: { clerk: () => 'Again.' } });
  expect(result).not.toHaveNoLoops();
});

test("a subgraph's fan-out stands inside its node, and each answer is said once", async () => {
  expect(await run(only('research', fanOut).compile(), 'Go', { script })).toMatchInlineSnapshot(`
    Run completed
      research
        ↳ plan("Go")
            "Two topics."
            → worker (by code)
          in parallel:
            worker
              "On x."
            worker
              "On y."
  `);
});
