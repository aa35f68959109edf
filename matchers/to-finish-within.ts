import type { Cost } from '../src/cost/cost.ts';
import { costOfTrace, printDollars } from '../src/cost/cost.ts';
import { COUNT, check, checkOptions, DOLLARS, DURATION, rule } from '../src/support/check.ts';
import { isUsageError, UsageError } from '../src/support/usage-error.ts';
import { hasRun } from '../src/trace/events.ts';
import { explainGap } from '../src/trace/gaps.ts';
import { overlapping } from '../src/trace/order.ts';
import { printNames } from '../src/trace/print.ts';
import { printName } from '../src/trace/text.ts';
import { lacksTokens } from '../src/trace/tokens.ts';
import { isPlainObject } from '../src/trace/values.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { describeEnding } from './support/describe.ts';
import { listed } from './support/filter.ts';
import { NAME, type NameTest, type Subject } from './support/subject.ts';
import type { Budget } from './types.ts';

type Measure = Exclude<keyof Budget, 'by'>;

const LIMITS = { ms: DURATION, steps: COUNT, toolCalls: COUNT, handoffs: COUNT, tokens: COUNT, usd: DOLLARS };

export const toFinishWithin: Matcher = defineMatcher('toFinishWithin', (subject, given: number | Budget) => {
  check(
    given,
    rule('milliseconds, or limits such as { steps: 4 }', (value) => DURATION.accepts(value) || isPlainObject(value)),
    'The budget',
  );
  const budget = typeof given === 'number' ? { ms: given } : given;
  checkOptions(budget, { ...LIMITS, by: NAME }, 'toFinishWithin');
  const measures = (Object.keys(LIMITS) as Measure[]).filter((measure) => budget[measure] !== undefined);
  if (measures.length === 0)
    throw new UsageError(`The budget sets no limit. Give one of ${Object.keys(LIMITS).join(', ')}.`);
  const agent = budget.by === undefined ? undefined : subject.agent(budget.by);

  const rows = measures.map((measure) => ({
    measure,
    limit: budget[measure] as number,
    spent: spent(subject, measure, budget[measure] as number, agent),
  }));
  const isCompleted = subject.trace.status === 'completed';
  const isWithin = rows.every((row) => row.spent <= row.limit);
  return {
    pass: isCompleted && isWithin,
    explain() {
      const who = agent?.label ?? 'The run';
      const summary = isWithin ? `${who} stayed within the budget:` : `${who} went over the budget:`;
      const lines = rows.flatMap(({ measure, spent: amount, limit }) => {
        const show = measure === 'usd' ? printDollars : String;
        const line = `  ${measure}: ${show(amount)}, ${amount > limit ? 'over' : 'within'} the limit of ${show(limit)}`;
        return measure === 'usd' ? [line, ...sharesOf(costIn(subject, agent))] : line;
      });
      if (!isCompleted) return { text: describeEnding(subject) };
      return { text: [summary, ...lines].join('\n') };
    },
  };
});

/** A count of calls or handoffs that is over `limit` stands, whatever else may have happened. */
function spent(subject: Subject, measure: Measure, limit: number, only: NameTest | undefined): number {
  const { events, trace } = subject;
  if (!only && measure === 'ms') return trace.latencyMs;
  if (!only && measure === 'tokens' && trace.reported?.tokens) return trace.reported.tokens.total;
  const agent = only ?? subject.agentOrAny(undefined);
  subject.requireAgents();
  if (measure === 'ms') return busyMs(subject, agent);
  if (measure === 'usd') return costIn(subject, only).usd;
  if (measure === 'toolCalls') return toolCallsBy(subject, agent, limit);
  if (measure === 'handoffs') {
    const { length } = events.handoffs.filter(({ from }) => agent.test(from));
    if (length <= limit && !agent.isKnown) subject.require({ about: 'handoffs' }, 'how many handoffs there were');
    return length;
  }

  subject.require({ about: 'steps', by: agent.test });
  const steps = events.steps.filter((step) => agent.test(step.agent));
  if (measure === 'steps') return steps.length;
  const silent = steps.filter(({ step }) => lacksTokens(step, trace));
  const gap = subject.gap({ about: 'tokens', by: agent.test });
  if (silent.length > 0 || gap) {
    throw subject.unanswerable(
      `${silent.length} of ${steps.length} steps reported no tokens (${printNames(silent.map((step) => step.agent))}), so the total is unknown. ` +
        (gap ? explainGap(gap) : 'In a script, give every turn `usage: { prompt, completion }`.'),
    );
  }
  return steps.reduce((sum, { step }) => sum + (step.tokens?.total ?? 0), 0);
}

function toolCallsBy(subject: Subject, agent: NameTest, limit: number): number {
  const calls = subject.events.tools.filter(({ call, by }) => hasRun(call) && agent.test(by));
  const sure = calls.filter(({ call }) => !subject.gapOfCall(call, 'tool use'));
  if (sure.length > limit) return sure.length;
  subject.require({ about: 'tool calls', by: agent.test, isOnKnownName: agent.isKnown });
  if (calls.length > limit) subject.require({ about: 'tool use', by: agent.test }, 'how many tool calls ran');
  return calls.length;
}

function costIn(subject: Subject, agent: NameTest | undefined): Cost {
  try {
    return costOfTrace(subject.trace, agent?.test ?? (() => true));
  } catch (error) {
    throw isUsageError(error) ? subject.unanswerable(error.message) : error;
  }
}

function sharesOf({ byAgent, byModel }: Cost): string[] {
  return Object.entries({ agent: byAgent, model: byModel }).map(([kind, costs]) => {
    const shares = Object.entries(costs)
      .sort(([, a], [, b]) => b - a)
      .map(([name, usd]) => `${printName(name)} ${printDollars(usd)}`);
    return `    by ${kind}: ${listed(shares, ', ') || 'none'}`;
  });
}

/** Time in which the agent had control. Where its activations overlap, that time counts once. */
function busyMs(subject: Subject, agent: NameTest): number {
  const activations = subject.events.agents
    .map(({ activation }) => activation)
    .filter((other) => agent.test(other.agent));
  subject.require({ about: 'time', at: activations }, `how long ${agent.label} took`);
  const periods = activations
    .map(({ startMs, endMs }) => ({ start: startMs, end: endMs }))
    .sort((a, b) => a.start - b.start);
  const total = overlapping(periods).reduce(
    (sum, group) => sum + Math.max(...group.map(({ end }) => end)) - (group[0]?.start ?? 0),
    0,
  );
  return Math.round(total * 100) / 100;
}
