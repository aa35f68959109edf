import { stripVTControlCharacters } from 'node:util';
import { messageOf } from '../trace/capture.ts';
import { isError, isObject } from '../trace/values.ts';

export function plainMessageOf(error: unknown): string {
  return stripVTControlCharacters(messageOf(error));
}

/** Whether both errors come from the same assertion of the rule. Its message quotes values, which shrinking changes. */
export function hasSameReason(original: unknown, other: unknown): boolean {
  if (placeOf(original) !== placeOf(other)) return false;
  const [message, otherMessage] = [plainMessageOf(original), plainMessageOf(other)];
  const [headline, otherHeadline] = [message.replace(/\n.*/s, ''), otherMessage.replace(/\n.*/s, '')];
  const isOurs = headline.startsWith('expect(run)');
  if (isOurs && headline.split('(', 2)[1] !== otherHeadline.split('(', 2)[1]) return false;
  // This one assertion stands for any error, so the error itself must be one that the first run had.
  if (headline.includes('.toHaveNoErrors('))
    return problemsIn(otherMessage).every((line) => problemsIn(message).includes(line));
  return isOurs || isAssertion(original) || shapeOf(headline) === shapeOf(otherHeadline);
}

/** The errors that a failure of `toHaveNoErrors` lists in its second paragraph. */
function problemsIn(message: string): string[] {
  const lines = message.split('\n');
  const problems = lines.slice(2, lines.indexOf('', 2)).map(shapeOf);
  return problems.filter((line) => !line.endsWith(':'));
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
