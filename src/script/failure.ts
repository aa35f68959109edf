import { isError } from '../trace/values.ts';
import type { ScriptedFailure } from './types.ts';

/** What an in-process scripted model throws. Only a model behind HTTP is retried. */
export function errorFor(failure: ScriptedFailure): Error {
  if (typeof failure === 'string') return new Error(failure);
  if (!isError(failure)) {
    const { status, message = `The model failed with status ${status}` } = failure;
    return Object.assign(new Error(message), { status, statusCode: status });
  }
  if (!('isRetryable' in failure && failure.isRetryable)) return failure;
  return Object.create(Object.getPrototypeOf(failure), {
    ...Object.getOwnPropertyDescriptors(failure),
    isRetryable: { value: false, enumerable: true },
  });
}
