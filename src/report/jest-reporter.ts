import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { assembleReport } from './build.ts';
import { type SidecarLine, sidecarOf } from './jest-collect.ts';
import { type FileResult, obsoleteSnapshotsAsTests, type SnapshotSummary, testsOfFile } from './jest-results.ts';
import { checkedOptions, type ReporterOptions, type TestRuns } from './options.ts';
import { JEST_SETTINGS, JEST_VARIABLE } from './records.ts';
import { readShards, type Shard, writeShard } from './shards.ts';
import { summarizeTests } from './test-summary.ts';
import { settingsForWorkers } from './worker-settings.ts';
import { outputFolder, writeReport } from './write.ts';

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
  #misses: string[] = [];

  /**
   * Writes one report from the `shard-*.json` files below `folder`. Sets the exit code if a threshold is missed.
   *
   * @example
   * require('agent-matchers/jest-reporter').default.mergeShards('shards', { thresholds: { tools: 100 } });
   */
  static mergeShards(folder: string, options: ReporterOptions = {}): void {
    const report = assembleReport(readShards(folder), checkedOptions(options));
    process.stderr.write(`${writeReport(report, options, process.cwd())}\n`);
    if (report.misses.length > 0) process.exitCode = 1;
  }

  constructor({ rootDir, shard }: { rootDir: string; shard?: unknown }, options: ReporterOptions = {}) {
    this.#options = { ...checkedOptions(options), ...(shard ? { thresholds: {} } : {}) };
    this.#root = rootDir;
    this.#shard = shard as Shard | undefined;
    this.#folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
    process.env[JEST_VARIABLE] = this.#folder;
    process.env[JEST_SETTINGS] = settingsForWorkers(options.redact);
  }

  onTestFileResult(_test: unknown, result: FileResult): void {
    const sidecar = sidecarOf(this.#folder, result.testFilePath);
    // What follows the last line break is empty, or is still being written by a run that outlasts its file.
    const lines = existsSync(sidecar) ? readFileSync(sidecar, 'utf8').split('\n').slice(0, -1) : [];
    rmSync(sidecar, { force: true });
    const records = lines.map((line): SidecarLine => JSON.parse(line));
    this.#files.push(testsOfFile(result, records, this.#root));
  }

  onRunComplete(_contexts?: unknown, results?: { snapshot?: SnapshotSummary }): void {
    delete process.env[JEST_VARIABLE];
    delete process.env[JEST_SETTINGS];
    rmSync(this.#folder, { recursive: true, force: true });
    this.#files.push(obsoleteSnapshotsAsTests(results?.snapshot, this.#root));
    const tests = summarizeTests(this.#files.flat(), this.#options.redact);
    if (this.#shard) writeShard(outputFolder(this.#options, this.#root), this.#shard, tests);
    const report = assembleReport(tests, this.#options);
    process.stderr.write(`${writeReport(report, this.#options, this.#root, this.#shard !== undefined)}\n`);
    this.#misses = report.misses;
  }

  getLastError(): Error | undefined {
    return this.#misses.length > 0 ? new Error(this.#misses.join('\n')) : undefined;
  }
}
