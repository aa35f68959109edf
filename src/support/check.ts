import { types } from 'node:util';
import { oneEditApart } from '../trace/names.ts';
import { brief } from '../trace/print.ts';
import { type Fields, isPlainObject } from '../trace/values.ts';
import { UsageError } from './usage-error.ts';

/** What a value must be. `expected` completes the sentence "x must be ...". */
export interface Rule {
  expected: string;
  accepts(value: unknown): boolean;
}

export type Rules = Readonly<Record<string, Rule>>;

export function rule(expected: string, accepts: (value: unknown) => boolean): Rule {
  return { expected, accepts };
}

export function oneOf(...choices: string[]): Rule {
  const quoted = choices.map((choice) => `"${choice}"`);
  const expected = quoted.length === 1 ? `${quoted[0]}` : `${quoted.slice(0, -1).join(', ')} or ${quoted.at(-1)}`;
  return rule(expected, (value) => choices.includes(value as string));
}

export function listOf(expected: string, item: Rule): Rule {
  return rule(expected, (value) => Array.isArray(value) && Array.from(value).every((entry) => item.accepts(entry)));
}

const wholeNumberFrom = (least: number): Rule =>
  rule(`a whole number, ${least} or more`, (value) => Number.isInteger(value) && Number(value) >= least);

export const ANYTHING: Rule = rule('anything', () => true);
export const BOOLEAN: Rule = rule('true or false', (value) => typeof value === 'boolean');
export const STRING: Rule = rule('a string', (value) => typeof value === 'string');
export const NON_EMPTY: Rule = rule('a string that is not empty', (value) => typeof value === 'string' && value !== '');
export const FUNCTION: Rule = rule('a function', (value) => typeof value === 'function');
export const OBJECT: Rule = rule('an object', isPlainObject);
export const COUNT: Rule = wholeNumberFrom(0);
export const POSITIVE: Rule = wholeNumberFrom(1);
export const DURATION: Rule = rule(
  'a number of milliseconds, 0 or more',
  (value) => Number.isFinite(value) && (value as number) >= 0,
);
export const DOLLARS: Rule = rule('a number of dollars, 0 or more', DURATION.accepts);
export const REDACTION: Rule = listOf(
  'a list of keys and RegExps',
  rule('', (value) => typeof value === 'string' || types.isRegExp(value)),
);

export function check(value: unknown, { expected, accepts }: Rule, what: string): void {
  if (!accepts(value)) throw new UsageError(`${what} must be ${expected}, but it is ${brief(value)}.`);
}

/** Checks an optional object of options. An option that is `undefined` counts as not given. */
export function checkOptions(options: unknown, rules: Rules, owner: string, noun = 'option'): void {
  if (options === undefined) return;
  check(options, OBJECT, `${owner}: the ${noun}s`);
  for (const [key, value] of Object.entries(options as Fields)) {
    const known = Object.hasOwn(rules, key) ? rules[key] : undefined;
    if (!known) throw unknownKey(key, Object.keys(rules), owner, noun);
    if (value !== undefined) check(value, known, `${owner}: \`${key}\``);
  }
}

export function unknownKey(key: string, known: string[], owner: string, noun: string): UsageError {
  const near = nearKey(key, known);
  const advice = near ? `Did you mean \`${near}\`?` : `The ${noun}s are ${known.join(', ')}.`;
  return new UsageError(`${owner}: unknown ${noun} \`${key}\`. ${advice}`);
}

export function nearKey(key: string, known: string[]): string | undefined {
  const typed = key.toLowerCase();
  return known.find((other) => other.toLowerCase() === typed || oneEditApart(other.toLowerCase(), typed));
}
