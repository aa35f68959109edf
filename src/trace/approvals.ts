import { eventsOf } from './events.ts';
import type { Trace } from './types.ts';
import { defined } from './values.ts';
import type { ToolCall } from './views.ts';

/** What a run stops for: a tool call, or a graph's node, which then gives the `name`. */
export interface ApprovalRequest extends ToolCall {
  /** What the app passed to its own `interrupt()`. */
  readonly payload?: unknown;
}

/** What an interrupted run waits for. A call that merely waits beside such a request is left out. */
export function interruptsOf(trace: Trace): ApprovalRequest[] {
  if (trace.status !== 'interrupted') return [];
  const pending = eventsOf(trace).tools.filter(({ call }) => call.status === 'pending');
  const pauses = (trace.pauses ?? []).filter(({ isAnswered }) => !isAnswered);
  const asked = pending.filter(({ call }) => call.approval === 'requested' && !call.isHeld);
  const calls = asked.length + pauses.length > 0 ? asked : pending;
  return [
    ...calls.map(({ by, call: { name, input, payload } }) => ({ name, by, input, payload })),
    ...pauses.map(({ name, by, payload }) => ({ name, by, input: payload, payload })),
  ].map((request): ApprovalRequest => defined({ ...request, status: 'pending' }));
}
