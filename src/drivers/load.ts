import { createRequire } from 'node:module';
import { UsageError } from '../input/usage-error.ts';
import { JEST_ESM_HINT, needsJestFlag } from '../run/run-error.ts';
import { messageOf } from '../trace/capture.ts';

/**
 * Loads an optional peer. Jest without its ESM flag has no `import()`, but its `require` reaches a package that has a
 * CommonJS build or that the app has Jest transform.
 */
export async function loadPeer<Module>(name: string): Promise<Module> {
  try {
    return await import(/* @vite-ignore */ name);
  } catch (cause) {
    if (!needsJestFlag(cause)) throw new UsageError(`Could not load ${name}: ${messageOf(cause)}`, { cause });
  }
  try {
    return createRequire(import.meta.url)(name);
  } catch (cause) {
    throw new UsageError(`Could not load ${name}. ${JEST_ESM_HINT}`, { cause });
  }
}
