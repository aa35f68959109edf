import { costOfTrace, printDollars } from '../cost/cost.ts';
import { eventsOf } from '../trace/events.ts';
import { findGap } from '../trace/gaps.ts';
import { lacksTokens } from '../trace/tokens.ts';
import type { Trace } from '../trace/types.ts';
import { tokensOf } from '../trace/views.ts';
import { counted, type TeamCoverage, type TotalUsage, type Usage } from './model.ts';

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

export function totalUsage(runs: Usage[]): TotalUsage {
  const total: TotalUsage = {};
  for (const figure of FIGURES) {
    const known = runs.flatMap((usage) => usage[figure] ?? []);
    const sum = Number(known.reduce((a, b) => a + b, 0).toPrecision(12));
    if (known.length > 0) total[figure] = { sum, runs: known.length };
  }
  return total;
}

/** The sums that leave no run out. */
export function knownForAll(total: TotalUsage | undefined, runs: number): Usage {
  return Object.fromEntries(
    FIGURES.flatMap((figure) => (total?.[figure]?.runs === runs ? [[figure, total[figure].sum]] : [])),
  );
}

/** Such as "1,200 tokens, $0.004 in 2 of 3 runs". Empty where nothing is known. */
export function usageText({ usage: { tokens, usd } = {}, runs }: TeamCoverage): string {
  const share = (known: number): string => (known < runs ? ` in ${known} of ${runs} runs` : '');
  return [tokens && counted(tokens.sum, 'token') + share(tokens.runs), usd && printDollars(usd.sum) + share(usd.runs)]
    .filter(Boolean)
    .join(', ');
}
