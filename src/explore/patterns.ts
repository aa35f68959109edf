import RandExp from 'randexp';
import type { Random } from './random.ts';

/** A character class, a Unicode property, or another escape. */
const SET_OR_ESCAPE = /\[(?:\\.|[^\]\\])*\]|\\[pPu]\{[^}]*\}|\\./g;
const LOOKAHEAD = /(?<=\(\?=)(?:\\.|[^()\\])*(?=\))/g;

/** A pattern that JavaScript cannot read is left to the framework to check. */
export function regExpOf(source: string): RegExp | undefined {
  for (const flags of ['u', ''])
    try {
      return new RegExp(source, flags);
    } catch {}
  return undefined;
}

/** For a pattern and for each lookahead in it, a function that makes up a match. */
export function generatorsFor(source: string): ((random: Random | undefined, mostRepeats: number) => string)[] {
  return [source, ...(source.match(LOOKAHEAD) ?? [])].flatMap((pattern) => {
    try {
      const generator = new RandExp(pattern.replace(SET_OR_ESCAPE, spelledOut));
      return (random, mostRepeats) => {
        generator.max = mostRepeats;
        generator.randInt = (from, to) => from + (random?.below(to - from + 1) ?? 0);
        return generator.gen();
      };
    } catch {
      return [];
    }
  });
}

/** randexp draws only ASCII from a set, so a set that has other characters becomes a choice among its first few. */
function spelledOut(set: string): string {
  if (!/\\[pPu]\{|^\[.*(\\u|[^ -~])/.test(set)) return set;
  const pattern = new RegExp(set, 'u');
  const members: string[] = [];
  for (let code = 0x20; code < 0x20000 && members.length < 26; code++)
    if (pattern.test(String.fromCodePoint(code))) members.push(String.fromCodePoint(code));
  return `(?:${members.map((member) => member.replace(/[$()*+.?[\\\]^{|}]/, '\\$&')).join('|')})`;
}
