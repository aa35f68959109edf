import { checkOptions, FUNCTION, listOf, NON_EMPTY, rule } from '../src/support/check.ts';
import { UsageError } from '../src/support/usage-error.ts';
import type { ToolEvent, TraceEvent } from '../src/trace/events.ts';
import { WHOLE_RUN } from '../src/trace/gaps.ts';
import { fork, isBefore } from '../src/trace/order.ts';
import { brief, isSameValue } from '../src/trace/print.ts';
import { printName } from '../src/trace/text.ts';
import { toolCallOf } from '../src/trace/views.ts';
import type { Explanation, Matcher } from './support/define.ts';
import { defineMatcher } from './support/define.ts';
import { describeEvent, markOf } from './support/describe.ts';
import type { ExpectedEvent } from './support/expected-events.ts';
import { EventReader } from './support/expected-events.ts';
import { explainMiss, fitOf, listed, unobserved } from './support/filter.ts';
import type { Subject } from './support/subject.ts';
import { NAME } from './support/subject.ts';
import type { PrerequisiteOptions } from './types.ts';

const SAME = rule(
  "a list of input keys, such as ['id'], or a function of the two calls",
  (value) => FUNCTION.accepts(value) || (listOf('', NON_EMPTY).accepts(value) && (value as string[]).length > 0),
);

/** `undefined` where the run did not observe enough to tell. */
type Relation = (call: ToolEvent, earlier: TraceEvent) => boolean | undefined;

export const toUseToolOnlyAfter: Matcher = defineMatcher(
  'toUseToolOnlyAfter',
  (subject, tool: unknown, prerequisite: unknown, options?: PrerequisiteOptions) => {
    checkOptions(options, { same: SAME }, 'toUseToolOnlyAfter');
    const reader = new EventReader(subject);
    const [guarded, needed] = [
      reader.read(asEvent(tool), 'The tool'),
      reader.read(asEvent(prerequisite), 'The prerequisite'),
    ];
    if (guarded.kind !== 'tool') throw new UsageError('The first argument must be a name or { tool }.');
    if (options?.same && needed.kind !== 'tool')
      throw new UsageError('`same` compares two tool calls, so the prerequisite must be a name or { tool }.');
    subject.requireAgents();
    const isSame = relationOf(subject, options?.same);
    const [calls, prerequisites] = [possibleEvents<ToolEvent>(subject, guarded), possibleEvents(subject, needed)];
    const doubts: Error[] = [];
    const violations = calls.filter(({ event: call, isSure }) => {
      const earlier = prerequisites.filter(({ event }) => isStrictlyBefore(event, call));
      if (earlier.some((other) => other.isSure && isSame(call, other.event))) return false;
      const unsure = earlier.find(({ event }) => isSame(call, event) !== false);
      if (!isSure) doubts.push(unobserved(subject, guarded.filter, call));
      else if (unsure && !unsure.isSure) doubts.push(unobserved(subject, needed.filter, unsure.event));
      else if (unsure)
        doubts.push(subject.unanswerable('The system never reported the inputs that `same` compares.', [call.call]));
      return isSure && !unsure;
    });
    const label = (given: unknown): string => (typeof given === 'string' ? printName(given) : brief(given));
    const [first] = violations;
    if (first) {
      requireOrder(subject, needed, prerequisites.length > 0);
      return {
        pass: false,
        explain: () =>
          explain(
            first.event,
            prerequisites.map(({ event }) => event),
            needed,
            label(prerequisite),
            options?.same,
          ),
      };
    }
    if (doubts[0]) throw doubts[0];
    const gap = guarded.filter.gap?.() ?? subject.gap({ about: 'tool calls', ...WHOLE_RUN });
    if (gap) throw subject.unknown(gap, 'Not all tool calls were observed');
    const text =
      calls.length === 0
        ? `No call was ${label(tool)}, so none came too early.`
        : `Each such call, of ${calls.length}, came after ${label(prerequisite)}.`;
    return { pass: true, explain: () => ({ text, marks: calls.map(({ event }) => event.call) }) };
  },
);

function asEvent(given: unknown): unknown {
  return NAME.accepts(given) ? { tool: given } : given;
}

/** The events that fit, and those that may. */
function possibleEvents<Event extends TraceEvent>(
  subject: Subject,
  { candidates, filter }: ExpectedEvent,
): { event: Event; isSure: boolean }[] {
  return candidates.flatMap((index) => {
    const event = subject.events.all[index] as Event;
    const fit = fitOf(filter, event);
    return fit === false ? [] : { event, isSure: fit === true };
  });
}

/** An agent is before its own calls, but a call is not before one that it is still waiting for. */
function isStrictlyBefore(earlier: TraceEvent, call: ToolEvent): boolean {
  const [left, right] = fork(earlier.place, call.place);
  return isBefore(earlier.place, call.place) && (left !== right || earlier.kind !== 'tool');
}

function relationOf(subject: Subject, same: PrerequisiteOptions['same']): Relation {
  return ({ call, by }, event) => {
    if (!same) return true;
    const earlier = event as ToolEvent;
    if (!('input' in call && 'input' in earlier.call)) return undefined;
    if (typeof same === 'function')
      return subject.comparer.matches(
        () => same(toolCallOf(call, by), toolCallOf(earlier.call, earlier.by)),
        undefined,
      );
    return same.every((key) => {
      const [own, other] = [Object(call.input)[key], Object(earlier.call.input)[key]];
      if (own !== undefined || other !== undefined) return isSameValue(own, other);
      throw subject.unanswerable(
        `Neither call's input has the key ${printName(key)}, so \`same\` would compare nothing.`,
        [call, earlier.call],
      );
    });
  };
}

/** Throws if the prerequisite may have come first all the same. */
function requireOrder(subject: Subject, { filter }: ExpectedEvent, hasHappened: boolean): void {
  const gap = filter.gap?.() ?? (hasHappened ? subject.gap({ about: 'order' }) : undefined);
  if (gap) throw subject.unknown(gap, 'It is unknown whether the prerequisite came first');
}

function explain(
  call: ToolEvent,
  prerequisites: TraceEvent[],
  needed: ExpectedEvent,
  label: string,
  same: PrerequisiteOptions['same'],
): Explanation {
  const start = `${describeEvent(call)}, but`;
  const earlier = prerequisites.filter((event) => isStrictlyBefore(event, call));
  const marks = [call.call, ...(earlier.length > 0 ? earlier : prerequisites).map(markOf)];
  const nearest = earlier.at(-1) as ToolEvent | undefined;
  if (nearest && typeof same === 'object') {
    const keys = ({ call: { input } }: ToolEvent): string =>
      same.map((key) => `${key} ${brief(Object(input)[key])}`).join(' and ');
    return {
      text: `${describeEvent(call)} with ${keys(call)}, but ${label} had only ${listed([...new Set((earlier as ToolEvent[]).map(keys))], '; ')}.`,
      marks,
    };
  }
  if (nearest) return { text: `${start} \`same\` holds for no ${label} before it.`, marks };
  const others = prerequisites.filter((event) => event !== call);
  if (others.some(({ place }) => !isBefore(call.place, place)))
    return { text: `${start} ${label} had not finished by then: they were parallel.`, marks };
  if (others.length > 0) return { text: `${start} ${label} came only after that.`, marks };
  const miss = prerequisites.length === 0 ? explainMiss(needed.filter) : undefined;
  return {
    text: [`${start} no ${label} came before it.`, ...(miss ? [miss.text] : [])].join('\n'),
    marks: [call.call, ...(miss?.marks ?? [])],
  };
}
