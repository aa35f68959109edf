import { emptyGraph, type TeamGraph } from '../../trace/graph.ts';
import { MASTRA } from './private-api.ts';
import { isAgent, isWorkflow, namedTools, stepsOf, toolName } from './shape.ts';
import type { Agent, Entry, Tool, Tools } from './types.ts';

/** Reads what agents and workflows declare, without calling any of the app's functions. */
export class TeamReader {
  readonly graph: TeamGraph;
  /** The tool objects that were found, each with its name. */
  readonly tools: [name: string, tool: Tool][] = [];
  readonly #seen = new Set<object>();

  constructor(name: string) {
    this.graph = emptyGraph(name);
  }

  agent(agent: Agent): this {
    if (this.#seen.has(agent)) return this;
    this.#seen.add(agent);
    MASTRA.require(agent, '__getOverridableFields', '__getStaticAgents');
    const { graph } = this;
    const { id } = agent;
    const { tools } = agent.__getOverridableFields();
    const subAgents = agent.__getStaticAgents();
    graph.agents.push(id);
    graph.hidden.push("Mastra does not show an agent's workflows, nor any agents that its tools or processors call.");
    if (typeof tools === 'function') graph.hidden.push(`A function chooses ${id}'s tools, so they are hidden.`);
    else for (const [name, tool] of namedTools(tools as Tools)) this.#tool(id, name, tool);
    if (!subAgents) graph.hidden.push(`A function chooses ${id}'s sub-agents, so they are hidden.`);
    for (const [key, subAgent] of Object.entries(subAgents ?? {})) {
      this.#tool(id, toolName(`agent-${key}`), undefined);
      graph.delegations.push({ from: id, to: subAgent.id });
      if (isAgent(subAgent)) this.agent(subAgent);
      else graph.agents.push(subAgent.id);
    }
    return this;
  }

  /** Reads a workflow's chain. `owner` is the step that this workflow is, where it is nested in another. */
  workflow(entries: Entry[], owner?: string): this {
    const { graph } = this;
    let sources: string[] = [];
    for (const steps of entries.map(stepsOf).filter(({ length }) => length > 0)) {
      for (const { name, entry } of steps) {
        if (owner !== undefined && sources.length === 0) graph.delegations.push({ from: owner, to: name });
        graph.handoffs.push(...sources.filter((from) => from !== name).map((from) => ({ from, to: name })));
        this.#step(name, entry);
      }
      sources = steps.map(({ name }) => name);
    }
    return this;
  }

  #step(name: string, { step, agent, tool, toolId }: Entry): void {
    this.graph.agents.push(name);
    if (isAgent(agent)) this.agent(agent);
    else if (isWorkflow(step)) this.workflow(step.stepGraph, name);
    else if (toolId !== undefined) this.#tool(name, toolId, tool);
    else this.graph.hidden.push(`Any agents and tools that the step ${name} calls are hidden.`);
  }

  #tool(agent: string, name: string, tool: Tool | undefined): void {
    this.graph.tools.push({ agent, name });
    if (tool) this.tools.push([name, tool]);
  }
}
