import { isUsageError } from '../support/usage-error.ts';
import { isError } from '../trace/values.ts';

/** A mistake in the test would fail every trial, and so pass a `.not`. The patterns are a misspelt matcher in each runner. */
export function isMisuse(error: unknown): error is Error {
  if (isUsageError(error)) return true;
  return (
    isError(error) &&
    (error.name === 'ReferenceError' ||
      /^Invalid Chai property|\bexpect\b.*\(\.\.\.\).* is not a function/.test(error.message))
  );
}
