import { hasRun, isContinuation, type TraceEvent } from '../../src/trace/events.ts';
import { ENDINGS } from '../../src/trace/outline.ts';
import { brief, plural, printName } from '../../src/trace/print.ts';
import type { CallSpan, Trace, Transfer } from '../../src/trace/types.ts';

/** A clause such as "researcher called search". */
export function describeEvent(event: TraceEvent): string {
  if (event.kind === 'agent') return `${printName(event.activation.agent)} ran`;
  if (event.kind === 'tool')
    return `${printName(event.by)} ${hasRun(event.call) ? 'called' : 'asked for'} ${printName(event.call.name)}`;
  return `${printName(event.from)} ${event.kind === 'handoff' ? 'handed off' : 'delegated'} to ${printName(event.to)}`;
}

/** What the outline knows an event's line by. */
export function markOf(event: TraceEvent): object {
  if (event.kind === 'agent') return event.activation;
  if (event.kind === 'tool') return event.call;
  return event.kind === 'delegate' ? event.branch : event;
}

/** How a call ended, as the end of a sentence. */
export function describeOutcome(call: CallSpan): string {
  const why = brief(call.error?.message.replace(/\s+/g, ' '), 400);
  switch (call.status) {
    case 'ok':
      return 'it succeeded.';
    case 'error':
      return `it threw ${why}.`;
    case 'unfinished':
      return 'it never finished.';
    case 'pending':
      return 'it never ran: it is pending.';
    case 'rejected':
      return `it never ran: it was rejected (${call.refusal}) with ${why}.`;
  }
}

/** A transfer that did not become a handoff. */
export function describeTransfer(from: string, { to, status, error }: Transfer): string {
  const request = `${printName(from)} requested a handoff to ${printName(to)}, but`;
  if (status === 'rejected') return `${request} it was rejected with ${brief(error?.message, 400)}.`;
  if (status === 'unfinished') return `${request} the run ended before ${printName(to)} started.`;
  return from === to
    ? `${request} it already had control.`
    : `${request} it was overridden by another in the same turn.`;
}

/** Why a run did not complete. */
export function describeEnding(trace: Trace): string {
  const capped = trace.branches.find(({ activations }) => activations.at(-1)?.status === 'step-limit');
  if (trace.status === 'step-limit' && capped) {
    const chain = isContinuation(capped) ? trace.branches : [capped];
    const steps = chain
      .flatMap(({ activations }) => activations)
      .flatMap(({ work }) => work.filter((item) => item.kind === 'step'));
    return `The run did not complete: it stopped at the step limit, a cap that it reached after ${plural(steps.length, 'step')}.`;
  }
  const why = trace.status === 'failed' ? ` with ${brief(trace.error?.message, 400)}` : '';
  return `The run did not complete: it ${ENDINGS[trace.status]}${why}.`;
}
