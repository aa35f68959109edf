import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { jsonIn } from '../trace/values.ts';
import { assembleReport } from './build.ts';
import { type SidecarLine, sidecarOf } from './jest-collect.ts';
import { type FileResult, obsoleteSnapshotsAsTests, type SnapshotSummary, testsOfFile } from './jest-results.ts';
import { RunBudget } from './large-runs.ts';
import { checkedOptions, type ReporterOptions, type TestRuns } from './options.ts';
import { JEST_PROJECT, JEST_SETTINGS, JEST_VARIABLE } from './records.ts';
import { readShards, type Shard, writeShard } from './shards.ts';
import { summarizeTests } from './test-summary.ts';
import { settingsForWorkers } from './worker-settings.ts';
import { attemptReport, outputFolder, writeReport } from './write.ts';

interface Test {
  context: { config: { id: string; globals: Record<string, unknown> } };
}

const DAMAGED_LINE: SidecarLine = { record: { problem: 'Its temporary file is damaged.' } };

/**
 * Prints which agents, handoffs and tools the tests exercised, and writes the HTML report.
 *
 * @example
 * reporters: ['default', ['agent-matchers/jest-reporter', { thresholds: { handoffs: 100 } }]]
 */
export default class AgentJestReporter {
  readonly #options: ReporterOptions;
  readonly #root: string;
  readonly #shard: Shard | undefined;
  /** Jest builds a reporter for each run, also in watch mode, and starts its workers after that. */
  readonly #folder: string;
  readonly #files: TestRuns[][] = [];
  readonly #budget = new RunBudget();
  #isSetUp = false;
  #misses: string[] = [];

  /**
   * Writes one report from the `shard-*.json` files below `folder`. Sets the exit code if a threshold is missed, or the report cannot be written.
   *
   * @example
   * require('agent-matchers/jest-reporter').default.mergeShards('shards', { thresholds: { tools: 100 } });
   */
  static mergeShards(folder: string, options: ReporterOptions = {}): void {
    const report = assembleReport(readShards(folder), checkedOptions(options));
    const { text, isWritten } = writeReport(report, options, process.cwd());
    process.stderr.write(`${text}\n`);
    if (report.misses.length > 0 || !isWritten) process.exitCode = 1;
  }

  constructor({ rootDir, shard }: { rootDir: string; shard?: unknown }, options: ReporterOptions = {}) {
    this.#options = { ...checkedOptions(options), ...(shard ? { thresholds: {} } : {}) };
    this.#root = rootDir;
    this.#shard = shard as Shard | undefined;
    this.#folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
    process.env[JEST_VARIABLE] = this.#folder;
    process.env[JEST_SETTINGS] = settingsForWorkers(options.redact);
  }

  /** Two projects may run one file at once, and nothing in a worker names its project. Jest sends the config after this call. */
  onTestFileStart({ context }: Test): void {
    const { id, globals } = context.config;
    if (globals[JEST_PROJECT] !== id)
      context.config = { ...context.config, globals: { ...globals, [JEST_PROJECT]: id } };
  }

  onTestFileResult({ context }: Test, result: FileResult): void {
    const sidecar = sidecarOf(this.#folder, context.config.id, result.testFilePath);
    const exists = existsSync(sidecar);
    this.#isSetUp ||= exists;
    // What follows the last line break is empty, or is still being written by a run that outlasts its file.
    const lines = exists ? readFileSync(sidecar, 'utf8').split('\n').slice(0, -1) : [];
    rmSync(sidecar, { force: true });
    const records = lines.map((line) => (jsonIn(line) ?? DAMAGED_LINE) as SidecarLine);
    const tests = testsOfFile(result, records, this.#root);
    this.#budget.add(tests, tests);
    this.#files.push(tests);
  }

  onRunComplete(_contexts?: unknown, results?: { snapshot?: SnapshotSummary }): void {
    delete process.env[JEST_VARIABLE];
    delete process.env[JEST_SETTINGS];
    rmSync(this.#folder, { recursive: true, force: true });
    this.#files.push(obsoleteSnapshotsAsTests(results?.snapshot, this.#root));
    const { text, misses } = attemptReport(this.#options, () => {
      const tests = summarizeTests(this.#files.flat(), this.#options.redact);
      if (this.#shard) writeShard(outputFolder(this.#options, this.#root), this.#shard, tests);
      const report = assembleReport(tests, this.#options, this.#isSetUp);
      return writeReport(report, this.#options, this.#root, this.#shard !== undefined);
    });
    process.stderr.write(`${text}\n`);
    this.#misses = misses;
  }

  getLastError(): Error | undefined {
    return this.#misses.length > 0 ? new Error(this.#misses.join('\n')) : undefined;
  }
}
