// A model often repeats a credential from its request, as when it passes a token on to a tool. The entry then says which
// mask of the request each mask of the response repeats, so that a replay can give the app the real value. For a
// credential that the request lacks, it holds a substitute.
import { isSecretData } from '../trace/credentials.ts';
import { rewriteJsonIn } from '../trace/json-text.ts';
import { MASK } from '../trace/masking.ts';
import { asText } from '../trace/print.ts';
import { isObject, jsonIn } from '../trace/values.ts';
import type { Query, RequestEntry } from './file.ts';
import { rewrite } from './json.ts';
import { maskedResponse } from './masked-response.ts';
import { Masker } from './masker.ts';
import { eachMask, FIRST_TAG, MASKS, MaskTags } from './masks.ts';
import { type Normalize, normalized } from './normalize.ts';
import type { RunSecrets } from './run-secrets.ts';

type Response = RequestEntry['response'];
type Repeat = NonNullable<NonNullable<RequestEntry['repeats']>[number]>;

/** Marks a string, at any depth of JSON within JSON, that is to become a number. */
const AS_NUMBER = '\uF8FF';
const QUOTED_NUMBER = /\\*"\uF8FF(\d+)\\*"/g;

/** A response as an entry holds it. `sent` has the values at the masks of its `request`. */
export function storedResponse(
  given: Response,
  request: Query,
  sent: string[],
  secrets: RunSecrets,
): Pick<RequestEntry, 'response' | 'repeats'> {
  const tags = new MaskTags();
  const repeat = (value: string, isNumber = false): string | undefined => {
    if (!secrets.credentials.has(value)) return undefined;
    // An error may quote the request's key, which no model made up.
    const source = sent.includes(value)
      ? sent.indexOf(value)
      : given.status === 200 && secrets.substituteFor(value, request);
    return source === 0 || source ? tags.mask(JSON.stringify(isNumber ? { number: source } : source)) : undefined;
  };
  const [response, kinds] = tags.split(maskedResponse(given, new Masker(secrets, { repeat })));
  const repeats = kinds.map((kind) => (kind === 'rule' ? null : JSON.parse(kind)));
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
  const filled = eachMask(rewrite(response, withDepths), (tag) => {
    const repeat = repeats[index++] ?? -1;
    const source = sourceOf(repeat);
    const value = typeof source === 'string' ? source : sent[source] || MASK;
    return source !== repeat && /^[1-9]\d*$/.test(value) ? AS_NUMBER + value : escaped(value, depthOf(tag));
  });
  return JSON.parse(JSON.stringify(filled).replace(QUOTED_NUMBER, '$1'));
}

const sourceOf = (repeat: Repeat): number | string => (typeof repeat === 'object' ? repeat.number : repeat);

export function substitutesIn({ repeats = [] }: RequestEntry): string[] {
  return repeats.map((repeat) => sourceOf(repeat ?? -1)).filter((source) => typeof source === 'string');
}

/** Tags each mask with the number of JSON strings around it, since each of them escapes a value once more. */
function withDepths(text: string): string {
  if (!text.includes(MASK)) return text;
  const deeper = (tag: string): string => MASK + String.fromCharCode(FIRST_TAG + depthOf(tag));
  return rewriteJsonIn(text, { text: (inner) => eachMask(withDepths(inner), deeper) });
}

const depthOf = (tag = ''): number => (tag ? tag.charCodeAt(0) - FIRST_TAG + 1 : 0);
const escaped = (value: string, depth: number): string =>
  depth === 0 ? value : escaped(JSON.stringify(value).slice(1, -1), depth - 1);
const unescaped = (value: string, depth: number): string =>
  depth === 0 ? value : unescaped(String(jsonIn(`"${value}"`) ?? ''), depth - 1);

/** What a request has in the place of each mask of its stored form, or '' where that cannot be told. */
export function valuesAtMasks(stored: Query, query: Query, normalize: Normalize): string[] {
  if (!asText(stored).includes(MASK)) return [];
  const values = align(normalized(stored, normalize, false), normalized(query, normalize, false)) ?? [];
  return values.map((value) => (value.includes(MASK) ? '' : value));
}

/** Goes in the order of sorted keys, since a formatter may reorder those of a file. Gives `undefined` if the two differ. */
function align(stored: unknown, actual: unknown): string[] | undefined {
  if (typeof stored === 'string' && stored.includes(MASK)) {
    const tags = [...withDepths(stored).matchAll(MASKS)].map(([, tag]) => tag);
    const between = (text: string): string[] | undefined => valuesBetween(stored.split(MASK), text);
    // A masked number is stored in quotes.
    const quoted = (): string => rewriteJsonIn(asText(actual), { text: (inner) => inner, field: quotedSecret });
    return (between(asText(actual)) ?? between(quoted()))?.map((value, index) =>
      unescaped(value, depthOf(tags[index])),
    );
  }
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

const quotedSecret = (key: string, read: () => unknown): string | undefined =>
  isSecretData(key, read) && /^\d+$/.test(String(read())) ? String(read()) : undefined;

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
