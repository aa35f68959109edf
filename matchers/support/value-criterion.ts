import { printDifferences } from '../../src/trace/differences.ts';
import type { Comparer } from './compare.ts';
import type { Criterion } from './filter.ts';
import type { Subject } from './subject.ts';

/** An event's input or output, why it has none, or `undefined` if that was not observed. */
export type Observed = { value: unknown } | { lacks: string } | undefined;

/** A criterion for `input` or `output`, if the options have that key. */
export function valueCriterion<Event>(
  { comparer }: Subject,
  options: { input?: unknown; output?: unknown },
  part: 'input' | 'output',
  read: (event: Event) => Observed,
): Criterion<Event>[] {
  return part in options ? [new ValueCriterion(comparer, part, options[part], read)] : [];
}

class ValueCriterion<Event> implements Criterion<Event> {
  readonly part: string;
  readonly #comparer: Comparer;
  readonly #expected: unknown;
  readonly #read: (event: Event) => Observed;

  constructor(comparer: Comparer, part: string, expected: unknown, read: (event: Event) => Observed) {
    this.part = part;
    this.#comparer = comparer;
    this.#expected = expected;
    this.#read = read;
  }

  test(event: Event): boolean | undefined {
    return this.#read(event) && this.distance(event) === 0;
  }

  distance(event: Event): number {
    const found = this.#read(event);
    return found && 'value' in found ? this.#comparer.differences(this.#expected, found.value).length : Infinity;
  }

  miss(event: Event, count: number): string {
    const { part } = this;
    const found = this.#read(event);
    if (!found || 'lacks' in found) return `, but ${found?.lacks ?? `its ${part} was not reported`}.`;
    const how =
      count === 1 ? `once, with different ${part}:` : `${count} times, each with different ${part}. The nearest:`;
    return ` ${how}\n\n${printDifferences(this.#comparer.differences(this.#expected, found.value))}`;
  }
}
