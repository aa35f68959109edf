import type { Run } from '../run/result.ts';
import type { Turn } from '../script/types.ts';
import { isObject, withHidden } from '../trace/values.ts';

const BRAND = Symbol.for('agent-matchers.explore-error');

/** A model could break the rule. */
export class ExploreError extends Error {
  override name = 'ExploreError';
  /** The shrunk script that breaks it, and that script's run. */
  declare readonly script: Record<string, Turn[]>;
  declare readonly run: Run;
  /** How many runs it took to find, before shrinking. */
  declare readonly runs: number;

  constructor(message: string, found: Pick<ExploreError, 'script' | 'run' | 'runs'>) {
    super(message);
    // Not enumerable, or runners would print all of it again below the message.
    withHidden(this, found);
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** Holds across the ESM and CommonJS builds, which each have this class. */
  static override [Symbol.hasInstance](value: unknown): value is ExploreError {
    return isObject(value) && BRAND in value;
  }
}
