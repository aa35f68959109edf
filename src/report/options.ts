import { checkOptions, NON_EMPTY, OBJECT, REDACTION, rule } from '../support/check.ts';
import type { RunRecord } from './collect.ts';

export interface ReporterOptions {
  /** Relative to the runner's root. Default `agent-report`. */
  outputDir?: string;
  /** The least coverage of each team, in percent. Less fails the run. */
  thresholds?: { agents?: number; handoffs?: number; tools?: number };
  /** What no test has to exercise, as the summary names it: `writer`, `writer → editor` or `writer.search`. */
  exclude?: readonly (string | RegExp)[];
  /** Kept out of the report. A string masks the value of every key of that name, and a RegExp the text that it matches. */
  redact?: readonly (string | RegExp)[];
}

/** One test that made runs. */
export interface TestRuns {
  file: string;
  name: string;
  failures: string[];
  runs: RunRecord[];
}

export const OUTSIDE_TESTS = '(outside any test)';

const OWNER = 'The agent-matchers reporter';
const LABELS = rule("a list of names and RegExps, such as ['writer.search']", REDACTION.accepts);
const PERCENT = rule('a percentage from 0 to 100', (value) => typeof value === 'number' && value >= 0 && value <= 100);

export function checkedOptions(options: ReporterOptions): ReporterOptions {
  checkOptions(options, { outputDir: NON_EMPTY, thresholds: OBJECT, exclude: LABELS, redact: REDACTION }, OWNER);
  checkOptions(options.thresholds, { agents: PERCENT, handoffs: PERCENT, tools: PERCENT }, OWNER, 'threshold');
  return options;
}
