import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { createTool } from '@mastra/core/tools';
import { ownModel } from '../../support/models.ts';
import { unreachable } from './brain.ts';

export const modelOf = (brain = unreachable) =>
  ownModel(({ prompt }) => brain(prompt.filter(({ role }) => role === 'tool').length));

export const toolOf = (id, { schema, needsApproval, ...rest }) =>
  createTool({ id, description: id, inputSchema: schema, requireApproval: needsApproval, ...rest });

export const toolsOf = (tools = {}) =>
  Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, tool.schema ? toolOf(name, tool) : tool]));

/** Any other field of the description is one of the agent's own settings. */
export function agentOf({ name, tools, subAgents = [], brain, output, maxSteps, handoffs: _handoffs, ...rest }) {
  return new Agent({
    id: name,
    name,
    instructions: `You are the ${name}.`,
    model: modelOf(brain),
    tools: typeof tools === 'function' ? tools : toolsOf(tools),
    agents: Object.fromEntries(subAgents.map((spec) => [spec.name, agentOf(spec)])),
    defaultOptions: { ...(output && { structuredOutput: { schema: output } }), ...(maxSteps && { maxSteps }) },
    ...rest,
  });
}

/** Mastra resumes only what is registered, since the instance holds the storage. */
export function registered(team, settings) {
  new Mastra({ [team.createRun ? 'workflows' : 'agents']: { team }, logger: false, ...settings });
  return team;
}

export const mastra = {
  name: 'Mastra',
  build: (spec) => registered(agentOf(spec)),
  ownDelegate: (to, prompt) => ({ tool: `agent-${to}`, input: { prompt } }),
  approvesSubAgents: true,
  ask: async (agent, prompt) => (await agent.generate(prompt)).text,
};
