// One agent on each framework, whose instant model calls a tool in each step but the last. It never loads agent-matchers.
import { z } from 'zod';

export const PROMPT = 'Write about otters';
export const ANSWER = 'Otters hold hands.';

const INSTRUCTIONS = 'You are the researcher.';
const Query = z.object({ q: z.string() });
const search = async ({ q }) => [`About ${q}.`];

/** The call that follows so many tool results, or `undefined` where the model answers. */
const callAfter = (results, steps) =>
  results < steps - 1 ? { id: `call_${results}`, input: { q: `otters ${results}` } } : undefined;

const USAGE = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };

function sdkModel(steps) {
  return {
    specificationVersion: 'v3',
    provider: 'instant',
    modelId: 'instant',
    supportedUrls: {},
    async doGenerate({ prompt }) {
      const call = callAfter(prompt.filter(({ role }) => role === 'tool').length, steps);
      const part = call
        ? { type: 'tool-call', toolCallId: call.id, toolName: 'search', input: JSON.stringify(call.input) }
        : { type: 'text', text: ANSWER };
      return { content: [part], finishReason: { unified: call ? 'tool-calls' : 'stop' }, usage: USAGE, warnings: [] };
    },
  };
}

export async function sdkLoop(steps, model = sdkModel(steps)) {
  const { stepCountIs, ToolLoopAgent, tool } = await import('ai');
  const tools = { search: tool({ inputSchema: Query, execute: search }) };
  const team = new ToolLoopAgent({
    id: 'researcher',
    instructions: INSTRUCTIONS,
    model,
    tools,
    stopWhen: stepCountIs(steps),
  });
  return { team, bare: async () => (await team.generate({ prompt: PROMPT })).text };
}

async function deepAgentsLoop(steps) {
  const { tool } = await import('ai');
  const { agent, generate } = await import('@deepagents/agent');
  const tools = { search: tool({ inputSchema: Query, execute: search }) };
  const team = agent({ name: 'researcher', prompt: INSTRUCTIONS, model: sdkModel(steps), tools });
  return { team, bare: async () => (await generate(team, PROMPT, {})).text };
}

async function langChainLoop(steps, build) {
  const { BaseChatModel } = await import('@langchain/core/language_models/chat_models');
  const { AIMessage } = await import('@langchain/core/messages');
  const { tool } = await import('@langchain/core/tools');
  class InstantModel extends BaseChatModel {
    _llmType() {
      return 'instant';
    }

    bindTools(tools, options) {
      return this.withConfig({ tools, ...options });
    }

    async _generate(messages) {
      const call = callAfter(messages.filter(({ type }) => type === 'tool').length, steps);
      const message = new AIMessage({
        content: call ? '' : ANSWER,
        tool_calls: call ? [{ id: call.id, name: 'search', args: call.input }] : [],
        usage_metadata: { input_tokens: 10, output_tokens: 5, total_tokens: 15 },
      });
      return { generations: [{ text: message.content, message }] };
    }
  }
  const tools = [tool(search, { name: 'search', description: 'Searches', schema: Query })];
  const team = build({ name: 'researcher', systemPrompt: INSTRUCTIONS, model: new InstantModel({}), tools });
  const bare = async () => (await team.invoke({ messages: [{ role: 'user', content: PROMPT }] })).messages.at(-1).text;
  return { team, bare };
}

async function langGraphLoop(steps) {
  const { MessagesAnnotation, START, StateGraph } = await import('@langchain/langgraph');
  const { ToolNode, toolsCondition } = await import('@langchain/langgraph/prebuilt');
  return langChainLoop(steps, ({ name, model, tools }) => {
    const bound = model.bindTools(tools);
    return new StateGraph(MessagesAnnotation)
      .addNode(name, async ({ messages }) => ({ messages: [await bound.invoke(messages)] }))
      .addNode('tools', new ToolNode(tools))
      .addEdge(START, name)
      .addConditionalEdges(name, toolsCondition)
      .addEdge('tools', name)
      .compile();
  });
}

async function openAiLoop(steps) {
  const { Agent, run, tool, Usage } = await import('@openai/agents');
  const model = {
    async getResponse({ input }) {
      const call = callAfter([input].flat().filter(({ type }) => type === 'function_call_result').length, steps);
      const item = call
        ? { type: 'function_call', callId: call.id, name: 'search', arguments: JSON.stringify(call.input) }
        : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: ANSWER }] };
      const usage = new Usage({ requests: 1, inputTokens: 10, outputTokens: 5, totalTokens: 15 });
      return { output: [{ ...item, status: 'completed' }], usage };
    },
  };
  const tools = [tool({ name: 'search', description: 'Searches', parameters: Query, execute: search })];
  const team = new Agent({ name: 'researcher', instructions: INSTRUCTIONS, model, tools });
  return { team, bare: async () => (await run(team, PROMPT)).finalOutput };
}

/** Each gives the `team`, and a `bare` call of it that resolves to its answer. */
export const LOOPS = {
  '@deepagents/agent': deepAgentsLoop,
  'AI SDK': sdkLoop,
  createAgent: async (steps) => langChainLoop(steps, (await import('langchain')).createAgent),
  createDeepAgent: async (steps) => langChainLoop(steps, (await import('deepagents')).createDeepAgent),
  LangGraph: langGraphLoop,
  'OpenAI Agents': openAiLoop,
};

// @deepagents/agent prints each tool call. A terminal's speed is no part of the bare call.
console.log = () => {};
