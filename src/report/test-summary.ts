import { createHash } from 'node:crypto';
import type { Redaction } from '../trace/masking.ts';
import type { Secrets } from '../trace/redaction.ts';
import { shorten } from '../trace/text.ts';
import { append } from '../trace/values.ts';
import { blameFor, type FileRuns } from './blame.ts';
import { exercisedBy } from './exercised.ts';
import { knownForAll, totalUsage, usageOf } from './known-usage.ts';
import { type Failure, hasFailed, type TestSummary } from './model.ts';
import { type OpenedRun, openRun, secretsOfAll } from './opened-run.ts';
import type { TestRuns } from './options.ts';
import { summarizeRun } from './run-summary.ts';
import type { CountedRun } from './teams.ts';

/** One test with its secrets masked, and its share of the coverage. It is JSON, so a shard can store it. */
export interface SummarizedTest {
  summary: TestSummary;
  counted: CountedRun[];
}

type OpenedTest = { test: TestRuns; runs: OpenedRun[] };

const MAX_SOURCE_LINE = 300;

/** Every test of a file that made a run, and every other test that failed or was flaky. */
export function summarizeTests(tests: TestRuns[], redact: Redaction = []): SummarizedTest[] {
  const byFile = new Map<string, OpenedTest[]>();
  for (const test of tests) append(byFile, test.file, { test, runs: test.runs.map((run) => openRun(run, redact)) });
  // A diff or a source line may hold the secret of any run, also where its own test made none.
  const secrets = secretsOfAll(
    [...byFile.values()].flat().flatMap(({ runs }) => runs),
    redact,
  );

  return [...byFile.values()].flatMap((file) => {
    const inFile: FileRuns = {
      byId: new Map(file.flatMap(({ runs }) => runs).map((run) => [run.id, run])),
      cutOffInHooks: file.flatMap(({ test, runs }) => runs.filter(({ isCutOff }) => test.isOutside && isCutOff)),
    };
    const namesakes = new Map<string, number>();
    return file.flatMap(({ test, runs }) => {
      const name = secretsOfAll(runs, redact).maskMessage(test.name);
      const earlier = namesakes.get(name) ?? 0;
      namesakes.set(name, earlier + 1);
      if (inFile.byId.size === 0 && !hasFailed(test) && test.status !== 'flaky') return [];
      const id = createHash('sha256')
        .update(JSON.stringify([test.file, name, earlier]))
        .digest('hex')
        .slice(0, 12);
      return summarize({ test, runs: withoutDoubles(runs, test) }, { id, name }, inFile, secrets);
    });
  });
}

function summarize(
  { test, runs }: OpenedTest,
  identity: { id: string; name: string },
  inFile: FileRuns,
  secrets: Secrets,
): SummarizedTest {
  const blame = blameFor(test, runs, inFile);
  const own = runs.map((run) => ({ run, usage: usageOf(run.trace) }));
  const borrowed = [...blame].filter(([run]) => !test.runs.some(({ id }) => id === run.id));
  const summary: TestSummary = {
    ...identity,
    file: test.file,
    status: test.status,
    isOutside: test.isOutside,
    failures: test.failures.map((failure) => masked(failure, secrets)),
    runs: [
      ...own.map(({ run, usage }) => summarizeRun(run, usage, blame.get(run))),
      ...borrowed.map(([run, marks]) => ({ ...summarizeRun(run, usageOf(run.trace), marks), isBorrowed: true })),
    ],
    usage: knownForAll(totalUsage(own.map(({ usage }) => usage)), own.length),
  };
  const counted = own.flatMap(({ run: { teamKey, team, isFunction, isCutOff, trace }, usage }, run) =>
    trace.isExplored || isCutOff ? [] : { teamKey, team, isFunction, exercised: exercisedBy(trace), usage, run },
  );
  return { summary, counted };
}

/** A run that outlasted its test may have been sent twice. For a timeout, what counts is where it stood then. */
function withoutDoubles(runs: OpenedRun[], { status }: TestRuns): OpenedRun[] {
  const completed = new Set(runs.map(({ completes }) => completes));
  return runs
    .filter(({ id, completes }) => (status === 'timed out' ? completes === undefined : !completed.has(id)))
    .sort((a, b) => a.id - b.id);
}

function masked({ message, diff, location, source }: Failure, secrets: Secrets): Failure {
  return {
    message: secrets.maskMessage(message),
    diff: diff && secrets.maskMessage(diff),
    location,
    source: source && secrets.maskMessage(source).replace(/.+/g, (line) => shorten(line, MAX_SOURCE_LINE)),
  };
}
