import { memoized } from '../../src/support/memoized.ts';
import { hasRun, type TraceEvent } from '../../src/trace/events.ts';
import { fork, isBefore } from '../../src/trace/order.ts';
import { plural } from '../../src/trace/print.ts';
import { mergeAlike } from './alike-entries.ts';
import type { Explanation, Verdict } from './define.ts';
import { describeEvent, markOf } from './describe.ts';
import type { ExpectedEvent } from './expected-events.ts';
import { explainMiss, fitOf, listed, unobserved } from './filter.ts';
import { pairAll, pairUp } from './pairing.ts';
import { followInOrder } from './sequence.ts';
import { OTHER_AGENTS, type Subject } from './subject.ts';
import { printCount } from './times.ts';

const TOPICS = { tool: 'tool calls', handoff: 'handoffs', delegate: 'delegations' } as const;
const WHETHER_FOLLOWED = 'whether the run followed this trajectory';

const fits = ({ filter, eventAt }: ExpectedEvent, index: number): boolean => fitOf(filter, eventAt(index)) === true;
const mayFit = ({ filter, eventAt }: ExpectedEvent, index: number): boolean => fitOf(filter, eventAt(index)) !== false;

/** Judges groups of expected events: any order within a group, and each group after the one before. */
export function trajectoryVerdict(subject: Subject, given: ExpectedEvent[][], exact = false): Verdict {
  const groups = subject.comparer.isLiteral ? mergeAlike(given) : given;
  const entries = groups.flat();
  const places = subject.events.all.map(({ place }) => place);
  const exactKinds = new Set(exact ? entries.map(({ kind }) => kind) : []);
  const extrasBeside = (paired: number[][]): TraceEvent[] => {
    if (!exact) return [];
    const taken = new Set(paired.flat());
    return subject.events.all.filter(
      (event, index) =>
        exactKinds.has(event.kind) && !taken.has(index) && (event.kind !== 'tool' || hasRun(event.call)),
    );
  };

  /** The error for the first event of which the run did not observe enough to tell whether it fits. */
  let doubt: (() => Error) | undefined;
  const paired = followInOrder(groups, places, ({ filter, eventAt }, index) => {
    const fit = fitOf(filter, eventAt(index));
    if (fit === undefined) doubt ??= () => unobserved(subject, filter, eventAt(index));
    return fit === true;
  });
  if (paired.length < groups.length) {
    const atBest = doubt ? followInOrder(groups, places, mayFit) : [];
    if (doubt && atBest.length === groups.length && extrasBeside(atBest).length === 0) throw doubt();
    // An entry that no gap bears on decides the verdict, if no event is left for it.
    const gap = entries.map(({ filter }) => filter.gap()).find(Boolean);
    const observed = gap ? entries.filter(({ filter }) => !filter.gap()) : entries;
    if (gap && pairAll(observed, mayFit)) throw subject.unknown(gap, `It is unknown ${WHETHER_FOLLOWED}`);
    requireOrder(subject, groups);
    return { pass: false, explain: () => explainMissing(observed) ?? explainOrder(groups, paired) };
  }

  const extras = extrasBeside(paired);
  const gaps = extras.flatMap((event) => (event.kind === 'tool' && subject.gapOfCall(event.call, 'tool use')) || []);
  if (gaps[0] && gaps.length === extras.length) throw subject.unknown(gaps[0], `It is unknown ${WHETHER_FOLLOWED}`);
  if (extras.length > 0) {
    const lines = listed(extras.map((event) => `  ${describeEvent(event)}`));
    const text = `All of these happened, but \`exact\` forbids ${plural(extras.length, 'other event')}:\n${lines}`;
    return { pass: false, explain: () => ({ text, marks: extras.map(markOf) }) };
  }
  for (const kind of exactKinds)
    subject.require(kind === 'agent' ? OTHER_AGENTS : { about: TOPICS[kind] }, WHETHER_FOLLOWED);
  const text = groups.length > 1 ? 'All of these happened, in this order.' : 'All of these happened.';
  const marks = (): object[] => paired.flat().map((index) => markOf(subject.events.all[index] as TraceEvent));
  return { pass: true, explain: () => ({ text, marks: marks() }) };
}

/** Throws if all the events are there, and a plain system did not report when one of them happened. */
function requireOrder(subject: Subject, groups: ExpectedEvent[][]): void {
  const entries = groups.flat();
  const gap = subject.gap({ about: 'order' });
  if (!gap || groups.length === 1 || !pairAll(entries, mayFit)) return;
  const unplaced = subject.events.agents.filter(({ activation }) => gap.at?.includes(activation));
  const event = subject.events.all.find(
    (other, index) =>
      unplaced.some(({ place: { parent: branch } }) => branch && fork(other.place, branch)[0] === branch) &&
      entries.some((entry) => entry.kind === other.kind && mayFit(entry, index)),
  );
  if (!event) return;
  const text = `The system reported that ${describeEvent(event)}, but not when, so the order is unknown.`;
  throw subject.unanswerable(text, [markOf(event)]);
}

function eventsFitting(entry: ExpectedEvent): TraceEvent[] {
  return entry.candidates.filter((index) => fits(entry, index)).map(entry.eventAt);
}

/** Explains the first entry for which no event is left in any order, if there is one. */
function explainMissing(entries: ExpectedEvent[]): Explanation | undefined {
  const [missing] = pairUp(entries, fits).unpaired;
  if (!missing) return undefined;
  const found = eventsFitting(missing);
  if (found.length > 0) {
    const text = `${missing.label()} happened ${printCount(found.length)}, which is not enough: each entry needs an event of its own.`;
    return { text, marks: found.map(markOf) };
  }
  const { text, marks } = explainMiss(missing.filter);
  return { text: `${missing.label()} did not happen.\n${text}`, marks };
}

/** Names the entry of the first unpaired group that has no event left after those of the group before it. */
function explainOrder(groups: ExpectedEvent[][], paired: number[][]): Explanation {
  const group = groups[paired.length] as [ExpectedEvent, ...ExpectedEvent[]];
  const { eventAt } = group[0];
  const earlier = (paired.at(-1) ?? []).map(eventAt);
  const isAfter = memoized((event: TraceEvent) => earlier.every(({ place }) => isBefore(place, event.place)));
  const [stuck = group[0]] = pairUp(group, (entry, index) => fits(entry, index) && isAfter(eventAt(index))).unpaired;
  const found = eventsFitting(stuck).filter((event) => !isAfter(event));
  const parallel = found.find((event) =>
    earlier.some(
      (other) => other !== event && !isBefore(other.place, event.place) && !isBefore(event.place, other.place),
    ),
  );
  const previous = (groups[paired.length - 1] ?? []).map((entry) => entry.label());
  const why = parallel ? 'they were parallel: neither came first' : 'it did not happen after that';
  const marks = earlier.concat(parallel ?? found.slice(-1)).map(markOf);
  return { text: `${stuck.label()} should follow ${listed(previous, ', ')}, but ${why}.`, marks };
}
