import { requireTrace } from '../run/result.ts';
import { UsageError } from '../support/usage-error.ts';
import { eventsOf } from '../trace/events.ts';
import { explainGap, findGap } from '../trace/gaps.ts';
import { printName } from '../trace/text.ts';
import { lacksTokens } from '../trace/tokens.ts';
import type { StepSpan, Trace } from '../trace/types.ts';
import { PRICE_LIST, priceList, priceStep, type StepCost } from './prices.ts';

/** What a run's model calls have cost, in US dollars. */
export interface Cost {
  usd: number;
  byAgent: Record<string, number>;
  byModel: Record<string, number>;
}

/**
 * Prices each step of a run by its model. Throws if a step has no usage or no price, since it is not known to be free.
 *
 * @example
 * expect(costOf(result).byAgent.researcher).toBeLessThan(0.01);
 */
export function costOf(run: object): Cost {
  return costOfTrace(requireTrace(run, 'costOf()'));
}

/** The cost of the agents that `counts`. */
export function costOfTrace(trace: Trace, counts: (agent: string) => boolean = () => true): Cost {
  const gap = findGap(trace, { about: 'tokens', by: counts });
  if (gap) throw unknown(explainGap(gap));
  const { steps } = eventsOf(trace);
  const [byAgent, byModel] = [new Map<string, number>(), new Map<string, number>()];
  for (const { agent, step } of steps.filter((other) => counts(other.agent))) {
    const cost = costOfStep(agent, step, trace);
    if (!cost) continue;
    byAgent.set(agent, (byAgent.get(agent) ?? 0) + cost.usd);
    byModel.set(cost.model, (byModel.get(cost.model) ?? 0) + cost.usd);
  }
  const usd = [...byAgent.values()].reduce((sum, part) => sum + part, 0);
  return { usd: rounded(usd), byAgent: recordOf(byAgent), byModel: recordOf(byModel) };
}

export function printDollars(usd: number): string {
  return `$${usd.toLocaleString('en', { maximumSignificantDigits: 6 })}`;
}

/** A step that failed without reporting any usage has cost nothing. */
function costOfStep(agent: string, step: StepSpan, trace: Trace): StepCost | undefined {
  const who = printName(agent);
  if (lacksTokens(step, trace))
    throw unknown(
      `A step of ${who} reported no tokens. In a script, give every turn \`usage: { prompt, completion }\`.`,
    );
  if (!step.tokens) return undefined;
  const model = step.model ?? step.servedModel;
  if (model === undefined) throw unknown(`The model of ${who} shows no id to price it by.`);
  const cost = priceStep(step, step.tokens, trace);
  if (cost) return cost;
  const advice = `\`prices: { ${JSON.stringify(model)}: { input, output } }\` to run(), in dollars per million tokens`;
  throw unknown(
    `There is no price for ${printName(model)}, the model of ${who}. ${priceList() ? 'Pass' : `Install ${PRICE_LIST}, or pass`} ${advice}.`,
  );
}

function unknown(why: string): UsageError {
  return new UsageError(`The cost is unknown. ${why}`);
}

/** A sum of floats would be just over a limit that it equals. */
function rounded(usd: number): number {
  return Number(usd.toPrecision(12));
}

function recordOf(costs: Map<string, number>): Record<string, number> {
  return Object.fromEntries([...costs].map(([name, usd]) => [name, rounded(usd)]));
}
