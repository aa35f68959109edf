import { isError } from '../trace/values.ts';

const CAP_ERRORS = ['MaxTurnsExceededError', 'GraphRecursionError', 'ModelCallLimitMiddlewareError'];

/** Whether a framework threw this because its step cap was reached. */
export function isCapError(error: unknown): boolean {
  return isError(error) && CAP_ERRORS.includes(error.name);
}
