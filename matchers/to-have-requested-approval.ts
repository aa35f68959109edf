import { ANYTHING, checkOptions } from '../src/support/check.ts';
import type { ToolEvent } from '../src/trace/events.ts';
import { placeIn } from '../src/trace/order.ts';
import { printName, printNames } from '../src/trace/print.ts';
import type { CallSpan, Pause } from '../src/trace/types.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { countVerdict, type Filter } from './support/filter.ts';
import { NAME } from './support/subject.ts';
import { TIMES } from './support/times.ts';
import { toolFilter } from './support/tool-filter.ts';
import type { ApprovalFilter, Name } from './types.ts';

export const toHaveRequestedApproval: Matcher = defineMatcher(
  'toHaveRequestedApproval',
  (subject, name: Name, options?: ApprovalFilter) => {
    checkOptions(options, { by: NAME, input: ANYTHING, times: TIMES }, 'toHaveRequestedApproval');
    const { pauses = [] } = subject.trace;
    const calls = toolFilter(subject, name, { ...options, approval: 'any' });
    subject.requireAgents();
    // A pause that holds up a call of this name is that call's request.
    const hasCall = calls.events.some((event) => event.call.isHeld && calls.concerns(event));
    const byNodes = new Map(hasCall ? [] : pauses.map((pause) => [asCall(pause), pause]));
    const events = [...calls.events, ...byNodes.keys()];
    const asked = events.filter(({ call }) => call.approval).map(({ call }) => call.name);
    const filter: Filter<ToolEvent> = {
      ...calls,
      events,
      describe(event) {
        const { by, call } = event;
        if (byNodes.has(event)) return `${printName(call.name)} paused`;
        return call.approval ? `${printName(by)} asked for approval of ${printName(call.name)}` : calls.describe(event);
      },
      mark: (event) => byNodes.get(event) ?? event.call,
      explainNone: () => ({
        text: `No agent asked for ${subject.tool(name).label}.\nApproval was requested for: ${printNames(asked)}.`,
      }),
    };
    return countVerdict(subject, filter, options?.times);
  },
);

/** A node's pause goes by the node's name, and has its payload as the input, as it does for `approve`. */
function asCall({ name, by, payload, approval }: Pause): ToolEvent {
  const call = { kind: 'call', name, status: 'pending', input: payload, approval } as CallSpan;
  return { kind: 'tool', place: placeIn(undefined, 0), by, call };
}
