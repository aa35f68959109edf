import type { CallRecorder } from '../session/call-recorder.ts';
import type { CallSpan } from '../trace/types.ts';
import { bareError } from '../trace/values.ts';
import type { ToolEntry } from './file.ts';
import type { Masker } from './masker.ts';
import { replayedResult, storedResult } from './stored-result.ts';

/** How one start of a tool's body ended. */
export interface Outcome extends Pick<CallSpan, 'status' | 'error'>, Pick<CallRecorder, 'result' | 'thrown'> {
  ranAgents: boolean;
}

type StoredOutcome = Pick<ToolEntry, 'output' | 'error' | 'thrown' | 'live'>;

export function outcomeOf({ span: { status, error, branches }, result, thrown }: CallRecorder): Outcome {
  return { status, error, result, thrown, ranAgents: branches.length > 0 };
}

/** A tool that runs agents or steers a graph must run again, or the replay would take another course. */
export function storedOutcome({ ranAgents, status, error, result, thrown }: Outcome, masker: Masker): StoredOutcome {
  if (ranAgents) return { live: true };
  if (result) return { output: storedResult(result.value, masker) };
  if (!error || status === 'ok') return { live: true };
  const more = thrown ?? withCodes(error);
  return {
    error: { name: error.name, message: masker.text(error.message) },
    ...(more && { thrown: storedResult(more.value, masker) }),
  };
}

export function replayOutcome(entry: StoredOutcome): unknown {
  if ('thrown' in entry) throw replayedResult(entry.thrown);
  if (entry.error) throw bareError(entry.error.name, entry.error.message);
  return replayedResult(entry.output);
}

/** An error with the fields that a retry is decided by. Its other texts may be a query or a response, and stay off the disk. */
function withCodes(error: Error): { value: Error } | undefined {
  const codes = Object.entries(error).filter(
    ([key, value]) => key === 'code' || typeof value === 'number' || typeof value === 'boolean',
  );
  if (codes.length === 0) return undefined;
  return { value: Object.assign(bareError(error.name, error.message), Object.fromEntries(codes)) };
}
