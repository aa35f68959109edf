import { keyOf, partsOf } from '../trace/graph.ts';
import { UNNAMED } from '../trace/names.ts';
import { append } from '../trace/values.ts';
import { type Exercised, TeamTally } from './coverage.ts';
import { totalUsage, usageText } from './known-usage.ts';
import type { TeamCoverage, Usage } from './model.ts';
import type { RunContent } from './records.ts';
import { isGenericName, nameByAgents, withDistinctNames } from './team-names.ts';

/** What coverage needs of one run. It holds names and figures only. */
export interface CountedRun extends Pick<RunContent, 'teamKey' | 'team' | 'isFunction'> {
  exercised: Exercised;
  usage: Usage;
  /** Its position within its test. */
  run: number;
}

type SeenRun = CountedRun & { test: number };

/** The runs of one object or function. */
interface Group {
  runs: SeenRun[];
  coverage: TeamCoverage;
  /** Its agents, handoffs and tools, to compare with another's. */
  parts: Set<string>;
}

/**
 * The coverage of each team. A test may run one member, start a cycle elsewhere, or call the team through a function.
 * Its runs then count for each team that has all of those parts.
 */
export function coverageOf(runs: SeenRun[]): TeamCoverage[] {
  const byKey = new Map<string, SeenRun[]>();
  for (const run of runs) append(byKey, run.teamKey, run);
  // Of groups with the same parts, the first lends its name.
  const groups = [...byKey]
    .sort(([keyA, a], [keyB, b]) => rankOf(b) - rankOf(a) || b.length - a.length || keyA.localeCompare(keyB, 'en'))
    .map(([, teamRuns]) => groupOf(teamRuns))
    .filter(({ coverage }) => coverage.agents.length > 0);
  const wholes = groups.filter((group, index) =>
    groups.every((other, at) => at === index || !isPart(group, other) || (at > index && isPart(other, group))),
  );
  const teams = wholes.map((whole) => {
    const members = groups.filter((group) => group === whole || isPart(group, whole));
    const memberRuns = members.flatMap((member) => member.runs).sort((a, b) => a.test - b.test || a.run - b.run);
    const team = tallyOf(whole.runs, memberRuns);
    // A function goes by its agents, unless its name tells it apart.
    const isVague =
      isGenericName(team.name) || wholes.some((other) => other !== whole && other.coverage.name === team.name);
    return whole.runs[0]?.isFunction && isVague
      ? { ...team, name: nameByAgents(team.agents.map(({ name }) => name)) }
      : team;
  });
  return withDistinctNames(teams);
}

const rankOf = ([first]: SeenRun[]): number => Math.sign(first?.team.agents.length ?? 0);

function tallyOf([first]: SeenRun[], runs: SeenRun[]): TeamCoverage {
  const tally = new TeamTally((first as SeenRun).team);
  for (const run of runs) tally.add(run.exercised, run.test, run.run);
  const usages = runs.map(({ usage }) => usage);
  return { ...tally.coverage, usage: totalUsage(usages), usageText: usageText(usages) };
}

function groupOf(runs: SeenRun[]): Group {
  const coverage = tallyOf(runs, runs);
  const { parts } = partsOf({ ...coverage, agents: coverage.agents.map(({ name }) => name), delegations: [] });
  return { runs, coverage, parts: new Set(parts.map(keyOf)) };
}

function isPart({ parts, coverage: part }: Group, whole: Group): boolean {
  if (![...parts].every((key) => whole.parts.has(key))) return false;
  const names = new Set(part.agents.map(({ name }) => name));
  // Having no name and no tool is no likeness.
  if (names.has(UNNAMED) && parts.size === 1) return false;
  // Where all of an agent's tools are known, a namesake with more of them is another agent.
  return (
    part.hidden.length > 0 || whole.coverage.tools.filter(({ agent }) => names.has(agent)).length === part.tools.length
  );
}
