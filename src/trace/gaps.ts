import { eventsOf } from './events.ts';
import { printNames } from './print.ts';
import type { CallSpan, Gap, GapCause, GapPlace, Topic, Trace } from './types.ts';
import { getOrAdd } from './values.ts';

/** Something that a run could not observe. Questions that depend on it throw. */
export interface RunGap {
  /** The kinds of question that it affects, and where in the run. */
  about: string;
  /** Why, and what you can do about it. */
  reason: string;
}

/** What someone wants to know of a run. Each optional field narrows the gaps that matter. */
export interface Question {
  about: Topic;
  /** The agents whose activations, steps and calls it is about. */
  by?(agent: string): boolean;
  /** The only spans that it is about. */
  at?: readonly GapPlace[];
  /** Tests the entries of a gap's `limitedTo`. */
  concerns?(entry: string): boolean;
  /** It is about an agent or tool that a driver knows, and so not about the unseen code behind a gap of the whole run. */
  isOnKnownName?: boolean;
  /** It is only about what happened before this call. */
  before?: CallSpan | undefined;
}

/** Narrows a question to the gaps that apply to the whole run, whatever it is about. */
export const WHOLE_RUN: Omit<Question, 'about'> = { at: [], concerns: () => false };

const placesByGap = new WeakMap<Gap, Set<GapPlace>>();

/** The first gap that leaves a question open, with only those of its places that the question is about. */
export function findGap(trace: Trace, { about, by, at, concerns, isOnKnownName, before }: Question): Gap | undefined {
  for (const gap of trace.gaps) {
    if (!gap.affects.includes(about) || (concerns && gap.limitedTo && !gap.limitedTo.some(concerns))) continue;
    if (!gap.at && (!isOnKnownName || gap.limitedTo)) return gap;
    if (!gap.at) continue;
    // Cached, since a trajectory may ask about each of thousands of calls.
    const gapPlaces = getOrAdd(placesByGap, gap, () => new Set(gap.at));
    const places = (at ?? gap.at).filter(
      (place) =>
        gapPlaces.has(place) &&
        !(before && gap.isAfterReply && isTooLate(place, before)) &&
        (!by || by(ownersIn(trace).get(place) ?? '')),
    );
    if (places.length > 0) return { ...gap, at: places };
  }
  return undefined;
}

/** Whether the calls that a step asked for are parallel to `call`, or later. */
function isTooLate(step: GapPlace, call: CallSpan): boolean {
  return step.kind === 'step' && (step.start > call.start || step.requests.includes(call));
}

/** The gap of this very span that affects such questions. */
export function gapAt(trace: Trace, place: GapPlace, about: Topic): Gap | undefined {
  return findGap(trace, { about, at: [place], isOnKnownName: true });
}

/** Makes one gap of all the entries that have the same cause. */
export function groupGaps(entries: [GapCause, GapPlace[] | undefined][]): Gap[] {
  const gaps = new Map<string, Gap>();
  for (const [cause, places] of entries) {
    const key = `${places === undefined} ${cause.affects} ${cause.reason} ${cause.limitedTo}`;
    const gap = getOrAdd(gaps, key, (): Gap => ({ ...cause, ...(places && { at: [] }) }));
    for (const place of places ?? []) gap.at?.push(place);
  }
  return [...gaps.values()];
}

/** A gap's reason and advice, as sentences. */
export function explainGap({ reason, advice }: GapCause): string {
  return advice ? `${reason} ${advice}` : reason;
}

export function viewOfGap(trace: Trace, gap: Gap): RunGap {
  const names = gap.at?.map((place) => (place.kind === 'call' ? place.name : (ownersIn(trace).get(place) as string)));
  const prefix = { call: 'calls to ', step: 'steps of ', agent: '' }[gap.at?.[0]?.kind ?? 'agent'];
  const where = names ? prefix + printNames(names) : 'the run';
  return { about: `${gap.affects.join(', ')} (${where})`, reason: explainGap(gap) };
}

const owners = new WeakMap<Trace, Map<GapPlace, string>>();

/** The agent of each span at which a gap can be. */
export function ownersIn(trace: Trace): Map<GapPlace, string> {
  return getOrAdd(owners, trace, () => {
    const { agents, steps, tools } = eventsOf(trace);
    return new Map<GapPlace, string>([
      ...agents.map(({ activation }) => [activation, activation.agent] as const),
      ...steps.map(({ step, agent }) => [step, agent] as const),
      ...tools.map(({ call, by }) => [call, by] as const),
    ]);
  });
}
