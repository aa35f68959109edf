import { isSdkAgent } from '../drivers/ai-sdk/is-agent.ts';
import { isDeepAgent } from '../drivers/deepagents/agent.ts';
import { readDeepAgents } from '../drivers/deepagents/read.ts';
import { checkTeam } from '../drivers/kinds.ts';
import { isGraphTeam } from '../drivers/langchain/graph/shape.ts';
import { readGraphTeam } from '../drivers/langchain/wiring/read.ts';
import { readOpenAiAgents } from '../drivers/openai/read.ts';
import { isOpenAiAgent } from '../drivers/openai/team.ts';
import type { AnyTeam } from '../run/team.ts';
import { emptyGraph, type Reading, type TeamGraph, withoutRepeats } from '../trace/graph.ts';

/**
 * The agents, tools, handoffs and delegations that a team declares, and the parts that its framework hides.
 *
 * @example
 * expect(describeTeam(team).handoffs).toContainEqual({ from: 'researcher', to: 'writer' });
 */
export function describeTeam(team: AnyTeam): TeamGraph {
  return readTeam(team, 'describeTeam()').graph;
}

export function readTeam(team: unknown, owner: string): Reading {
  checkTeam(team, owner);
  const { graph, findings } = readingOf(team as object);
  return { graph: withoutRepeats(graph), findings: findings && [...new Set(findings)] };
}

function readingOf(team: object): Reading {
  if (isDeepAgent(team)) return readDeepAgents(team);
  if (isGraphTeam(team)) return readGraphTeam(team);
  if (isOpenAiAgent(team)) return readOpenAiAgents(team);
  if (isSdkAgent(team)) {
    const agent =
      team.id ?? team.settings?.telemetry?.functionId ?? team.settings?.experimental_telemetry?.functionId ?? 'agent';
    const tools = Object.keys(team.tools ?? {}).map((name) => ({ agent, name }));
    return {
      graph: {
        ...emptyGraph(agent, 'The AI SDK has no graph: any agents that its tools call are hidden.'),
        agents: [agent],
        tools,
      },
    };
  }
  if (typeof team === 'function')
    return {
      graph: emptyGraph(
        team.name,
        'A function declares nothing: its agents, tools and handoffs show only when it runs.',
      ),
    };
  const name = 'name' in team && typeof team.name === 'string' ? team.name : team.constructor?.name;
  return {
    graph: emptyGraph(
      name === 'Object' ? '' : (name ?? ''),
      'A plain system declares nothing: its agents, tools and handoffs show only when it runs.',
    ),
  };
}
