import { SCHEME, snakeCase, WORDS } from '../trace/credentials.ts';
import { MASK, type Redaction, replaceMatches } from '../trace/masking.ts';
import { type Fields, jsonIn } from '../trace/values.ts';
import type { Query } from './file.ts';
import { rewrite } from './json.ts';

const SECRET_FIELD = /^(authorization(_token)?|(x-)?api[_-]?key|(access|refresh|id)_token|client_secret|cookie)$/i;

/**
 * A query as the first release masked it, in an entry that has no `masks`. Users have committed such entries, so this must not
 * change. It is only for matching, and leaves credentials to the masks that stand for them.
 */
export function withEarlierMasks(query: Query, redact: Redaction): Query {
  const hasKeys = redact.some((rule) => typeof rule === 'string');
  const field = (key: string, holder: Fields): unknown =>
    redact.includes(key) || (typeof holder[key] === 'string' && SECRET_FIELD.test(key)) ? MASK : undefined;
  const text = (given: string): string => {
    const masked = replaceMatches(given, redact, MASK);
    const inner = hasKeys && /^\s*[[{]/.test(masked) ? jsonIn(masked) : undefined;
    if (inner === undefined) return masked;
    const rewritten = JSON.stringify(rewrite(inner, text, field));
    return rewritten === JSON.stringify(inner) ? masked : rewritten;
  };
  if ('tool' in query) return { ...query, input: rewrite(query.input, text, field) };
  const body = rewrite(query.body, text, field) as Fields;
  return { method: text(query.method), path: text(query.path), body };
}

/** Whether release 0.2 took a field of the app's data, or of what a model wrote, for a credential. Also only for matching. */
export function wasSecretData(key: string, value: unknown, isByModel: boolean): boolean {
  if (typeof value !== 'string' || value === '') return false;
  if (isByModel && !SCHEME.test(value) && !/^(?=.*\d)(?=.*[a-z])\S{16,}$/.test(value)) return false;
  const name = snakeCase(key);
  if (/^((\w+_)?api_?key|(access|refresh|id|authorization|auth|bearer)_token|client_secret)$/.test(name)) return true;
  const isWords = WORDS.test(value) && !SCHEME.test(value) && !/secret|token|session/i.test(value);
  return /^(authorization|(set_)?cookie)$/.test(name) && !isWords;
}
