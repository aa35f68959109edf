// A model often repeats a credential from its request, as when it passes a token on to a tool. The entry then says which
// mask of the request each mask of the response repeats, so that a replay can give the app the real value.
import { MASK } from '../trace/masking.ts';
import { asText } from '../trace/print.ts';
import { isObject } from '../trace/values.ts';
import type { Query, RequestEntry } from './file.ts';
import { maskedResponse } from './masked-response.ts';
import { Masker } from './masker.ts';
import { eachMask, MaskTags } from './masks.ts';
import { type Normalize, normalized } from './normalize.ts';
import type { RunSecrets } from './run-secrets.ts';

type Response = RequestEntry['response'];

/** A response as an entry holds it. `sent` has the values at the masks of its request. */
export function storedResponse(
  given: Response,
  sent: string[],
  secrets: RunSecrets,
): Pick<RequestEntry, 'response' | 'repeats'> {
  const tags = new MaskTags();
  const repeat = (value: string): string | undefined =>
    secrets.credentials.has(value) && sent.includes(value) ? tags.mask(String(sent.indexOf(value))) : undefined;
  const [response, kinds] = tags.split(maskedResponse(given, new Masker(secrets, { repeat })));
  const repeats = kinds.map((kind) => (kind === 'rule' ? null : Number(kind)));
  return repeats.some((index) => index !== null) ? { response, repeats } : { response };
}

/** An entry's response, with this run's own values where it repeats those of its request. */
export function replayedResponse(
  { request, response, repeats }: RequestEntry,
  query: Query,
  normalize: Normalize,
): Response {
  if (!repeats) return response;
  const sent = valuesAtMasks(request, query, normalize);
  let index = 0;
  return eachMask(response, () => sent[repeats[index++] ?? -1] || MASK);
}

/** What a request has in the place of each mask of its stored form, or '' where that cannot be told. */
export function valuesAtMasks(stored: Query, query: Query, normalize: Normalize): string[] {
  if (!asText(stored).includes(MASK)) return [];
  const values = align(normalized(stored, normalize, false), normalized(query, normalize, false)) ?? [];
  // A value with an escape in it is spelt differently at each depth of JSON.
  return values.map((value) => (JSON.stringify(value).includes('\\') || value.includes(MASK) ? '' : value));
}

/** Goes in the order of sorted keys, since a formatter may reorder those of a file. Gives `undefined` if the two differ. */
function align(stored: unknown, actual: unknown): string[] | undefined {
  if (typeof stored === 'string' && stored.includes(MASK)) return valuesBetween(stored.split(MASK), asText(actual));
  if (!isObject(stored) || !isObject(actual)) return stored === actual ? [] : undefined;
  if (Array.isArray(stored) && Array.isArray(actual))
    return stored.flatMap((item, index) => {
      const masks = asText(item).split(MASK).length - 1;
      if (masks === 0) return [];
      // The results of parallel calls may come in another order.
      const fits = [actual[index], ...actual].reduce((found, other) => found ?? align(item, other), undefined);
      return fits ?? Array<string>(masks).fill('');
    });
  const fields = Object.keys(stored)
    .sort()
    .map((key) => align(stored[key], actual[key]));
  return fields.includes(undefined) ? undefined : (fields.flat() as string[]);
}

function valuesBetween([first = '', ...parts]: string[], text: string): string[] | undefined {
  if (!text.startsWith(first)) return undefined;
  const values: string[] = [];
  let at = first.length;
  for (const [index, part] of parts.entries()) {
    const end = index < parts.length - 1 ? text.indexOf(part, at + 1) : text.length - part.length;
    if (end <= at || !text.startsWith(part, end)) return undefined;
    values.push(text.slice(at, end));
    at = end + part.length;
  }
  return values;
}
