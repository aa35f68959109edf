import { privateFieldsOf } from '../../patches/inspector.ts';
import { emptyGraph, type TeamGraph } from '../../trace/graph.ts';
import { MASTRA } from './private-api.ts';
import { isAgent, isWorkflow, memberOf, namedTools, stepsOf, toolName } from './shape.ts';
import type { Agent, Entry, Step, Tool, Tools } from './types.ts';

/** An agent, or a workflow's step graph. */
export type Team = Agent | { id: string; steps: Entry[] };

/** Reads what a team declares, without calling any of the app's functions. `onTool` gets each tool object in it. */
export function readTeam(team: Team, onTool?: (name: string, tool: Tool) => void): TeamGraph {
  const graph = emptyGraph(team.id);
  const seen = new Set<Agent>();

  function addTool(agent: string, name: string, tool?: Tool): void {
    graph.tools.push({ agent, name });
    if (tool) onTool?.(name, tool);
  }

  function addAgent(agent: Agent): void {
    if (seen.has(agent)) return;
    seen.add(agent);
    const { id } = agent;
    const { tools, subAgents } = membersOf(agent);
    graph.agents.push(id);
    graph.hidden.push("Mastra does not show an agent's workflows, nor any agents that its tools or processors call.");
    if (typeof tools === 'function') graph.hidden.push(`A function chooses ${id}'s tools, so they are hidden.`);
    else for (const [name, tool] of namedTools(tools as Tools)) addTool(id, name, tool);
    if (!subAgents) graph.hidden.push(`A function chooses ${id}'s sub-agents, so they are hidden.`);
    for (const [key, subAgent] of Object.entries(subAgents ?? {})) {
      addTool(id, toolName(`agent-${key}`));
      graph.delegations.push({ from: id, to: subAgent.id });
      if (isAgent(subAgent)) addAgent(subAgent);
      else graph.agents.push(subAgent.id);
    }
  }

  /** `owner` is the step that this workflow is, where it is nested in another. */
  function addWorkflow(entries: Entry[], owner?: string): void {
    let sources: string[] = [];
    for (const steps of entries.map(stepsOf).filter(({ length }) => length > 0)) {
      for (const { name, entry } of steps) {
        if (owner !== undefined && sources.length === 0) graph.delegations.push({ from: owner, to: name });
        graph.handoffs.push(...sources.filter((from) => from !== name).map((from) => ({ from, to: name })));
        graph.agents.push(name);
        const { agent = entry.agent, tool } = entry.step ? memberOf(entry.step as Step) : {};
        if (isAgent(agent)) addAgent(agent);
        else if (tool) addTool(name, String(tool.id), tool);
        else if (isWorkflow(entry.step)) addWorkflow(entry.step.stepGraph, name);
        else if (entry.toolId !== undefined) addTool(name, entry.toolId, entry.tool);
        else graph.hidden.push(`Any agents and tools that the step ${name} calls are hidden.`);
      }
      sources = steps.map(({ name }) => name);
    }
  }

  if ('generate' in team) addAgent(team);
  else addWorkflow(team.steps);
  return graph;
}

/** An agent's tools, and its sub-agents unless a function chooses them. Older releases have these only in private fields. */
function membersOf(agent: Agent): { tools: unknown; subAgents: ReturnType<Agent['__getStaticAgents']> } {
  if (agent.__getOverridableFields && agent.__getStaticAgents)
    return { tools: agent.__getOverridableFields().tools, subAgents: agent.__getStaticAgents() };
  const { '#tools': tools = MASTRA.missing('__getOverridableFields'), '#agents': subAgents = {} } =
    privateFieldsOf(agent);
  return { tools, subAgents: typeof subAgents === 'function' ? undefined : (subAgents as Record<string, Agent>) };
}
