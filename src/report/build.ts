import { layoutOf } from './layout.ts';
import { type Covered, hasFailed, labelOf, type Part, type Report, type TeamCoverage } from './model.ts';
import type { ReporterOptions, TestRuns } from './options.ts';
import { missesOf } from './summary.ts';
import { coverageOf } from './teams.ts';
import { type SummarizedTest, summarizeTests } from './test-summary.ts';

export function buildReport(tests: TestRuns[], options: ReporterOptions): Report {
  return assembleReport(summarizeTests(tests, options.redact), options);
}

/** The same tests give the same report, in whichever order their files or shards finished. */
export function assembleReport(given: SummarizedTest[], { exclude = [], thresholds }: ReporterOptions): Report {
  const sorted = given.toSorted((a, b) => rankOf(a) - rankOf(b) || a.summary.file.localeCompare(b.summary.file, 'en'));
  const runs = sorted.flatMap(({ counted }, test) => counted.map((run) => ({ ...run, test })));
  const teams = coverageOf(runs).map((team) => withoutExcluded(team, exclude));
  return {
    teams: teams.map((team) => ({ ...team, layout: layoutOf(team) })),
    tests: sorted.map(({ summary }) => summary),
    misses: missesOf(teams, thresholds),
  };
}

function rankOf({ summary }: SummarizedTest): number {
  if (hasFailed(summary)) return 0;
  return summary.status === 'flaky' ? 1 : 2;
}

/** A team without the untested parts that the user has excluded. An agent takes its edges and tools with it. */
function withoutExcluded(team: TeamCoverage, exclude: readonly (string | RegExp)[]): TeamCoverage {
  const isExcluded = (label: string): boolean =>
    exclude.some((rule) => (typeof rule === 'string' ? rule.replace('->', '→') === label : label.search(rule) >= 0));
  const isKept = (item: Covered & Part, ...agents: string[]): boolean =>
    item.tests.length > 0 || ![labelOf(item), ...agents].some(isExcluded);
  return {
    ...team,
    agents: team.agents.filter((agent) => isKept(agent)),
    handoffs: team.handoffs.filter((edge) => isKept(edge, edge.from, edge.to)),
    delegations: team.delegations.filter((edge) => isKept(edge, edge.from, edge.to)),
    tools: team.tools.filter((tool) => isKept(tool, tool.agent)),
  };
}
