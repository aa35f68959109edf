import type { Session } from '../session/session.ts';
import { isAsyncIterable, isError, tagOf } from '../trace/values.ts';
import { chunksOf, drainChunks, isSdkResult, readSdkResult } from './ai-sdk/results.ts';
import { isCapError } from './cap.ts';
import { checkLateImports } from './hooks.ts';
import type { Outcome } from './kit/driver.ts';
import { graphOutcome, isGraphState, stateIn } from './langchain/graph/state.ts';
import { isRunResult, readRunResult } from './openai/results.ts';

/** Drains a framework's result or stream that the app's code returned. Gives `undefined` for any other value. */
export async function frameworkOutcome(value: unknown, session: Session): Promise<Outcome | undefined> {
  if (isSdkResult(value)) return readSdkResult(value, session);
  if (isRunResult(value)) return readRunResult(value, session);
  if (isGraphState(value)) return graphOutcome(value);
  if (tagOf(value) === 'Response')
    return { ...(await drainChunks(chunksOf(value as Response), session)), response: value };
  if (!isAsyncIterable(value)) return undefined;
  const outcome = await drainChunks(value, session);
  const state = Array.isArray(outcome.output) ? stateIn(outcome.output) : undefined;
  return state ? graphOutcome(state) : outcome;
}

/** Runs `work`, and says what its errors mean where a framework's own words would mislead. */
export async function explained(session: Session, work: () => Promise<Outcome>): Promise<Outcome> {
  try {
    const outcome = await work();
    checkLateImports();
    return outcome;
  } catch (error) {
    checkLateImports();
    if (isCapError(error)) return { text: '', status: 'step-limit' };
    throw isError(error) && error.name === 'AI_NoOutputGeneratedError' ? (session.lastFailure ?? error) : error;
  }
}
