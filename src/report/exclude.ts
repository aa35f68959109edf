import { type Covered, labelOf, type TeamCoverage } from './model.ts';

/** A team without the gaps that the user has excluded. An agent takes its edges and tools with it. */
export function without(team: TeamCoverage, exclude: readonly (string | RegExp)[]): TeamCoverage {
  const isExcluded = (label: string): boolean =>
    exclude.some((rule) => (typeof rule === 'string' ? rule.replace('->', '→') === label : label.search(rule) >= 0));
  const agents = team.agents.filter(({ name, tests }) => tests.length > 0 || !isExcluded(name));
  const isKept = (item: Covered & Parameters<typeof labelOf>[0], ...owners: string[]): boolean =>
    item.tests.length > 0 || ![labelOf(item), ...owners].some(isExcluded);
  return {
    ...team,
    agents,
    handoffs: team.handoffs.filter((edge) => isKept(edge, edge.from, edge.to)),
    delegations: team.delegations.filter((edge) => isKept(edge, edge.from, edge.to)),
    tools: team.tools.filter((tool) => isKept(tool, tool.agent)),
  };
}
