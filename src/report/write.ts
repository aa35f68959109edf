import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { buildReport } from './build.ts';
import type { Report } from './model.ts';
import type { ReporterOptions, TestRuns } from './options.ts';
import { coverageJson, missesOf, summaryText } from './summary.ts';

/** Writes both files. Gives the text to print, and the thresholds that were missed. */
export function writeReport(
  tests: TestRuns[],
  options: ReporterOptions,
  root: string,
): { text: string; misses: string[] } {
  const report = buildReport(tests, options);
  const folder = resolve(root, options.outputDir ?? 'agent-report');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'coverage.json'), `${JSON.stringify(coverageJson(report), null, 2)}\n`);
  writeFileSync(join(folder, 'index.html'), htmlOf(report));
  const misses = missesOf(report.teams, options.thresholds);
  const where = `Report: ${relative(process.cwd(), join(folder, 'index.html'))}`;
  return {
    text: ['', summaryText(report.teams), '', ...misses.map((miss) => `ERROR: ${miss}`), where].join('\n'),
    misses,
  };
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
