import { COUNT, checkOptions, type Rule, rule } from '../../src/support/check.ts';
import { UsageError } from '../../src/support/usage-error.ts';
import { isPlainObject } from '../../src/trace/values.ts';
import type { Times } from '../types.ts';

export const TIMES: Rule = rule(
  'a whole number or { min, max }',
  (value) => COUNT.accepts(value) || isPlainObject(value),
);

type Range = Required<Exclude<Times, number>>;

export function rangeOf(times: Times = { min: 1 }): Range {
  if (typeof times === 'number') return { min: times, max: times };
  checkOptions(times, { min: COUNT, max: COUNT }, '`times`');
  const { min = 0, max = Infinity } = times;
  if (min === 0 && max === Infinity)
    throw new UsageError('`times` allows any count, so this cannot fail. Give a `max`, or a `min` above 0.');
  if (min > max) throw new UsageError(`\`times\` allows no count: its \`min\`, ${min}, is above its \`max\`, ${max}.`);
  return { min, max };
}

export function printCount(count: number): string {
  return count === 1 ? 'once' : `${count} times`;
}

export function printRange({ min, max }: Range): string {
  if (max === 0) return 'never';
  if (min === max) return `exactly ${printCount(min)}`;
  if (max === Infinity) return `at least ${printCount(min)}`;
  return min === 0 ? `at most ${printCount(max)}` : `${min} to ${max} times`;
}
