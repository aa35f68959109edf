import { plural, printName } from '../trace/print.ts';
import { knownForAll, usageText } from './known-usage.ts';
import {
  type Covered,
  hasFailed,
  KINDS,
  labelOf,
  ownRuns,
  type Report,
  type TeamCoverage,
  type TestSummary,
  tally,
} from './model.ts';
import type { ReporterOptions } from './options.ts';

export function summaryText(teams: TeamCoverage[]): string {
  const blocks = teams.map((team) => {
    const rows = KINDS.filter((kind) => team[kind].length > 0).map((kind) => {
      const { covered, total, percent } = tally(team[kind]);
      const never = team[kind].filter(({ tests }) => tests.length === 0).map((item) => labelOf(item, printName));
      const row = `    ${kind.padEnd(9)}${`${covered}/${total}`.padStart(7)}${`${Math.floor(percent)}%`.padStart(6)}`;
      return never.length === 0 ? row : `${row}   never: ${never.join(', ')}`;
    });
    const caveat = team.hidden.length > 0 ? '; parts of it show only when they run' : '';
    const usage = usageText(team);
    return [
      `  ${printName(team.name.replace(/ \(\d+\)$/, ''))}${/ \(\d+\)$/.exec(team.name)?.[0] ?? ''}: ${plural(team.runs, 'run')}${caveat}`,
      ...rows,
      ...(usage ? [`    usage        ${usage}`] : []),
    ].join('\n');
  });
  return [
    'Agent coverage',
    ...(blocks.length > 0 ? blocks : ["  No runs were collected. Is agent-matchers among the runner's set-up files?"]),
  ].join('\n');
}

/** A threshold with no run to measure is missed too, or a broken set-up would pass. */
export function missesOf(teams: TeamCoverage[], thresholds: ReporterOptions['thresholds'] = {}): string[] {
  const kinds = KINDS.filter((kind) => thresholds[kind]);
  if (teams.length === 0) return kinds.length > 0 ? ['Agent coverage has thresholds, but no run to measure.'] : [];
  return teams.flatMap((team) =>
    kinds.flatMap((kind) => {
      const { percent } = tally(team[kind]);
      return percent < Number(thresholds[kind])
        ? `The tests cover ${percent}% of the ${kind} of ${team.name}, and the threshold is ${thresholds[kind]}%.`
        : [];
    }),
  );
}

/** `coverage.json`, whose tests are those that made a run. */
export function coverageJson({ teams, tests }: Report): object {
  const listed = tests.filter((test) => ownRuns(test).length > 0);
  const positions = new Map(listed.map((test, index) => [test, index]));
  const section = (items: Covered[]): object => ({
    ...tally(items),
    items: items.map(({ runs: _runs, ...item }) => ({
      ...item,
      tests: item.tests.map((index) => positions.get(tests[index] as TestSummary)),
      covered: item.tests.length > 0,
    })),
  });
  return {
    version: 1,
    teams: teams.map(({ name, runs, hidden, usage, ...team }) => ({
      name,
      runs,
      ...Object.fromEntries([...KINDS, 'delegations' as const].map((kind) => [kind, section(team[kind])])),
      hidden,
      ...knownForAll(usage, runs),
    })),
    tests: listed.map((test) => ({
      file: test.file,
      name: test.name,
      failed: hasFailed(test),
      runs: ownRuns(test).length,
      status: test.status,
      ...test.usage,
    })),
  };
}
