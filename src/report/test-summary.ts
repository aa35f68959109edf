import { messageOf } from '../trace/capture.ts';
import { digestOf } from '../trace/digest.ts';
import type { Redaction } from '../trace/masking.ts';
import type { Secrets } from '../trace/redaction.ts';
import { shorten } from '../trace/text.ts';
import { append } from '../trace/values.ts';
import { blameFor } from './blame.ts';
import { exercisedBy } from './coverage.ts';
import { totalUsage, usageOf } from './known-usage.ts';
import { type Failure, hasFailed, type TestSummary } from './model.ts';
import { type OpenedRun, type OpenedTest, openRun, secretsOfAll } from './opened-run.ts';
import type { TestRuns } from './options.ts';
import { summarizeRun } from './run-summary.ts';
import type { CountedRun } from './teams.ts';

/** One test with its secrets masked, and its share of the coverage. It is JSON, so a shard can store it. */
export interface SummarizedTest {
  summary: TestSummary;
  counted: CountedRun[];
}

const MAX_SOURCE_LINE = 300;
/** A runner's diff of two large values holds both. */
const MAX_FAILURE = 200_000;

/** Every test of a file that made a run, and every other test that failed or was flaky. */
export function summarizeTests(tests: TestRuns[], redact: Redaction = []): SummarizedTest[] {
  const opened = tests.map((test) => openTest(test, redact));
  const byFile = new Map<string, OpenedTest[]>();
  for (const entry of opened) append(byFile, entry.test.file, entry);
  // A diff or a source line may hold the secret of any run, also where its own test made none.
  const allRuns = opened.flatMap(({ runs }) => runs);
  const secrets = secretsOfAll(allRuns, redact);
  return [...byFile.values()].flatMap((file) => summarizeFile(file, secrets, redact));
}

function openTest(test: TestRuns, redact: Redaction): OpenedTest {
  const problems = [...(test.problems ?? [])];
  const runs = test.runs.flatMap((run) => {
    try {
      return openRun(run, redact);
    } catch (error) {
      problems.push(messageOf(error));
      return [];
    }
  });
  return { test: { ...test, problems }, runs };
}

function summarizeFile(file: OpenedTest[], secrets: Secrets, redact: Redaction): SummarizedTest[] {
  const hasRuns = file.some(({ runs }) => runs.length > 0) || file.some(({ test }) => test.problems?.length);
  const namesakes = new Map<string, number>();
  return file.flatMap(({ test, runs: sent }) => {
    const name = secretsOfAll(sent, redact).maskMessage(test.name);
    const earlier = namesakes.get(name) ?? 0;
    namesakes.set(name, earlier + 1);
    if (!hasRuns && !hasFailed(test) && test.status !== 'flaky') return [];
    const runs = withoutDoubles(sent, test);
    const blame = blameFor(test, runs, file);
    const made = runs.map((run) => ({ run, usage: usageOf(run.trace) }));
    const borrowed = [...blame].filter(([run]) => !sent.some(({ id }) => id === run.id));
    const summary: TestSummary = {
      id: digestOf(JSON.stringify([test.file, name, earlier])).slice(0, 12),
      name,
      file: test.file,
      status: test.status,
      isOutside: test.isOutside,
      failures: test.failures.map((failure) => masked(failure, secrets)),
      runs: [
        ...made.map(({ run, usage }) => summarizeRun(run, usage, blame.get(run))),
        ...borrowed.map(([run, marks]) => ({ ...summarizeRun(run, usageOf(run.trace), marks), isBorrowed: true })),
      ],
      problems: test.problems?.length ? test.problems.map((problem) => secrets.maskMessage(problem)) : undefined,
      usage: totalUsage(made.map(({ usage }) => usage)),
    };
    const counted = made.flatMap(({ run: { identity, team, isFunction, isCutOff, trace }, usage }, run) =>
      trace.isExplored || isCutOff ? [] : { identity, team, isFunction, exercised: exercisedBy(trace), usage, run },
    );
    return { summary, counted };
  });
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
    message: shorten(secrets.maskMessage(message), MAX_FAILURE),
    diff: diff && shorten(secrets.maskMessage(diff), MAX_FAILURE),
    location,
    source: source && secrets.maskMessage(source).replace(/.+/g, (line) => shorten(line, MAX_SOURCE_LINE)),
  };
}
