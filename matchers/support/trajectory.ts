import { hasRun, type TraceEvent } from '../../src/trace/events.ts';
import { WHOLE_RUN } from '../../src/trace/gaps.ts';
import { isBefore } from '../../src/trace/order.ts';
import { brief, plural } from '../../src/trace/print.ts';
import { mergeAlike } from './alike-entries.ts';
import type { Explanation, Verdict } from './define.ts';
import { describeEvent, markOf } from './describe.ts';
import type { ExpectedEvent } from './expected-events.ts';
import { explainMiss, fitOf, listed, unobserved } from './filter.ts';
import { memoized } from './memoized.ts';
import { pairUp } from './pairing.ts';
import { followInOrder, type Progress, type Wanted } from './sequence.ts';
import type { Subject } from './subject.ts';
import { printCount } from './times.ts';

const TOPICS = { agent: 'agents', tool: 'tool calls', handoff: 'handoffs', delegate: 'delegations' } as const;
const WHETHER_FOLLOWED = 'whether the run followed this trajectory';

/** Judges groups of expected events: any order within a group, and each group after the one before. */
export class Trajectory {
  readonly #subject: Subject;
  readonly #groups: ExpectedEvent[][];
  readonly #label: (expected: ExpectedEvent) => string;
  /** An event that may or may not fit, because the run did not observe enough of it. */
  #doubt: { expected: ExpectedEvent; event: TraceEvent } | undefined;

  constructor(subject: Subject, groups: ExpectedEvent[][], label = ({ given }: ExpectedEvent): string => brief(given)) {
    this.#subject = subject;
    this.#groups = subject.comparer.isLiteral ? mergeAlike(groups) : groups;
    this.#label = label;
  }

  judge(exact: boolean): Verdict {
    const progress = this.#follow(false);
    const isComplete = progress.groups === this.#groups.length;
    const extras = exact ? this.#extras(progress) : [];
    if (!isComplete) {
      this.#checkObserved(exact);
      return { pass: false, explain: () => this.#explainIncomplete(progress) };
    }
    const gaps = extras.flatMap(
      (event) => (event.kind === 'tool' && this.#subject.gapOfCall(event.call, 'tool use')) || [],
    );
    if (gaps[0] && gaps.length === extras.length)
      throw this.#subject.unknown(gaps[0], `It is unknown ${WHETHER_FOLLOWED}`);
    if (extras.length > 0) return { pass: false, explain: () => this.#explainExtras(extras) };
    // An agent without a name is an event too, so only one out of sight could be an extra.
    for (const kind of exact ? this.#kinds : [])
      this.#subject.require({ about: TOPICS[kind], ...(kind === 'agent' && WHOLE_RUN) }, WHETHER_FOLLOWED);
    const text = this.#groups.length > 1 ? 'All of these happened, in this order.' : 'All of these happened.';
    return {
      pass: true,
      explain: () => ({ text, marks: progress.paired.flat().map((index) => markOf(this.#event(index))) }),
    };
  }

  #event(index: number): TraceEvent {
    return this.#subject.events.all[index] as TraceEvent;
  }

  #wanted(expected: ExpectedEvent, ifUnobserved: boolean): Wanted {
    const fits = (index: number): boolean => {
      const event = this.#event(index);
      const verdict = fitOf(expected.filter, event);
      if (verdict === undefined) this.#doubt ??= { expected, event };
      return verdict ?? ifUnobserved;
    };
    return { candidates: expected.candidates, fits };
  }

  #follow(ifUnobserved: boolean): Progress {
    const wantedOf = memoized((expected: ExpectedEvent) => this.#wanted(expected, ifUnobserved));
    const groups = this.#groups.map((group) => group.map(wantedOf));
    return followInOrder(
      groups,
      this.#subject.events.all.map(({ place }) => place),
    );
  }

  /** Throws if the trajectory fails only for want of something that the system did not report. */
  #checkObserved(exact: boolean): void {
    const hopeful = this.#doubt && this.#follow(true);
    if (this.#doubt && hopeful?.groups === this.#groups.length && !(exact && this.#extras(hopeful).length > 0)) {
      throw unobserved(this.#subject, this.#doubt.expected.filter, this.#doubt.event);
    }
    const wanted = this.#groups.flat();
    for (const { filter } of wanted) {
      const gap = filter.gap?.();
      if (gap) throw this.#subject.unknown(gap, `It is unknown ${WHETHER_FOLLOWED}`);
    }
    const gap = this.#subject.gap({ about: 'order' });
    if (!gap || this.#groups.length === 1 || this.#pairAll(true).unpaired.length > 0) return;
    const unplaced = this.#subject.events.agents.filter(({ activation }) => gap.at?.includes(activation));
    const isUnplaced = (event: TraceEvent): boolean =>
      unplaced.some(({ place }) => place.parent !== undefined && isWithin(event, place.parent));
    const event = this.#subject.events.all.find(
      (other) =>
        isUnplaced(other) && wanted.some(({ kind, filter }) => kind === other.kind && fitOf(filter, other) !== false),
    );
    if (event)
      throw this.#subject.unanswerable(
        `The system reported that ${describeEvent(event)}, but not when, so the order is unknown.`,
        [markOf(event)],
      );
  }

  #pairAll(ifUnobserved: boolean): { unpaired: ExpectedEvent[] } {
    const fits = (expected: ExpectedEvent, index: number): boolean => this.#wanted(expected, ifUnobserved).fits(index);
    return pairUp(this.#groups.flat(), ({ candidates }) => candidates, fits);
  }

  /** The kinds of event of which `exact` allows no others. */
  get #kinds(): Set<TraceEvent['kind']> {
    return new Set(this.#groups.flat().map(({ kind }) => kind));
  }

  #extras({ paired }: Progress): TraceEvent[] {
    const kinds = this.#kinds;
    const taken = new Set(paired.flat());
    return this.#subject.events.all.filter(
      (event, index) => kinds.has(event.kind) && !taken.has(index) && (event.kind !== 'tool' || hasRun(event.call)),
    );
  }

  #explainExtras(extras: TraceEvent[]): Explanation {
    const lines = extras.map((event) => `  ${describeEvent(event)}`);
    return {
      text: `All of these happened, but \`exact\` forbids ${plural(extras.length, 'other event')}:\n${listed(lines)}`,
      marks: extras.map(markOf),
    };
  }

  #explainIncomplete({ groups, paired }: Progress): Explanation {
    const [missing] = this.#pairAll(false).unpaired;
    if (missing) return this.#explainMissing(missing);

    // Every event is there, so the order is wrong. Name the entry of the next group that has nothing left after the last.
    const earlier = (paired.at(-1) ?? []).map((index) => this.#event(index));
    const isAfter = memoized((event: TraceEvent) => earlier.every(({ place }) => isBefore(place, event.place)));
    const group = this.#groups[groups] as ExpectedEvent[];
    const fitsAfter = (expected: ExpectedEvent, index: number): boolean =>
      this.#wanted(expected, false).fits(index) && isAfter(this.#event(index));
    const stuck = pairUp(group, ({ candidates }) => candidates, fitsAfter).unpaired[0] ?? (group[0] as ExpectedEvent);
    const found = this.#fitting(stuck).filter((event) => !isAfter(event));
    const isParallel = (event: TraceEvent): boolean =>
      earlier.some(
        (other) => other !== event && !isBefore(other.place, event.place) && !isBefore(event.place, other.place),
      );
    const parallel = found.find(isParallel);
    const previous = listed((this.#groups[groups - 1] ?? []).map(this.#label), ', ');
    const why = parallel ? 'they were parallel: neither came first' : 'it did not happen after that';
    const nearest = parallel ?? found.at(-1);
    return {
      text: `${this.#label(stuck)} should follow ${previous}, but ${why}.`,
      marks: [...earlier, ...(nearest ? [nearest] : [])].map(markOf),
    };
  }

  #fitting(expected: ExpectedEvent): TraceEvent[] {
    return expected.candidates.filter(this.#wanted(expected, false).fits).map((index) => this.#event(index));
  }

  #explainMissing(missing: ExpectedEvent): Explanation {
    const found = this.#fitting(missing);
    if (found.length > 0) {
      const text = `${this.#label(missing)} happened ${printCount(found.length)}, which is not enough: each entry needs an event of its own.`;
      return { text, marks: found.map(markOf) };
    }
    const { text, marks } = explainMiss(missing.filter);
    return { text: `${this.#label(missing)} did not happen.\n${text}`, marks };
  }
}

function isWithin(event: TraceEvent, outer: TraceEvent['place']): boolean {
  let place: TraceEvent['place'] | undefined = event.place;
  while (place && place !== outer) place = place.parent;
  return place === outer;
}
