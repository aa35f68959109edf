import { rewriteJsonIn } from './json-text.ts';
import type { KnownValues } from './known-values.ts';

/** A string is a key whose value is masked. Users give strings and RegExps. */
export type Redaction = readonly (string | RegExp | KnownValues)[];

export const MASK = '[redacted]';

/** A part of a text, and what takes its place. */
export type Range = [start: number, end: number, replacement?: string];

/** Masks a text. In the JSON within it, a key's value goes, and a RegExp also sees each string without its escapes. */
export function mask(text: string, redact: Redaction): string {
  return redact.length === 0 ? text : maskMatches(maskKeys(text, redact), redact);
}

function maskKeys(text: string, redact: Redaction): string {
  const field = (key: string): string | undefined => (redact.includes(key) ? MASK : undefined);
  return rewriteJsonIn(text, { text: (inner) => maskKeys(inner, redact), field });
}

/** The text as it is written comes first, since a match may span a key and its value. */
function maskMatches(text: string, redact: Redaction): string {
  // A rule may match the word in a mask, which must not be masked again.
  const masked = replaceRanges(text, rangesOf(text, text.includes(MASK) ? [/\[redacted\]/, ...redact] : redact));
  return rewriteJsonIn(masked, { text: (inner) => maskMatches(inner, redact) });
}

/** Applies each rule in turn to the text as it is written. */
export function replaceMatches(text: string, rules: Redaction, replacement: string): string {
  return rules.reduce<string>((rest, rule) => replaceRanges(rest, rangesOf(rest, [rule]), replacement), text);
}

/** What the rules match in a text. */
export function rangesOf(text: string, rules: Redaction): Range[] {
  return rules.flatMap((rule): Range[] => {
    if (typeof rule === 'string') return [];
    if ('rangesIn' in rule) return [...rule.rangesIn(text)];
    // A copy finds every match, whatever the user's flags and `lastIndex`.
    const everywhere = new RegExp(rule.source, `${rule.flags.replace(/[gy]/g, '')}g`);
    const matches = [...text.matchAll(everywhere)].filter(([found]) => found !== '');
    return matches.map(({ 0: found, index }) => [index, index + found.length]);
  });
}

/** Ranges that overlap become one, with the replacement of the one that starts first. */
export function replaceRanges(text: string, ranges: Range[], otherwise: string = MASK): string {
  let [result, copied] = ['', 0];
  for (const [start, end, replacement = otherwise] of ranges.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (start >= copied) result += text.slice(copied, start) + replacement;
    copied = Math.max(copied, end);
  }
  return result + text.slice(copied);
}
