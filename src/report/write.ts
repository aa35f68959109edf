import { createHash } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { messageOf } from '../trace/capture.ts';
import type { Report } from './model.ts';
import type { ReporterOptions } from './options.ts';
import { pageDataOf } from './page-data.ts';
import { replaceFile } from './replace-file.ts';
import { stepSummaryOf } from './step-summary.ts';
import { coverageJson, summaryText, uncheckedThresholds } from './summary.ts';

/** What a reporter prints, and the thresholds for which it fails the suite. */
interface Outcome {
  text: string;
  misses: string[];
}

export function outputFolder({ outputDir = 'agent-report' }: ReporterOptions, root: string): string {
  return resolve(root, outputDir);
}

/** A failure of the reporter's own fails the suite only if that leaves thresholds unchecked. */
export function attemptReport({ thresholds }: ReporterOptions, report: () => Outcome): Outcome {
  try {
    return report();
  } catch (error) {
    const misses = uncheckedThresholds(thresholds);
    const lines = [`WARNING: The agent report was not written: ${messageOf(error)}`, ...misses.map(asError)];
    return { text: lines.join('\n'), misses };
  }
}

/** Writes both files and the step summary. One that cannot be written costs a warning, and not the others. */
export function writeReport(
  report: Report,
  options: ReporterOptions,
  root: string,
  isShard = false,
): Outcome & { isWritten: boolean } {
  const folder = outputFolder(options, root);
  const page = join(folder, 'index.html');
  const warnings = report.tests.flatMap(({ file, name, problems = [] }) =>
    problems.map((problem) => `WARNING: The report lacks a run of ${file} > ${name}: ${problem}`),
  );
  const attempt = (what: string, write: () => void): boolean => {
    try {
      write();
      return true;
    } catch (error) {
      warnings.push(`WARNING: ${what} was not written: ${messageOf(error)}`);
      return false;
    }
  };
  const coverage = (): string => `${JSON.stringify(coverageJson(report), null, 2)}\n`;
  const hasCoverage = attempt('coverage.json', () => replaceFile(join(folder, 'coverage.json'), coverage()));
  const hasPage = attempt('The page', () => replaceFile(page, htmlOf(report)));
  // A container may have inherited this variable without the file.
  const stepSummary = options.stepSummary !== false && process.env.GITHUB_STEP_SUMMARY;
  if (stepSummary) attempt('The step summary', () => appendFileSync(stepSummary, stepSummaryOf(report, isShard)));
  const lines = ['', summaryText(report.teams, report.whyNoTeams), '', ...warnings, ...report.misses.map(asError)];
  if (hasPage) lines.push(`Report: ${relative(process.cwd(), page)}`);
  return { text: lines.join('\n'), misses: report.misses, isWritten: hasCoverage && hasPage };
}

const asError = (miss: string): string => `ERROR: ${miss}`;

/** The build puts the page's script and style beside this module. Its policy lets nothing else run or load. */
function htmlOf(report: Report): string {
  const [script = '', style] = ['page.js', 'page.css'].map((name) =>
    readFileSync(new URL(name, import.meta.url), 'utf8'),
  );
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${createHash('sha256').update(script).digest('base64')}'`;
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
    `<meta http-equiv="Content-Security-Policy" content="${policy}"><title>Agent report</title><style>${style}</style>`,
    `<body><script type="application/json" id="report">${JSON.stringify(pageDataOf(report)).replaceAll('<', '\\u003c')}</script>`,
    `<script>${script}</script></body></html>`,
  ].join('\n');
}
