import { agent } from '@deepagents/agent';
import { tool } from 'ai';
import { z } from 'zod';
import { ownModel, unreachableModel } from './models.ts';

export { ownModel, unreachableModel };

export function member(name, config = {}) {
  return agent({ name, model: unreachableModel(), prompt: `You are the ${name}.`, ...config });
}

export function looseTool(execute, inputSchema = z.looseObject({})) {
  return tool({ inputSchema, execute });
}

export const searchTool = () => looseTool(({ q }) => [`About ${q}.`], z.object({ q: z.string() }));

/** coordinator → researcher → writer. */
export function contentTeam() {
  const writer = member('writer');
  const researcher = member('researcher', { tools: { search: searchTool() }, handoffs: [writer] });
  return member('coordinator', { handoffs: [researcher, writer] });
}

export const contentScript = {
  coordinator: [{ handoff: 'researcher' }],
  researcher: [{ tool: 'search', input: { q: 'otters' } }, { handoff: 'writer' }],
  writer: ['Otters hold hands.'],
};

/** A manager with an analyst, which has `search`, and a writer as sub-agents. */
export function hierarchy() {
  const analyst = member('analyst', { tools: { search: searchTool() } });
  return member('manager', { tools: { analyst: analyst.asTool(), ...member('writer').toTool() } });
}

/** `swarm` needs this, and Node 20 lacks it. Returns the function that takes it away again. */
export function supplyFromAsync() {
  if (Array.fromAsync) return () => {};
  Array.fromAsync = async (items) => {
    const all = [];
    for await (const item of items) all.push(item);
    return all;
  };
  return () => delete Array.fromAsync;
}
