// A request may hold values of the machine, such as its working directory, which a model then repeats in a tool's input.
// A cassette stores a name for each, and a replay puts in the values of its own machine.
import type { ModelRequest, WireResponse } from '../session/replayer.ts';
import { rewrite } from './json.ts';
import { piecesIn } from './masked-response.ts';

type LocalValues = Record<string, string>;

/** The longest goes first, since one folder may be within another. */
export function withNames(text: string, values: LocalValues): string {
  const longestFirst = Object.entries(values).sort(([, a], [, b]) => b.length - a.length);
  return longestFirst.reduce((rest, [name, value]) => {
    const pattern = new RegExp(`(?<=^|\\W|\\\\n)${value.replace(/\W/g, '\\$&')}(?![\\w-])`, 'g');
    return value.length > 1 ? rest.replace(pattern, name) : rest;
  }, text);
}

export function withValues(text: string, values: LocalValues): string {
  return Object.entries(values).reduce((rest, [name, value]) => rest.split(name).join(value), text);
}

/** A value may be spread over several events of a stream. A text that changes then moves whole into its first piece. */
export function rewrittenReply(given: WireResponse, { stored }: ModelRequest, change: typeof withNames): WireResponse {
  if (!stored) return given;
  const { localValues } = stored;
  if (!given.events) return rewrite(given, (text) => change(text, localValues)) as WireResponse;
  const response = structuredClone(given);
  const inJson = rewrite(localValues, (value) => JSON.stringify(value).slice(1, -1)) as LocalValues;
  for (const fields of piecesIn(response.events?.map(({ data }) => data) ?? []).texts) {
    const text = fields.map(({ holder, key }) => holder[key]).join('');
    const changed = change(text, fields[0]?.key === 'partial_json' ? inJson : localValues);
    if (changed !== text) for (const [index, { holder, key }] of fields.entries()) holder[key] = index ? '' : changed;
  }
  return response;
}
