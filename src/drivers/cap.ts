import { isError } from '../trace/values.ts';

const CAP_ERRORS = ['MaxTurnsExceededError', 'GraphRecursionError', 'ModelCallLimitMiddlewareError'];
const CAP_MESSAGE = /^(Max turns \(\d+\) exceeded|Model call limits exceeded)/;

/** Whether a framework threw this because its step cap was reached. */
export function isCapError(error: unknown): boolean {
  if (!isError(error)) return false;
  const code = 'lc_error_code' in error && error.lc_error_code;
  return CAP_ERRORS.includes(error.name) || code === 'GRAPH_RECURSION_LIMIT' || CAP_MESSAGE.test(error.message);
}
