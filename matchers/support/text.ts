import { types } from 'node:util';
import { type Rule, rule } from '../../src/support/check.ts';
import { brief } from '../../src/trace/print.ts';
import { type Comparer, isAsymmetric } from './compare.ts';

export const TEXT: Rule = rule(
  'a RegExp, a matcher, or a string that is not empty (every text contains the empty one)',
  (value) =>
    (typeof value === 'string' && value !== '') ||
    types.isRegExp(value) ||
    isAsymmetric(value) ||
    typeof value === 'function',
);

/** A string is looked for within the text. */
export function hasText(comparer: Comparer, pattern: unknown, text: string): boolean {
  return typeof pattern === 'string' ? text.includes(pattern) : comparer.matches(pattern, text);
}

/** The part of a text around the place where the pattern matches, or else its start. */
export function quote(text: string, pattern?: unknown): string {
  const at = typeof pattern === 'string' ? text.indexOf(pattern) : types.isRegExp(pattern) ? text.search(pattern) : 0;
  return brief(at > 80 ? `…${text.slice(at - 40)}` : text, 240);
}

export function verbFor(pattern: unknown): 'contain' | 'match' {
  return typeof pattern === 'string' ? 'contain' : 'match';
}
