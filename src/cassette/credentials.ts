import type { ModelRequest } from '../session/replayer.ts';
import type { Fields } from '../trace/values.ts';

/** The query parameters that say what is asked. Any other may be a key. */
export const PLAIN_PARAMETERS: string[] = ['alt', 'api-version', 'beta'];

const ACCOUNT_HEADER = /auth|key$|token|secret|cookie|^(openai|anthropic|x-goog-user)-(organi[sz]ation|project)/;
/** These two are matched against a name in snake case. */
const SECRET_NAME =
  /(key|token|(^|_)(pat|jwt|pwd|sig|bearer|connection_string))$|secret|passw|passphrase|cookie|credential|(^|_)o?auth(ori[sz]ation|entication)?(_|$)/;
const ONLY_SOUNDS_SECRET = /rate_?limit|idempotency|cache_key|(page|stop|eos|bos)_token/;
/** In a tool's input or result, a name that merely sounds secret is the app's data, which tests assert on. */
const SECRET_DATA = /^((\w+_)?api_?key|(access|refresh|id|authorization|auth|bearer)_token|client_secret)$/;
const SECRET_UNLESS_WORDS = /^(authorization|(set_)?cookie)$/;
const WORDS = /^\p{L}{1,15}([ _]\p{L}{1,15})*$/u;
const COOKIE_ATTRIBUTE = /^\s*(path|domain|expires|max-age|samesite|httponly|secure|partitioned)\b/i;
const SCHEME = /^(Bearer|Basic|Token|Digest) \S+$/i;
const RANDOM_TOKEN = /^(?=.*\d)(?=.*[a-z])\S{16,}$/;

const snakeCase = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replaceAll('-', '_')
    .toLowerCase();

function isSecretName(name: string): boolean {
  return SECRET_NAME.test(snakeCase(name)) && !ONLY_SOUNDS_SECRET.test(snakeCase(name));
}

/** Whether a field among a request's settings holds a credential, as an MCP server's headers do. */
export function isSecretSetting(key: string, holder: Fields): boolean {
  if (key === 'value') return [holder.name, holder.key].some((name) => typeof name === 'string' && isSecretName(name));
  // Beside a `value`, as in a filter, `key` is only its name.
  return isSecretName(key) && !(key === 'key' && 'value' in holder);
}

/** Whether a field of a tool's result holds a credential. `{ authorization: 'granted' }` does not. */
export function isSecretData(key: string, read: () => unknown): boolean {
  const name = snakeCase(key);
  const value = SECRET_DATA.test(name) || SECRET_UNLESS_WORDS.test(name) ? read() : undefined;
  if (typeof value !== 'string' || value === '') return false;
  return SECRET_DATA.test(name) || SCHEME.test(value) || !WORDS.test(value) || /secret|token|session/i.test(value);
}

/** Whether a field of a tool's input holds a credential. A mask there changes a replay, so it must also look like one. */
export function isSecretArgument(key: string, read: () => unknown): boolean {
  return isSecretData(key, read) && [SCHEME, RANDOM_TOKEN].some((pattern) => pattern.test(String(read())));
}

/** A short word is a placeholder, such as `none`, and masking it everywhere would garble ordinary text. */
export function isWorthFinding(credential: string): boolean {
  return credential.length >= 8 || (/\d/.test(credential) && /[a-z]/i.test(credential));
}

/** The parts of a credential that other text may repeat: a token without its scheme, or each cookie's value. */
export function partsOf(name: string, value: string): string[] {
  if (!/cookie/i.test(name)) return [value.replace(/^\w+ /, '')];
  const cookies = value.split(';').filter((cookie) => !COOKIE_ATTRIBUTE.test(cookie));
  return cookies.map((cookie) => cookie.slice(cookie.indexOf('=') + 1));
}

/** The credentials that travel beside a body. */
export function credentialsIn({ url, headers }: Pick<ModelRequest, 'url' | 'headers'>): string[] {
  const parameters = [...url.searchParams].flatMap(([name, value]) => (PLAIN_PARAMETERS.includes(name) ? [] : value));
  const inHeaders = [...new Headers(headers)].flatMap(([name, value]) =>
    (ACCOUNT_HEADER.test(name) || isSecretName(name)) && !/ratelimit|idempotency/.test(name)
      ? partsOf(name, value)
      : [],
  );
  return [url.password, ...parameters, ...inHeaders].filter((value) => value !== '');
}

/** Replaces the password and the secret parameters of a setting that is a URL, such as an MCP server's. */
export function withoutUrlCredentials(text: string, hide: (credential: string) => string): string {
  if (!/^[a-z][\w+.-]*:\/\/\S+$/i.test(text)) return text;
  return text
    .replace(/^([^/]+\/\/[^/:@]*:)([^/@]+)(?=@)/, (_, start, password) => start + hide(password))
    .replace(/([?&]([^=&]+)=)([^&#]+)/g, (whole, start, name, value) =>
      isSecretName(name) ? start + hide(value) : whole,
    );
}
