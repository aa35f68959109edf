import { jsonIn } from './values.ts';

/** What to change in the JSON that a text holds. */
export interface JsonRewriter {
  /** Gets each string, key and number as it reads, without quotes and escapes. */
  text(text: string, kind: 'string' | 'key' | 'number', siblings: Set<string>): string;
  /** The string that takes the place of a field's value, or `undefined` to keep it. In program code, a value may be no literal. */
  field?(key: string, value: () => unknown, isLiteral: boolean): string | undefined;
}

/** A string may end with the text, which was then cut off. */
const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*(?:"|\\?$)`;
const SINGLE_QUOTED = String.raw`'[^'\\\n]*(?:\\.[^'\\\n]*)*'`;
const TOKEN = [
  String.raw`(?=")(?<![^\s{[,:=(>\x60])${STRING}`,
  // A key as JavaScript or Python prints it.
  String.raw`(?=['\w$])(?<=[{,]\s*)(?<bare>'[^'\n]*'|[A-Za-z_$][\w$]*)(?=:)`,
  String.raw`(?=[-\d])(?<=[:[,]\s*)(?<number>-?\d[\d.eE+-]*)(?=\s*(?:[,\]}]|$))`,
  String.raw`[{}[\]]`,
].join('|');
const SCALAR = new RegExp(String.raw`${STRING}|${SINGLE_QUOTED}|[^\s,}\]]+`, 'y');
const BRACKETS = new RegExp(String.raw`(?<!\\)${STRING}|[{}[\]]`, 'g');
const COLON = /\s*:\s*/y;

/**
 * Rewrites JSON where it stands in a text, and leaves every other character as it is. `JSON.parse` would not do: the
 * JSON may follow other words, be cut off, or have been broken by a mask.
 */
export function rewriteJsonIn(text: string, rewriter: JsonRewriter): string {
  if (!/["{[]/.test(text)) return text;
  const tokens = new RegExp(TOKEN, 'g');
  /** The keys so far of each open bracket. */
  const open: Set<string>[] = [];
  let [result, copied] = ['', 0];
  const replace = (start: number, end: number, by: string): void => {
    result += text.slice(copied, start) + JSON.stringify(by);
    copied = end;
  };
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [token] = match;
    const { bare, number } = match.groups ?? {};
    const end = tokens.lastIndex;
    if (token === '{' || token === '[') open.push(new Set());
    else if (token === '}' || token === ']') open.pop();
    else if (open.length > 0 || !(bare || number)) {
      const read = number ?? unquoted(token);
      const valueAt = number ? undefined : endOf(COLON, text, end);
      // Outside brackets, words in quotes are just words.
      if (open.length > 0 || token.includes('\\') || token === text) {
        const kind = number ? 'number' : valueAt === undefined ? 'string' : 'key';
        const rewritten = rewriter.text(read, kind, open.at(-1) ?? new Set());
        if (rewritten !== read) replace(match.index, end, rewritten);
      }
      if (valueAt === undefined || (open.length === 0 && !/["\d{[]/.test(text.charAt(valueAt)))) continue;
      const raw = (): string => text.slice(valueAt, endOfValue(text, valueAt));
      const hidden = rewriter.field?.(read, () => parsed(raw()), /["'\d]/.test(text.charAt(valueAt)));
      if (hidden === undefined || raw() === '') continue;
      tokens.lastIndex = valueAt + raw().length;
      replace(valueAt, tokens.lastIndex, hidden);
    }
  }
  return result + text.slice(copied);
}

/** Where a sticky pattern's match at `start` ends, if it has one. */
export function endOf(pattern: RegExp, text: string, start: number): number | undefined {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

function endOfValue(text: string, start: number): number {
  if (!/[{[]/.test(text.charAt(start))) return endOf(SCALAR, text, start) ?? start;
  let depth = 0;
  for (let end = endOf(BRACKETS, text, start); end !== undefined; end = endOf(BRACKETS, text, end)) {
    if ('{['.includes(text.charAt(end - 1))) depth++;
    else if ('}]'.includes(text.charAt(end - 1)) && --depth === 0) return end;
  }
  return text.length;
}

/** A number stays text, since it may have more digits than a `number` holds. */
function parsed(raw: string): unknown {
  if (/^["']/.test(raw)) return unquoted(raw);
  const json = /^[-\d]/.test(raw) ? undefined : jsonIn(raw);
  return json === undefined ? raw : json;
}

function unquoted(token: string): string {
  const quote = token.charAt(0);
  if (quote !== '"' && quote !== "'") return token;
  const inner = token.slice(1, token.endsWith(quote) ? -1 : undefined);
  if (!inner.includes('\\')) return inner;
  const json = jsonIn(`"${inner}"`);
  if (typeof json === 'string') return json;
  return inner.replace(/\\(?:u[\da-fA-F]{4}|.)/g, (code) => (jsonIn(`"${code}"`) as string | undefined) ?? code);
}
