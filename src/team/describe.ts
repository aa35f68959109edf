import { type AnyTeam, driverFor } from '../run/team.ts';
import { type TeamGraph, type TeamReading, withoutRepeats } from '../trace/graph.ts';

/**
 * The agents, tools, handoffs and delegations that a team declares, and the parts that its framework hides.
 *
 * @example
 * expect(describeTeam(team).handoffs).toContainEqual({ from: 'researcher', to: 'writer' });
 */
export function describeTeam(team: AnyTeam): TeamGraph {
  return readTeam(team, 'describeTeam()').graph;
}

export function readTeam(team: unknown, owner: string): TeamReading {
  const { graph, findings, ...rest } = driverFor(team, owner).describe(team);
  return { graph: withoutRepeats(graph), findings: findings && [...new Set(findings)], ...rest };
}
