import { stripVTControlCharacters } from 'node:util';
import type { Run } from '../run/result.ts';
import { messageOf } from '../trace/capture.ts';
import { isError, isObject } from '../trace/values.ts';
import type { Playthrough } from './moves.ts';

/** A run that has broken the rule. */
export interface Failure {
  run: Run;
  /** What the rule threw. */
  error: unknown;
  path: Playthrough;
}

export function messageOfFailure({ error }: Pick<Failure, 'error'>): string {
  return stripVTControlCharacters(messageOf(error));
}

/** Whether the same assertion of the rule has failed. Its message quotes values, which shrinking changes. */
export function hasSameReason(original: Failure, other: Pick<Failure, 'error'>): boolean {
  const [lines, otherLines] = [original, other].map((failure) => messageOfFailure(failure).split('\n')) as [
    string[],
    string[],
  ];
  const isOurs = lines[0]?.startsWith('expect(run)') === true;
  const [place, otherPlace] = [placeOf(original.error), placeOf(other.error)];
  if (place !== otherPlace || (isOurs && lines[0]?.split('(', 2)[1] !== otherLines[0]?.split('(', 2)[1])) return false;
  // This one assertion stands for any error, so the error itself must be one that the first run had.
  if (lines[0]?.includes('.toHaveNoErrors(')) {
    const problemsIn = (all: string[]): string[] =>
      all
        .slice(2, all.indexOf('', 2))
        .map(shapeOf)
        .filter((line) => !line.endsWith(':'));
    return problemsIn(otherLines).every((line) => problemsIn(lines).includes(line));
  }
  return isOurs || isAssertion(original.error) || shapeOf(lines[0] ?? '') === shapeOf(otherLines[0] ?? '');
}

function isAssertion(error: unknown): boolean {
  return isObject(error) && (error.name === 'AssertionError' || 'matcherResult' in error);
}

/** The first line of the stack that is in no package. */
function placeOf(error: unknown): string | undefined {
  const frames = isError(error) ? (error.stack?.match(/^ +at .*/gm) ?? []) : [];
  return frames.find((frame) => /:\d+:\d+/.test(frame) && !/node_modules|node:/.test(frame));
}

/** A line without the numbers, ids and quoted values in it. */
function shapeOf(line: string): string {
  return line.replace(/\\".*?\\"|'[^' ]*'|[\w-]*\d[\w-]*/g, '0').replace(/: (?!.*: ).*"\.$/, '');
}
