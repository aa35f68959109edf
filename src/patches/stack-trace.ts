// Patches `Error.prepareStackTrace` and `Error.stackTraceLimit`, for the length of one call. Other patches must know which
// package called them, and a runner's own formatter would rewrite the file names in `error.stack`.

/** The nearest `count` frames below the running call of `callee`. */
export function callersOf(callee: (...args: never[]) => unknown, count: number): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  Object.assign(Error, { prepareStackTrace: (_: Error, sites: NodeJS.CallSite[]) => sites, stackTraceLimit: count });
  try {
    Error.captureStackTrace(holder, callee);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}
