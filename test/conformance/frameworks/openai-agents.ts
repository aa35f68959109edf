import { Agent, run, tool, Usage } from '@openai/agents';
import { callId, unreachable } from './brain.ts';

export function modelOf(brain = unreachable) {
  const respond = async ({ input }) => {
    const reply = await brain([input].flat().filter(({ type }) => type === 'function_call_result').length);
    const item =
      typeof reply === 'string'
        ? { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: reply }] }
        : {
            type: 'function_call',
            callId: callId(),
            name: reply.tool,
            arguments: reply.raw ?? JSON.stringify(reply.input ?? {}),
          };
    const usage = new Usage({ requests: 1, inputTokens: 10, outputTokens: 5, totalTokens: 15 });
    return { output: [{ ...item, status: 'completed' }], usage };
  };
  return {
    getResponse: respond,
    async *getStreamedResponse(request) {
      yield { type: 'response_done', response: { id: 'own', ...(await respond(request)) } };
    },
  };
}

export const toolsOf = (tools = {}) =>
  Object.entries(tools).map(([name, { schema, ...rest }]) =>
    tool({ name, description: name, parameters: schema, ...rest }),
  );

function build({ name, tools, subAgents = [], handoffs = [], brain, output, ...rest }) {
  return new Agent({
    name,
    instructions: `You are the ${name}.`,
    model: modelOf(brain),
    outputType: output,
    tools: [...toolsOf(tools), ...subAgents.map((spec) => build(spec).asTool({ toolDescription: spec.name }))],
    handoffs: handoffs.map(build),
    ...rest,
  });
}

export const openAiAgents = {
  name: '@openai/agents',
  build,
  hasHandoffs: true,
  resumesAt: 'last',
  ownDelegate: (to, input) => ({ tool: to, input: { input } }),
  approvesSubAgents: true,
  throwsForUnknownTools: true,
  ask: async (agent, prompt) => (await run(agent, prompt)).finalOutput,
};
