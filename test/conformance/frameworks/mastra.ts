import { createRequire } from 'node:module';
import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { InMemoryStore } from '@mastra/core/storage';
import { createTool } from '@mastra/core/tools';
import { ownModel } from '../../support/models.ts';
import { unreachable } from './brain.ts';

const { version } = createRequire(import.meta.url)('@mastra/core/package.json');
const isBefore = (release) => version.localeCompare(release, 'en', { numeric: true }) < 0;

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
    defaultOptions: {
      // Older releases retry any error of a model.
      ...(isBefore('1.50') && { modelSettings: { maxRetries: 0 } }),
      ...(output && { structuredOutput: { schema: output } }),
      ...(maxSteps && { maxSteps }),
    },
    ...rest,
  });
}

/** Mastra resumes only what is registered, since the instance holds the storage. */
export function registered(team, settings) {
  new Mastra({
    [team.createRun ? 'workflows' : 'agents']: { team },
    logger: false,
    storage: new InMemoryStore(),
    ...settings,
  });
  return team;
}

export const mastra = {
  name: 'Mastra',
  build: (spec) => registered(agentOf(spec)),
  ownDelegate: (to, prompt) => ({ tool: `agent-${to}`, input: { prompt } }),
  approvesSubAgents: !isBefore('1.5'),
  throwsForUnknownTools: isBefore('1.4'),
  ask: async (agent, prompt) => (await agent.generate(prompt)).text,
};
