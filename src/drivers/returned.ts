import type { Session } from '../run/session.ts';
import { isAsyncIterable, isError } from '../trace/values.ts';
import { drainChunks, isSdkResult, readSdkResult } from './ai-sdk/results.ts';
import type { Outcome } from './driver.ts';

/** Drains a framework's result or stream that the app's code returned. Gives `undefined` for any other value. */
export async function frameworkOutcome(value: unknown, session: Session): Promise<Outcome | undefined> {
  if (isSdkResult(value)) return readSdkResult(value, session);
  if (isAsyncIterable(value)) return drainChunks(value, session);
  return undefined;
}

/** Runs `work`, and throws a model's own error where the AI SDK says only that there was no output. */
export async function explained(session: Session, work: () => Promise<Outcome>): Promise<Outcome> {
  try {
    return await work();
  } catch (error) {
    throw isError(error) && error.name === 'AI_NoOutputGeneratedError' ? (session.lastFailure ?? error) : error;
  }
}
