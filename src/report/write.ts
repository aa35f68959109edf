import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { Report } from './model.ts';
import type { ReporterOptions } from './options.ts';
import { stepSummaryOf } from './step-summary.ts';
import { coverageJson, summaryText } from './summary.ts';

export function outputFolder({ outputDir = 'agent-report' }: ReporterOptions, root: string): string {
  const folder = resolve(root, outputDir);
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** Writes both files and the step summary. Gives the text to print. */
export function writeReport(report: Report, options: ReporterOptions, root: string, isShard = false): string {
  const folder = outputFolder(options, root);
  writeFileSync(join(folder, 'coverage.json'), `${JSON.stringify(coverageJson(report), null, 2)}\n`);
  writeFileSync(join(folder, 'index.html'), htmlOf(report));
  return [
    '',
    summaryText(report.teams),
    '',
    ...(options.stepSummary === false ? [] : appendStepSummary(report, isShard)),
    ...report.misses.map((miss) => `ERROR: ${miss}`),
    `Report: ${relative(process.cwd(), join(folder, 'index.html'))}`,
  ].join('\n');
}

/** Gives a warning if the file is out of reach, as in a container that inherited the variable. That fails no test. */
function appendStepSummary(report: Report, isShard: boolean): string[] {
  const file = process.env.GITHUB_STEP_SUMMARY;
  try {
    if (file) appendFileSync(file, stepSummaryOf(report, isShard));
    return [];
  } catch (error) {
    return [`The step summary was not written: ${(error as Error).message}`];
  }
}

/** The build puts the page's script and style beside this module. Its policy lets nothing else run or load. */
function htmlOf(report: Report): string {
  const [script = '', style] = ['page.js', 'page.css'].map((name) =>
    readFileSync(new URL(name, import.meta.url), 'utf8'),
  );
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${createHash('sha256').update(script).digest('base64')}'`;
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
    `<meta http-equiv="Content-Security-Policy" content="${policy}"><title>Agent report</title><style>${style}</style>`,
    `<body><script type="application/json" id="report">${JSON.stringify(report).replaceAll('<', '\\u003c')}</script>`,
    `<script>${script}</script></body></html>`,
  ].join('\n');
}
