import { capture } from '../trace/capture.ts';
import { isSameValue } from '../trace/print.ts';
import { reportedSecretsOf } from '../trace/secrets.ts';
import type { Trace } from '../trace/types.ts';
import { isError } from '../trace/values.ts';

/** The `cause` for an error about a run. Runners print it with all its fields, so one that holds a secret becomes a masked copy. */
export function maskedCause(cause: unknown, trace: Trace): unknown {
  if (cause === undefined) return undefined;
  const captured = capture(cause);
  const secrets = reportedSecretsOf(trace, captured);
  const masked = secrets.mask(captured);
  if (masked === captured || isSameValue(masked, captured)) return cause;
  if (!isError(cause)) return masked;
  // `instanceof` needs the prototype, and the AI SDK's `isInstance` a symbol.
  for (const key of Object.getOwnPropertySymbols(cause))
    if (Reflect.get(cause, key) === true) Reflect.set(masked as Error, key, true);
  return Object.setPrototypeOf(
    Object.assign(masked as Error, { stack: secrets.maskText(String(cause.stack)) }),
    Object.getPrototypeOf(cause),
  );
}
