import { eventsOf, hasRun } from '../trace/events.ts';
import { explainGap, findGap } from '../trace/gaps.ts';
import { printNames } from '../trace/print.ts';
import { lacksTokens } from '../trace/tokens.ts';
import type { Charge, OtherCharge, StepSpan, Trace } from '../trace/types.ts';

/** All that is known to have been spent. `unknown` says why there may be more. */
export interface Spending {
  charges: OtherCharge[];
  unknown?: string;
}

/** What the whole run has spent, or the agents that `counts`. */
export function spendingOf(trace: Trace, counts?: (agent: string) => boolean): Spending {
  const steps = eventsOf(trace).steps.filter(({ agent }) => !counts || counts(agent));
  const others = trace.otherCharges ?? [];
  const charges = [
    ...steps.flatMap(({ agent, step }) => chargesOf(step).map((charge) => ({ ...charge, agent }))),
    ...others.filter(({ agent }) => !counts || (agent && counts(agent))),
  ];
  const gap = findGap(trace, { about: 'tokens', by: counts });
  const uncounted = steps.filter(({ step }) => lacksTokens(step, trace)).map(({ agent }) => agent);
  if (uncounted.length > 0) {
    const why = gap ? explainGap(gap) : 'In a script, give every turn `usage: { prompt, completion }`.';
    const summary = `${uncounted.length} of ${steps.length} steps reported no tokens (${printNames(uncounted)}), so the total is unknown.`;
    return { charges, unknown: `${summary} ${why}` };
  }
  if (gap) return { charges, unknown: explainGap(gap) };
  if (!counts || !others.some(({ agent }) => agent === null)) return { charges };
  const unknown =
    'A request that is no step, such as one for embeddings, came from no tool, so it is unknown which agent made it. Leave out `by`.';
  return { charges, unknown };
}

/** Where no HTTP reply has listed the provider's tools that ran, the step's own calls show them. */
function chargesOf({ charges = [], requests, hosted = [] }: StepSpan): Charge[] {
  if (charges.some(({ toolUses }) => toolUses)) return charges;
  const calls = requests.filter((request) => request.kind === 'call');
  const toolUses = calls.filter((call) => hasRun(call) && hosted.includes(call.name)).map(({ name }) => name);
  return charges.map((charge, index) => (index === charges.length - 1 ? { ...charge, toolUses } : charge));
}
