import { agent, generate } from '@deepagents/agent';
import { modelOf, toolsOf } from './ai-sdk.ts';

function build({ name, tools, subAgents = [], handoffs = [], brain, model, output }) {
  return agent({
    name,
    prompt: `You are the ${name}.`,
    model: model ?? modelOf(brain),
    output,
    tools: { ...toolsOf(tools), ...Object.fromEntries(subAgents.map((spec) => [spec.name, build(spec).asTool()])) },
    handoffs: handoffs.map(build),
  });
}

export const deepAgentsAgent = {
  name: '@deepagents/agent',
  build,
  hasHandoffs: true,
  resumesAt: 'first',
  ownDelegate: (to, input) => ({ tool: to, input: { input } }),
  ask: async (team, prompt) => (await generate(team, prompt, {})).text,
};
