import { costOfTrace, printDollars } from '../cost/cost.ts';
import { eventsOf } from '../trace/events.ts';
import { findGap } from '../trace/gaps.ts';
import { lacksTokens } from '../trace/tokens.ts';
import type { Trace } from '../trace/types.ts';
import { tokensOf } from '../trace/views.ts';
import { counted, type Usage } from './model.ts';

const FIGURES = ['tokens', 'usd'] as const;

/** A run's tokens and cost, each only if it is known for the whole run. */
export function usageOf(trace: Trace): Usage {
  const { total } = tokensOf(trace);
  const isPartial =
    findGap(trace, { about: 'tokens' }) ||
    eventsOf(trace).steps.some(({ step }) => step.status === 'unfinished' || lacksTokens(step, trace));
  if (total === 0 || (isPartial && !trace.reported?.tokens)) return {};
  try {
    return { tokens: total, usd: costOfTrace(trace).usd };
  } catch {
    // Neither an unknown cost nor an error in the price list's package may cost the user the whole report.
    return { tokens: total };
  }
}

/** The sums that leave no run out. */
export function totalUsage(runs: Usage[]): Usage {
  const known = FIGURES.filter((figure) => runs.length > 0 && runs.every((usage) => usage[figure] !== undefined));
  return Object.fromEntries(known.map((figure) => [figure, sumOf(runs, figure)]));
}

/** Such as "1,200 tokens, $0.004 in 2 of 3 runs". Empty where nothing is known. */
export function usageText(runs: Usage[]): string {
  return FIGURES.flatMap((figure) => {
    const known = runs.filter((usage) => usage[figure] !== undefined).length;
    const sum = figure === 'usd' ? printDollars(sumOf(runs, figure)) : counted(sumOf(runs, figure), 'token');
    return known === 0 ? [] : sum + (known < runs.length ? ` in ${known} of ${runs.length} runs` : '');
  }).join(', ');
}

function sumOf(runs: Usage[], figure: keyof Usage): number {
  return Number(runs.reduce((sum, usage) => sum + (usage[figure] ?? 0), 0).toPrecision(12));
}
