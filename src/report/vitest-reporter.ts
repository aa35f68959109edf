import { type RunRecord, VITEST_KEY } from './collect.ts';
import { checkedOptions, OUTSIDE_TESTS, type ReporterOptions, type TestRuns } from './options.ts';
import { writeReport } from './write.ts';

export type { ReporterOptions };

interface Task {
  name: string;
  type: string;
  projectName?: string;
  meta?: { [VITEST_KEY]?: RunRecord[] };
  result?: { state: string; errors?: { message: string }[] };
  tasks?: Task[];
}

interface Vitest {
  config: { root: string; shard?: unknown };
  state: { getFiles(): Task[] };
  logger: { log(text: string): void };
  provide(key: string, value: unknown): void;
}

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
    this.#vitest.provide(VITEST_KEY, true);
  }

  onTestRunEnd(): void {
    if (!this.#vitest) return;
    const { config, state, logger } = this.#vitest;
    // The state has the latest result of every file, so a rerun in watch mode replaces its earlier runs.
    const tests = state
      .getFiles()
      .flatMap((file) => runsIn(file, file.projectName ? `${file.name} (${file.projectName})` : file.name, []));
    // A shard has only part of the coverage. Its thresholds wait for --merge-reports.
    const { text, misses } = writeReport(
      tests,
      config.shard ? { ...this.#options, thresholds: {} } : this.#options,
      config.root,
    );
    logger.log(text);
    if (misses.length > 0) process.exitCode = 1;
  }
}

function runsIn({ meta, result, tasks = [], type }: Task, file: string, names: string[]): TestRuns[] {
  const runs = meta?.[VITEST_KEY] ?? [];
  const failures = result?.state === 'fail' ? (result.errors ?? []).map(({ message }) => message) : [];
  const own = { file, name: type === 'test' ? names.join(' > ') : OUTSIDE_TESTS, failures, runs };
  return [...(runs.length > 0 ? [own] : []), ...tasks.flatMap((task) => runsIn(task, file, [...names, task.name]))];
}
