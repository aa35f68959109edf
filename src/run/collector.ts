import { shared } from '../support/shared.ts';
import type { Redaction } from '../trace/masking.ts';
import type { Trace } from '../trace/types.ts';

/** Receives each run for the reporters. A runner's entry sets `begin`, and only if a reporter wants the runs. */
export const collector: { begin?(team: unknown): (trace: Trace, redact: Redaction, context: object) => void } = shared(
  'collector',
  () => ({}),
);
