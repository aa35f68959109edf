// An agent on each framework. This file loads none of them.
const { z } = require('zod');

const schema = z.object({});
const real = () => {
  globalThis.realRuns = (globalThis.realRuns ?? 0) + 1;
  return 'real';
};

/** Each has the modules that it needs, and makes a function that starts the agent `late`. */
module.exports = {
  ai: {
    modules: ['ai'],
    build({ ToolLoopAgent, tool }) {
      const tools = { refund: tool({ inputSchema: schema, execute: real }) };
      const agent = new ToolLoopAgent({ id: 'late', model: 'a/b', tools });
      return () => agent.generate({ prompt: 'Go' });
    },
  },
  deepagents: {
    modules: ['@deepagents/agent', '@ai-sdk/openai'],
    isEsmOnly: true,
    build({ agent, generate }, { createOpenAI }) {
      const model = createOpenAI({ apiKey: 'none', baseURL: 'http://127.0.0.1:9' })('gpt-5');
      const team = agent({
        name: 'late',
        prompt: '',
        model,
        tools: { refund: { inputSchema: schema, execute: real } },
      });
      return () => generate(team, 'Go', {});
    },
  },
  openai: {
    modules: ['@openai/agents'],
    build({ Agent, run, tool }) {
      const tools = [tool({ name: 'refund', description: '', parameters: schema, execute: real })];
      return () => run(new Agent({ name: 'late', tools }), 'Go');
    },
  },
  langchain: {
    modules: ['@langchain/openai', 'langchain'],
    build({ ChatOpenAI }, { createAgent, tool }) {
      const model = new ChatOpenAI({ apiKey: 'none', configuration: { baseURL: 'http://127.0.0.1:9' } });
      const agent = createAgent({ name: 'late', model, tools: [tool(real, { name: 'refund', schema })] });
      return () => agent.invoke({ messages: ['Go'] });
    },
  },
  mastra: {
    modules: ['@mastra/core/tools', '@mastra/core/agent'],
    isEsmOnly: true,
    build({ createTool }, { Agent }) {
      const tools = { refund: createTool({ id: 'refund', description: '', inputSchema: schema, execute: real }) };
      const agent = new Agent({ id: 'late', name: 'late', instructions: 'Help', model: 'openai/gpt-5', tools });
      return () => agent.generate('Go');
    },
  },
};
