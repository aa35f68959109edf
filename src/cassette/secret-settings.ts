// Credentials among the settings of a model request. There any name that sounds secret counts, since no test asserts on one.
import { isSecretName } from '../trace/credentials.ts';
import type { Fields } from '../trace/values.ts';

/** Whether a field among a request's settings holds a credential, as an MCP server's headers do. */
export function isSecretSetting(key: string, holder: Fields): boolean {
  if (key === 'value') return [holder.name, holder.key].some((name) => typeof name === 'string' && isSecretName(name));
  // Beside a `value`, as in a filter, `key` is only its name.
  return isSecretName(key) && !(key === 'key' && 'value' in holder);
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
