import { shared } from '../support/shared.ts';
import type { Redaction } from '../trace/print.ts';
import type { Trace } from '../trace/types.ts';

/** Set by a runner's entry, and only if a reporter wants the runs. */
export const collector: { begin?(team: unknown): (trace: Trace, redact: Redaction, context: object) => void } = shared(
  'collector',
  () => ({}),
);
