import { eventsOf } from '../trace/events.ts';
import { outlineLines, snapshotPrinter } from '../trace/outline.ts';
import type { Trace } from '../trace/types.ts';
import { markable } from './evidence.ts';
import type { Failure } from './model.ts';
import type { OpenedRun, OpenedTest } from './opened-run.ts';
import type { TestRuns } from './options.ts';

/** The runs that a test's failures are about, each with the turns, spans and events to mark in it. */
export type Blame = Map<OpenedRun, object[]>;

const HOOK_TIMEOUT = /^(Hook timed out in \d+ms|thrown: "Exceeded timeout of \d+ ms for a hook)/;

/** `testRuns` are the runs that the test made, and `file` has all the tests of its file. */
export function blameFor(
  { status, failures, evidence = [] }: TestRuns,
  testRuns: OpenedRun[],
  file: OpenedTest[],
): Blame {
  const blame: Blame = new Map();
  const add = (run: OpenedRun, marks: object[]): void => void blame.set(run, [...(blame.get(run) ?? []), ...marks]);
  const messages = failures.map(({ message }) => unindented(message));
  const failedTrials = new Set(evidence.filter(({ excerpt }) => excerpt === undefined).map(({ run }) => run));
  for (const { run: id, turn, excerpt, marks } of evidence) {
    // An assertion that the test caught has quoted its run too, but in no failure.
    const quote = unindented(excerpt ?? '');
    if (!failedTrials.has(id) && !messages.some((message) => message.includes(quote))) continue;
    const hasId = (other: OpenedRun): boolean => other.id === id;
    const run = testRuns.find(hasId) ?? file.flatMap(({ runs }) => runs).find(hasId);
    const trace = turn === undefined ? run?.trace : run?.trace.turns?.[turn];
    if (!run || !trace) continue;
    const subjects = markable(trace);
    add(run, [...(turn === undefined ? [] : [trace]), ...marks.flatMap((index) => subjects[index] ?? [])]);
  }
  for (const failure of failures) for (const [run, marks] of snapshotBlame(failure, testRuns)) add(run, marks);
  for (const run of testRuns) {
    if (run.isCutOff && status === 'timed out') add(run, unfinishedIn(run.trace));
    if (run.trace.isExplored && failures.length > 0) add(run, []);
  }
  // No runner says which hook made a run, so of several none is blamed.
  const hasHookTimedOut = blame.size === 0 && messages.some((message) => HOOK_TIMEOUT.test(message));
  const inHooks = hasHookTimedOut ? file.flatMap(({ test, runs }) => (test.isOutside ? runs : [])) : [];
  const [inHook, other] = inHooks.filter(({ isCutOff }) => isCutOff);
  if (inHook && !other) add(inHook, unfinishedIn(inHook.trace));
  return blame;
}

/** Trials and searches indent the messages that they quote. */
function unindented(text: string): string {
  return text.replace(/^ +/gm, '');
}

/** A snapshot's diff names no run, so this finds the only run or turn whose outline has all the received lines. */
function snapshotBlame({ message, diff }: Failure, runs: OpenedRun[]): Blame {
  if (!diff || !/snapshot/i.test(message)) return new Map();
  const textOf = (line: string): string => withoutEndQuotes(line.slice(1).trim());
  const body = diff.split('\n').filter((line) => !/^(\+ Received|[-@])/.test(line) && line.slice(1).trim() !== '');
  const added = new Set(body.filter((line) => line.startsWith('+')).map(textOf));
  const received = body.map(textOf).filter((text) => !/^"?Run /.test(text));
  const marksIn = (trace: Trace): object[] | undefined => {
    const lines = outlineLines(trace, {}, snapshotPrinter(trace)).flatMap(({ text, subjects }) =>
      text.split('\n').map((part) => ({ text: withoutEndQuotes(part.trim()), subjects })),
    );
    const texts = new Set(lines.map(({ text }) => text));
    if (received.length === 0 || !received.every((text) => texts.has(text))) return undefined;
    return lines.filter(({ text }) => added.has(text)).flatMap(({ subjects }) => subjects);
  };
  const matches = runs.flatMap((run): [OpenedRun, object[]][] => {
    const turns = (run.trace.turns ?? []).filter((turn) => marksIn(turn));
    const trace = turns.length === 1 ? (turns[0] as Trace) : run.trace;
    const marks = marksIn(trace);
    return marks ? [[run, trace === run.trace ? marks : [trace, ...marks]]] : [];
  });
  return new Map(matches.length === 1 ? matches : []);
}

/** The snapshot of `outline()` is a string, whose last line gains a quote. */
function withoutEndQuotes(line: string): string {
  return line.replace(/"+$/, '');
}

/** What the run was waiting for: its calls and steps, or else its agents. */
function unfinishedIn(trace: Trace): object[] {
  const { tools, steps, agents } = eventsOf(trace);
  const isOpen = ({ status }: { status: string }): boolean => status === 'unfinished';
  const work = [...tools.map(({ call }) => call), ...steps.map(({ step }) => step)].filter(isOpen);
  return work.length > 0 ? work : agents.map(({ activation }) => activation).filter(isOpen);
}
