// The criteria that the filters of tools, handoffs and delegations share.
import { printDifferences } from '../../src/trace/differences.ts';
import type { Gap } from '../../src/trace/types.ts';
import type { Criterion } from './filter.ts';
import type { NameTest, Subject } from './subject.ts';

/** An event's input or output, why it has none, or `undefined` if that was not observed. */
export type Observed = { value: unknown } | { lacks: string } | undefined;

/** A criterion for `by` or `from`. Whether a pattern fits an agent without a name is unknown. */
export function agentCriterion<Event>(
  subject: Subject,
  agent: NameTest,
  read: (event: Event) => string,
): Criterion<Event> {
  const gap = (event: Event): Gap | undefined =>
    agent.isPattern
      ? subject.gap({ about: 'agents', by: (name) => name === read(event), isOnKnownName: true })
      : undefined;
  return {
    part: "agent's name",
    gap,
    test: (event) => agent.test(read(event)) || (gap(event) ? undefined : false),
    miss: () => `, but ${agent.label} did not.`,
  };
}

/** A criterion for `input` or `output`, if the options have that key. */
export function valueCriterion<Event>(
  { comparer }: Subject,
  options: { input?: unknown; output?: unknown },
  part: 'input' | 'output',
  read: (event: Event) => Observed,
): Criterion<Event>[] {
  if (!(part in options)) return [];
  const distance = (event: Event): number => {
    const found = read(event);
    return found && 'value' in found ? comparer.differences(options[part], found.value).length : Infinity;
  };
  const miss = (event: Event, count: number): string => {
    const found = read(event);
    if (!found || 'lacks' in found) return `, but ${found?.lacks ?? `its ${part} was not reported`}.`;
    const how =
      count === 1 ? `once, with different ${part}:` : `${count} times, each with different ${part}. The nearest:`;
    return ` ${how}\n\n${printDifferences(comparer.differences(options[part], found.value))}`;
  };
  return [{ part, test: (event) => read(event) && distance(event) === 0, distance, miss }];
}

/** The input of a call or of an activation. */
export function inputOf(span: { input?: unknown }): Observed {
  return 'input' in span ? { value: span.input } : undefined;
}
