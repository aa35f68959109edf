import { isUsageError, UsageError } from '../../src/support/usage-error.ts';
import { excerpt } from '../../src/trace/excerpt.ts';
import { brief, shorten } from '../../src/trace/print.ts';
import { traceOf } from '../../src/trace/read.ts';
import { Secrets } from '../../src/trace/redaction.ts';
import { reportedSecretsOf, withoutSubstitutes } from '../../src/trace/secrets.ts';
import { isError, isObject, isThenable } from '../../src/trace/values.ts';
import { Comparer, type RunnerContext } from './compare.ts';
import { Subject } from './subject.ts';

/** `marks` are the spans and events to point at in the run. */
export interface Explanation {
  text: string;
  marks?: readonly object[];
}

/** `explain` says what happened. That reads right with and without `.not`, so a matcher never knows which it has. */
export interface Verdict {
  pass: boolean;
  explain(): Explanation;
}

/** A matcher as `expect.extend` takes it. */
export type Matcher = (received: unknown, ...args: unknown[]) => { pass: boolean; message(): string };

type Judge = (subject: Subject, ...args: never[]) => Verdict;

/** Gives a judge the guards and the message that every matcher shares. */
export function defineMatcher(name: string, judge: Judge): Matcher {
  return function matcher(this: RunnerContext | undefined, received, ...args) {
    const header = (): string => headerOf(name, args, this?.isNot === true);
    try {
      const subject = subjectOf(received, new Comparer(this));
      checkArgumentCount(args, judge.length - 1);
      const { pass, explain } = judge(subject, ...(args as never[]));
      const message = (): string => {
        // The verdict stands, so its explanation may compare masks as they are.
        subject.comparer.masks = undefined;
        const { text, marks } = explain();
        const gaps = [...subject.gapsMet].map((gap) => `Not observed: ${gap}`);
        const words = maskedFor(received, args, [header(), text, ...gaps].join('\n\n'));
        return `${words}\n\n${excerpt(subject.trace, marks)}`;
      };
      return { pass, message };
    } catch (error) {
      throw withHeader(error, header(), name, received, args);
    }
  };
}

/** Puts the header above a misuse. It names the matcher, so the message below it need not. */
export function withHeader(
  error: unknown,
  header: string,
  name: string,
  received?: unknown,
  args: unknown[] = [],
): unknown {
  if (!isUsageError(error)) return error;
  const message = error.message.replace(new RegExp(`^${name}: (.)`), (_, first: string) => first.toUpperCase());
  return new UsageError(
    maskedFor(received, args, `${header}\n\n${message}`),
    error.cause === undefined ? {} : { cause: error.cause },
  );
}

/** A matcher's words without the secrets of the run that it received, and of its own arguments. */
export function maskedFor(received: unknown, args: unknown[], text: string): string {
  const trace = traceOf(received);
  return (trace ? reportedSecretsOf(trace, args) : new Secrets({ data: [received, args] })).maskMessage(text);
}

export function headerOf(name: string, args: unknown[], isNot: boolean, received = 'run'): string {
  return `expect(${received})${isNot ? '.not' : ''}.${name}(${shorten(args.map((arg) => brief(arg, 200)).join(', '), 240)})`;
}

export function checkArgumentCount(args: unknown[], most: number): void {
  if (args.slice(most).every((arg) => arg === undefined)) return;
  const allowed = ['no arguments', 'one argument', 'at most two arguments', 'at most three arguments'][most];
  throw new UsageError(`This matcher takes ${allowed}, but it got ${args.length}.`);
}

export function subjectOf(received: unknown, comparer: Comparer): Subject {
  const trace = traceOf(received);
  if (trace) return new Subject(withoutSubstitutes(trace), comparer);
  if (isThenable(received)) throw new UsageError('Received a promise, not a run: did you forget await?');
  throw new UsageError(`Received ${brief(received)}, which is not a run. ${adviceFor(received)}`);
}

function adviceFor(received: unknown): string {
  if (isError(received) && 'run' in received) return "Pass the error's `.run`, or use `throwOnError: false`.";
  if (isObject(received) && ('agentsInvolved' in received || 'latencyMs' in received)) {
    return 'It looks like a copy of one, and a copy loses the trace. Pass the original, or JSON.parse(JSON.stringify(run)).';
  }
  return 'Pass the result of `await run(team, prompt)` or of `await adapter.generate({ prompt })`.';
}
