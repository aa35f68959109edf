import { Output, stepCountIs, ToolLoopAgent, tool } from 'ai';
import { z } from 'zod';
import { ownModel } from '../../support/models.ts';
import { unreachable } from './brain.ts';

export const modelOf = (brain = unreachable) =>
  ownModel(({ prompt }) => brain(prompt.filter(({ role }) => role === 'tool').length));

export const toolsOf = (tools = {}) =>
  Object.fromEntries(
    Object.entries(tools).map(([name, { schema, ...rest }]) => [name, tool({ inputSchema: schema, ...rest })]),
  );

function build({ name, tools, subAgents = [], brain, model, output, maxSteps }) {
  const delegates = subAgents.map((spec) => {
    const agent = build(spec);
    const execute = async ({ task }) => (await agent.generate({ prompt: task })).text;
    return [spec.name, { schema: z.object({ task: z.string() }), execute }];
  });
  return new ToolLoopAgent({
    id: name,
    instructions: `You are the ${name}.`,
    model: model ?? modelOf(brain),
    tools: toolsOf({ ...tools, ...Object.fromEntries(delegates) }),
    ...(output && { output: Output.object({ schema: output }) }),
    ...(maxSteps && { stopWhen: stepCountIs(maxSteps) }),
  });
}

export const aiSdk = {
  name: 'the AI SDK',
  build,
  delegate: (to, task) => ({ tool: to, input: { task } }),
  ask: async (agent, prompt) => (await agent.generate({ prompt })).text,
};
