// Some models give all the calls of a turn one id, and some give none.
import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { run } from 'agent-matchers';
import { generateText, streamText, ToolLoopAgent } from 'ai';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import * as aiSdk from '../conformance/frameworks/ai-sdk.ts';
import * as langChain from '../conformance/frameworks/langchain.ts';
import { ownModel } from '../support/models.ts';

const schema = z.object({ item: z.string() });
const stock = { schema, execute: ({ item }) => `${item} is in stock` };
const EACH_ITS_OWN = ['A', 'B'].map((item) => ({ input: { item }, output: `${item} is in stock` }));

describe.each(['x', ''])('parallel calls with the id %j', (id) => {
  const calls = ['A', 'B'].map((item) => ({ tool: 'stock', id, input: { item } }));

  // `generateText` itself holds back every call with that id.
  test('in an AI SDK stream, only the one that needs approval waits', async () => {
    const tools = aiSdk.toolsOf({ stock: { ...stock, needsApproval: ({ item }) => item === 'A' } });
    const result = await run(new ToolLoopAgent({ model: ownModel(calls), tools }), 'Go', { mode: 'stream' });
    expect(result.toolCalls).toMatchObject([{ input: { item: 'A' }, status: 'pending' }, EACH_ITS_OWN[1]]);
    expect(result.toolCalls.map(({ approval }) => approval)).toEqual(['requested', undefined]);
  });

  test('on the AI SDK, each gets the result that the app sends for it', async () => {
    const options = { model: ownModel(calls, 'Done.'), tools: aiSdk.toolsOf({ stock: { schema } }) };
    const team = async (prompt) => {
      const { response, toolCalls } = streamText({ ...options, prompt });
      const content = (await toolCalls).map(({ toolCallId, toolName, input }) => ({
        type: 'tool-result',
        toolCallId,
        toolName,
        output: { type: 'text', value: stock.execute(input) },
      }));
      return generateText({ ...options, messages: [...(await response).messages, { role: 'tool', content }] });
    };
    expect((await run(team, 'Go')).toolCalls).toMatchObject(EACH_ITS_OWN);
  });

  const graphWith = (tools) => {
    const model = new langChain.OwnChatModel();
    const tool_calls = calls.map(({ tool, input }) => ({ type: 'tool_call', id, name: tool, args: input }));
    model._generate = async () => ({
      generations: [{ text: '', message: new AIMessage({ content: '', tool_calls }) }],
    });
    const bound = model.bindTools([{ name: 'stock', schema }]);
    return new StateGraph(MessagesAnnotation)
      .addNode('clerk', async ({ messages }) => ({ messages: [await bound.invoke(messages)] }))
      .addNode('tools', async ({ messages }) => ({ messages: await tools(messages.at(-1).tool_calls) }))
      .addEdge('__start__', 'clerk')
      .addEdge('clerk', 'tools')
      .compile();
  };

  test("on LangGraph, each gets the result that a node's own code gives it", async () => {
    const answer = ({ args }) => new ToolMessage({ tool_call_id: id, content: stock.execute(args) });
    const result = await run(
      graphWith((asked) => asked.map(answer)),
      'Go',
    );
    expect(result.toolCalls).toMatchObject(EACH_ITS_OWN);
  });

  test('on LangGraph, each gets its own run, in whatever order they run', async () => {
    const [tool] = langChain.toolsOf({ stock });
    const result = await run(
      graphWith((asked) => Promise.all(asked.toReversed().map((call) => tool.invoke(call)))),
      'Go',
    );
    expect(result.toolCalls).toMatchObject(EACH_ITS_OWN);
  });
});
