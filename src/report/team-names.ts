import type { TeamCoverage } from './model.ts';

/** What a function is called where nobody chose a name for the team: by a table of cases, a wrapper or a mock. */
const GENERIC =
  /^(bound )?(.?|fn|func|cb|callback|anonymous|default|team|run|handler|wrapped|wrapper|spy|Mock|mockConstructor)$/;
const MAX_AGENTS = 3;

export function saysNothing(functionName: string): boolean {
  return GENERIC.test(functionName);
}

export function nameByAgents(agents: string[]): string {
  const names = [...new Set(agents)];
  const rest = names.length > MAX_AGENTS ? [`${names.length - MAX_AGENTS} more`] : [];
  return [...names.slice(0, MAX_AGENTS), ...rest].join(' + ') || 'team';
}

/** The teams in order, each with a name of its own. A function goes by its agents unless its name tells it apart. */
export function distinctNames(teams: TeamCoverage[], isFunction: boolean[]): TeamCoverage[] {
  const named = teams
    .map((team, index) => {
      const isVague = saysNothing(team.name) || teams.some((other) => other !== team && other.name === team.name);
      return isFunction[index] && isVague
        ? { ...team, name: nameByAgents(team.agents.map(({ name }) => name).sort()) }
        : team;
    })
    .sort((a, b) => a.name.localeCompare(b.name, 'en'));
  const names = named.map(({ name }) => name);
  return named.map((team, index) => {
    const earlier = index - names.indexOf(team.name);
    return earlier === 0 ? team : { ...team, name: `${team.name} (${earlier + 1})` };
  });
}
