import type { TestError } from 'vitest';
import type { TestModule, Vitest } from 'vitest/node';
import { buildReport } from './build.ts';
import { checkedOptions, type ReporterOptions } from './options.ts';
import { VITEST_KEY } from './records.ts';
import { maskErrors } from './vitest-errors.ts';
import { testsOfFile, unhandledErrorsAsTests } from './vitest-results.ts';
import { settingsForWorkers } from './worker-settings.ts';
import { writeReport } from './write.ts';

export type { ReporterOptions };

/**
 * Prints which agents, handoffs and tools the tests exercised, and writes the HTML report.
 *
 * @example
 * reporters: ['default', ['agent-matchers/reporter', { thresholds: { handoffs: 100 } }]]
 */
export default class AgentReporter {
  readonly #options: ReporterOptions;
  #vitest: Vitest | undefined;

  constructor(options: ReporterOptions = {}) {
    this.#options = checkedOptions(options);
  }

  onInit(vitest: object): void {
    this.#vitest = vitest as Vitest;
    this.#vitest.provide(VITEST_KEY as never, settingsForWorkers(this.#options.redact) as never);
  }

  /** Comes before any reporter writes a blob. */
  onTestModuleEnd(module: object): void {
    maskErrors(this.#vitest as Vitest, module as TestModule, this.#options.redact ?? []);
  }

  onTestRunEnd(_modules?: unknown, unhandledErrors: readonly object[] = []): void {
    if (!this.#vitest) return;
    const { config, state, logger } = this.#vitest;
    const errors = config.dangerouslyIgnoreUnhandledErrors ? [] : (unhandledErrors as TestError[]);
    // The state has the latest result of every file, so a rerun in watch mode replaces its earlier runs.
    const tests = [
      ...state.getFiles().flatMap((file) => testsOfFile(file, config.root)),
      ...unhandledErrorsAsTests(errors, config.root),
    ];
    // A shard has only part of the coverage. Its thresholds wait for --merge-reports.
    const report = buildReport(tests, config.shard ? { ...this.#options, thresholds: {} } : this.#options);
    logger.log(writeReport(report, this.#options, config.root, Boolean(config.shard)));
    if (report.misses.length > 0) process.exitCode = 1;
  }
}
