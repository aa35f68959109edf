import { plural, printName } from '../trace/print.ts';
import { hasFailed, KINDS, LISTS, labelOf, ownRuns, type Report, type TeamCoverage, tally } from './model.ts';
import type { ReporterOptions } from './options.ts';

export function summaryText(teams: TeamCoverage[], whyNoTeams = ''): string {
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
      ...(team.usageText ? [`    usage        ${team.usageText}`] : []),
    ].join('\n');
  });
  return `Agent coverage\n${blocks.join('\n') || `  ${whyNoTeams}`}`;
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

/** A run that the reporter has lost may have been a team's only one. */
export function uncheckedThresholds(thresholds: ReporterOptions['thresholds'] = {}): string[] {
  return KINDS.some((kind) => thresholds[kind])
    ? ['Agent coverage is incomplete, so its thresholds cannot be checked.']
    : [];
}

/** `coverage.json`, whose tests are those that made a run. */
export function coverageJson({ teams, tests }: Report): object {
  const listed = tests.filter((test) => ownRuns(test).length > 0);
  const positions = new Map<unknown, number>(listed.map((test, index) => [test, index]));
  const section = (items: TeamCoverage[(typeof LISTS)[number]]): object => ({
    ...tally(items),
    items: items.map(({ runs: _runs, ...item }) => ({
      ...item,
      tests: item.tests.map((index) => positions.get(tests[index])),
      covered: item.tests.length > 0,
    })),
  });
  return {
    version: 1,
    teams: teams.map(({ name, runs, hidden, usage, ...team }) => ({
      name,
      runs,
      ...Object.fromEntries(LISTS.map((kind) => [kind, section(team[kind])])),
      hidden,
      ...usage,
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
