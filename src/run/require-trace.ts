import { UsageError } from '../support/usage-error.ts';
import { brief } from '../trace/print.ts';
import { traceOf } from '../trace/read.ts';
import type { Trace } from '../trace/types.ts';
import { isThenable } from '../trace/values.ts';

/** The trace of a run, live or saved. For any other value it throws, in the name of `owner`. */
export function requireTrace(run: unknown, owner: string): Trace {
  const trace = traceOf(run);
  if (trace) return trace;
  throw new UsageError(
    `${owner}: ${isThenable(run) ? 'the run is a promise. Did you forget await?' : `${brief(run)} is not a run. Pass the result of \`await run(team, prompt)\`.`}`,
  );
}
