import { without } from './exclude.ts';
import { usageText } from './known-usage.ts';
import { layoutOf } from './layout.ts';
import { hasFailed, type Report } from './model.ts';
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
  const teams = coverageOf(runs).map((team) => without(team, exclude));
  return {
    teams: teams.map((team) => ({ ...team, layout: layoutOf(team), usageText: usageText(team) })),
    tests: sorted.map(({ summary }) => summary),
    misses: missesOf(teams, thresholds),
  };
}

function rankOf({ summary }: SummarizedTest): number {
  if (hasFailed(summary)) return 0;
  return summary.status === 'flaky' ? 1 : 2;
}
