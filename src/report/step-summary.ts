import { shorten } from '../trace/text.ts';
import { counted, failureCounts, hasFailed, present, type Report, type TestSummary } from './model.ts';
import { summaryText } from './summary.ts';

/** GitHub drops a summary of more than 1 MiB. These keep ours below that, at three bytes a character. */
const MAX_TESTS = 30;
const MAX_FAILURE = 5000;
const MAX_COVERAGE = 20_000;

/** Markdown for GitHub Actions. Every text that comes from the tests is within a code block, and so stays text. */
export function stepSummaryOf({ tests, teams, misses, whyNoTeams }: Report, isShard: boolean): string {
  const failed = tests.filter(hasFailed);
  const flaky = tests.filter(({ status }) => status === 'flaky');
  const blocks = failed.slice(0, MAX_TESTS).map((test) => codeBlock(textOf(test), MAX_FAILURE));
  if (failed.length > 0) blocks.unshift(`### ${failureCounts(tests)}`);
  if (failed.length > MAX_TESTS) blocks.push(`The report has ${failed.length - MAX_TESTS} more.`);
  if (flaky.length > 0)
    blocks.push(`### ${counted(flaky.length, 'flaky test')}`, codeBlock(flaky.map(titleOf).join('\n'), MAX_FAILURE));
  const coverage = [...misses.map((miss) => `ERROR: ${miss}`), summaryText(teams, whyNoTeams)].join('\n');
  // A shard's coverage would show gaps that other shards fill.
  if (!isShard) blocks.push('### Coverage', codeBlock(coverage, MAX_COVERAGE));
  return blocks.length === 0 ? '' : `\n## Agent report\n\n${blocks.join('\n\n')}\n`;
}

function titleOf({ file, name }: TestSummary): string {
  return `${file} > ${name}`;
}

function textOf(test: TestSummary): string {
  const parts = test.failures.flatMap(({ message, diff, location, source }) =>
    present(message, diff, source && `${location}\n${source}`),
  );
  return [`${test.status.toUpperCase()}  ${titleOf(test)}`, ...parts].join('\n\n');
}

/** The fence is longer than any run of backticks in the text, which therefore cannot close it. */
function codeBlock(whole: string, maxLength: number): string {
  const text = shorten(whole, maxLength);
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2) + 1);
  return `${fence}text\n${text}\n${fence}`;
}
