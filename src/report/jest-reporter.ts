import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { append } from '../trace/values.ts';
import { JEST_VARIABLE } from './collect.ts';
import { type SidecarLine, sidecarOf } from './jest-collect.ts';
import { checkedOptions, OUTSIDE_TESTS, type ReporterOptions, type TestRuns } from './options.ts';
import { writeReport } from './write.ts';

interface FileResult {
  testFilePath: string;
  testResults: { fullName: string; ancestorTitles: string[]; title: string; failureMessages: string[] }[];
}

/**
 * Prints which agents, handoffs and tools the tests exercised, and writes the HTML report.
 *
 * @example
 * reporters: ['default', ['agent-matchers/jest-reporter', { thresholds: { handoffs: 100 } }]]
 */
export default class AgentJestReporter {
  readonly #options: ReporterOptions;
  readonly #root: string;
  /** Jest builds a reporter for each run, also in watch mode, and starts its workers after that. */
  readonly #folder: string;
  readonly #tests: TestRuns[] = [];
  #misses: string[] = [];

  constructor({ rootDir, shard }: { rootDir: string; shard?: unknown }, options: ReporterOptions = {}) {
    this.#options = { ...checkedOptions(options), ...(shard ? { thresholds: {} } : {}) };
    this.#root = rootDir;
    this.#folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
    process.env[JEST_VARIABLE] = this.#folder;
  }

  onTestFileResult(_test: unknown, { testFilePath, testResults }: FileResult): void {
    const sidecar = sidecarOf(this.#folder, testFilePath);
    if (!existsSync(sidecar)) return;
    const byTest = new Map<string | undefined, SidecarLine[]>();
    for (const line of readFileSync(sidecar, 'utf8').trimEnd().split('\n')) {
      const record: SidecarLine = JSON.parse(line);
      append(byTest, record.test, record);
    }
    rmSync(sidecar);
    for (const [fullName, runs] of byTest) {
      const results = testResults.filter((result) => result.fullName === fullName);
      const name = results[0]
        ? [...results[0].ancestorTitles, results[0].title].join(' > ')
        : (fullName ?? OUTSIDE_TESTS);
      const failures = results.flatMap(({ failureMessages }) =>
        failureMessages.map((message) => message.replace(/^Error: |\n +at .*/g, '')),
      );
      this.#tests.push({ file: relative(this.#root, testFilePath), name, failures, runs });
    }
  }

  onRunComplete(): void {
    delete process.env[JEST_VARIABLE];
    rmSync(this.#folder, { recursive: true, force: true });
    const { text, misses } = writeReport(this.#tests, this.#options, this.#root);
    process.stderr.write(`${text}\n`);
    this.#misses = misses;
  }

  getLastError(): Error | undefined {
    return this.#misses.length > 0 ? new Error(this.#misses.join('\n')) : undefined;
  }
}
