import { eventsOf } from '../trace/events.ts';
import type { Trace } from '../trace/types.ts';

/** All that a message can point at. A decoded copy of the trace gives the same order, so an index can travel. */
export function markable(trace: Trace): object[] {
  const { agents, steps, tools, transfers, handoffs } = eventsOf(trace);
  return [
    trace,
    ...agents.flatMap(({ activation, branch }) => [activation, branch]),
    ...steps.map(({ step }) => step),
    ...tools.map(({ call }) => call),
    ...transfers.map(({ transfer }) => transfer),
    ...handoffs,
    ...(trace.pauses ?? []),
    ...(trace.reported?.errors ?? []),
    ...(trace.turns ?? []),
  ];
}
