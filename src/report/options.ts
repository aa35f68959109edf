import { BOOLEAN, checkOptions, NON_EMPTY, OBJECT, REDACTION, rule } from '../support/check.ts';
import type { TestSummary } from './model.ts';
import type { Evidence, RunRecord } from './records.ts';

export interface ReporterOptions {
  /** Relative to the runner's root. Default `agent-report`. */
  outputDir?: string;
  /** The least coverage of each team, in percent. Less fails the run. */
  thresholds?: { agents?: number; handoffs?: number; tools?: number };
  /** What no test has to exercise, as the summary names it: `writer`, `writer → editor` or `writer.search`. */
  exclude?: readonly (string | RegExp)[];
  /** Kept out of the report. A string masks the value of every key of that name, and a RegExp the text that it matches. */
  redact?: readonly (string | RegExp)[];
  /** Under GitHub Actions, failures and coverage are added to the step's summary. Default `true`. */
  stepSummary?: boolean;
}

/** One test as its runner reported it, with nothing masked. */
export interface TestRuns
  extends Pick<TestSummary, 'file' | 'name' | 'status' | 'isOutside' | 'failures' | 'problems'> {
  runs: RunRecord[];
  evidence?: Evidence[];
}

export const OUTSIDE_TESTS = '(outside any test)';

const OWNER = 'The agent-matchers reporter';
const LABELS = rule("a list of names and RegExps, such as ['writer.search']", REDACTION.accepts);
const PERCENT = rule('a percentage from 0 to 100', (value) => typeof value === 'number' && value >= 0 && value <= 100);

export function checkedOptions(options: ReporterOptions): ReporterOptions {
  checkOptions(
    options,
    { outputDir: NON_EMPTY, thresholds: OBJECT, exclude: LABELS, redact: REDACTION, stepSummary: BOOLEAN },
    OWNER,
  );
  checkOptions(options.thresholds, { agents: PERCENT, handoffs: PERCENT, tools: PERCENT }, OWNER, 'threshold');
  return options;
}
