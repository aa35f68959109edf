import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestError } from 'vitest';
import type { TestModule, Vitest } from 'vitest/node';
import { uuid } from '../support/uuid.ts';
import { buildReport } from './build.ts';
import { RunBudget } from './large-runs.ts';
import { checkedOptions, type ReporterOptions } from './options.ts';
import { VITEST_FOLDER, VITEST_KEY } from './records.ts';
import { maskErrors } from './vitest-errors.ts';
import { testsOfFile, unhandledErrorsAsTests } from './vitest-results.ts';
import { settingsForWorkers } from './worker-settings.ts';
import { attemptReport, writeReport } from './write.ts';

export type { ReporterOptions };

/**
 * Prints which agents, handoffs and tools the tests exercised, and writes the HTML report.
 *
 * @example
 * reporters: ['default', ['agent-matchers/reporter', { thresholds: { handoffs: 100 } }]]
 */
export default class AgentReporter {
  readonly #options: ReporterOptions;
  /** A worker makes it for its first large run. */
  readonly #folder = join(tmpdir(), `agent-matchers-${uuid()}`);
  readonly #budget = new RunBudget();
  #vitest: Vitest | undefined;

  constructor(options: ReporterOptions = {}) {
    this.#options = checkedOptions(options);
  }

  onInit(vitest: object): void {
    this.#vitest = vitest as Vitest;
    this.#vitest.provide(VITEST_KEY as never, settingsForWorkers(this.#options.redact) as never);
    this.#vitest.provide(VITEST_FOLDER as never, this.#folder as never);
  }

  /** Comes before any reporter writes a blob. */
  onTestModuleEnd(module: object): void {
    maskErrors(this.#vitest as Vitest, module as TestModule, this.#options.redact ?? []);
    const { config, state } = this.#vitest as Vitest;
    const file = state.idMap.get((module as TestModule).id)?.file;
    if (file) this.#budget.add(file.id, testsOfFile(file, config.root));
  }

  onTestRunEnd(_modules?: unknown, unhandledErrors: readonly object[] = []): void {
    if (!this.#vitest) return;
    const { config, state, logger } = this.#vitest;
    const errors = config.dangerouslyIgnoreUnhandledErrors ? [] : (unhandledErrors as TestError[]);
    // A shard has only part of the coverage. Its thresholds wait for --merge-reports.
    const options = config.shard ? { ...this.#options, thresholds: {} } : this.#options;
    const { text, misses } = attemptReport(options, () => {
      // The state has the latest result of every file, so a rerun in watch mode replaces its earlier runs.
      const files = state.getFiles();
      const tests = files.flatMap((file) => {
        const ofFile = testsOfFile(file, config.root);
        // A file whose worker died has not ended.
        if (ofFile.some(({ runs }) => runs.some((run) => run.file))) this.#budget.add(file.id, ofFile);
        return ofFile;
      });
      // The set-up file leaves its mark only in a file whose tests start.
      const isSetUp =
        files.some(({ meta }) => VITEST_KEY in meta) ||
        tests.every(({ status, isOutside }) => isOutside || status === 'skipped');
      const report = buildReport([...tests, ...unhandledErrorsAsTests(errors, config.root)], options, isSetUp);
      return writeReport(report, options, config.root, Boolean(config.shard));
    });
    rmSync(this.#folder, { recursive: true, force: true });
    logger.log(text);
    if (misses.length > 0) process.exitCode = 1;
  }
}
