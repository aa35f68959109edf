import { plural, printName } from '../trace/print.ts';
import { type Covered, KINDS, labelOf, type Report, type TeamCoverage, tally } from './model.ts';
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
    return [
      `  ${printName(team.name.replace(/ \(\d+\)$/, ''))}${/ \(\d+\)$/.exec(team.name)?.[0] ?? ''}: ${plural(team.runs, 'run')}${caveat}`,
      ...rows,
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

export function coverageJson({ teams, tests }: Report): object {
  const section = (items: Covered[]): object => ({
    ...tally(items),
    items: items.map((item) => ({ ...item, covered: item.tests.length > 0 })),
  });
  return {
    version: 1,
    teams: teams.map(({ name, runs, hidden, ...team }) => ({
      name,
      runs,
      ...Object.fromEntries([...KINDS, 'delegations' as const].map((kind) => [kind, section(team[kind])])),
      hidden,
    })),
    tests: tests.map(({ file, name, failures, runs }) => ({
      file,
      name,
      failed: failures.length > 0,
      runs: runs.length,
    })),
  };
}
