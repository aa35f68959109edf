const BRAND = Symbol.for('agent-matchers.usage-error');

/** The test is wrong, rather than the team. It is never a verdict, so neither `.not` nor `throwOnError` absorbs it. */
export class UsageError extends Error {
  override name = 'UsageError';

  get [BRAND](): true {
    return true;
  }
}

export function isUsageError(value: unknown): value is UsageError {
  return typeof value === 'object' && value !== null && BRAND in value;
}
