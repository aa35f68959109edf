import type { Tokens } from './types.ts';

/**
 * The tokens of one model call, from the counts that a framework or a provider gave, or `undefined` if they are unknown.
 * Half a count would pass a budget that the whole one breaks, and frameworks fill in zeros where nothing was reported.
 * What a `total` has beyond the two parts, such as a model's thoughts, counts as completion.
 */
export function tokensFrom(prompt: unknown, completion: unknown, total?: unknown): Tokens | undefined {
  if (typeof prompt !== 'number' || typeof completion !== 'number') return undefined;
  const sum = Math.max(prompt + completion, Number(total) || 0);
  return Number.isFinite(sum) && sum > 0 ? { prompt, completion: sum - prompt, total: sum } : undefined;
}

export function addTokens(a: Tokens | undefined, b: Tokens | undefined): Tokens | undefined {
  return a && b
    ? { prompt: a.prompt + b.prompt, completion: a.completion + b.completion, total: a.total + b.total }
    : (a ?? b);
}
