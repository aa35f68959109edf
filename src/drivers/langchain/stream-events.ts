import { type Fields, isObject } from '../../trace/values.ts';
import type { Outcome } from '../kit/driver.ts';
import { graphOutcome, isGraphState, isMessage, stateOutcome } from './graph/state.ts';
import { textOf } from './model/messages.ts';

/** Whether these chunks come from `streamEvents()`, in its second or third version. */
export function isEventStream(chunks: unknown[]): chunks is Fields[] {
  return chunks.every(
    (chunk) =>
      isObject(chunk) &&
      (('run_id' in chunk && /^on_/.test(String(chunk.event))) ||
        (chunk.type === 'event' && 'method' in chunk && 'params' in chunk)),
  );
}

/** The outcome of the runnable whose events these are. `state` is its final state, if it is a graph. */
export function eventsOutcome(events: Fields[], state: unknown): Outcome {
  const outputs = events.flatMap(({ event, data }) =>
    String(event).endsWith('_end') && isObject(data) ? [data.output] : [],
  );
  const result = state ?? outputs.at(-1);
  const outcome = isGraphState(result) ? graphOutcome(result) : stateOutcome(result);
  // A graph without messages has still streamed its last model's text.
  const said = outputs.findLast((output) => isMessage(output) && output.type === 'ai');
  return { ...outcome, text: outcome.text || (isMessage(said) ? textOf(said) : ''), response: events };
}
