import type { Tokens } from './types.ts';

/**
 * The tokens of one model call, from the counts that a framework or a provider gave, or `undefined` if they are unknown.
 * Half a count would pass a budget that the whole one breaks, and frameworks fill in zeros where nothing was reported.
 */
export function tokensFrom(prompt: unknown, completion: unknown): Tokens | undefined {
  if (typeof prompt !== 'number' || typeof completion !== 'number') return undefined;
  const total = prompt + completion;
  return Number.isFinite(total) && total > 0 ? { prompt, completion, total } : undefined;
}

export function addTokens(a: Tokens | undefined, b: Tokens | undefined): Tokens | undefined {
  return a && b
    ? { prompt: a.prompt + b.prompt, completion: a.completion + b.completion, total: a.total + b.total }
    : (a ?? b);
}
