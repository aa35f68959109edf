import type { TeamCoverage } from './model.ts';

/** What a function is called where nobody chose a name for the team: by a table of cases, a wrapper or a mock. */
const GENERIC =
  /^(bound )?(.?|fn|func|cb|callback|anonymous|default|team|run|handler|wrapped|wrapper|spy|Mock|mockConstructor)$/;
const MAX_AGENTS = 3;

export function isGenericName(functionName: string): boolean {
  return GENERIC.test(functionName);
}

export function nameByAgents(agents: string[]): string {
  const names = [...new Set(agents)].sort();
  const rest = names.length > MAX_AGENTS ? [`${names.length - MAX_AGENTS} more`] : [];
  return [...names.slice(0, MAX_AGENTS), ...rest].join(' + ') || 'team';
}

/** The teams in order of their names, with a number after each name that an earlier team has too. */
export function withDistinctNames(teams: TeamCoverage[]): TeamCoverage[] {
  const sorted = teams.toSorted((a, b) => a.name.localeCompare(b.name, 'en'));
  const names = sorted.map(({ name }) => name);
  return sorted.map((team, index) => {
    const earlier = index - names.indexOf(team.name);
    return earlier === 0 ? team : { ...team, name: `${team.name} (${earlier + 1})` };
  });
}
