import { isUtf8 } from 'node:buffer';
import { rewriteJsonIn } from '../trace/json-text.ts';
import { MASK, type Range, rangesOf, replaceRanges } from '../trace/masking.ts';
import { valuesIn } from '../trace/redaction.ts';
import { isSecretArgument, isSecretData, partsOf } from './credentials.ts';
import { type MaskKind, type MaskTags, shapeOf, withPlainMasks } from './masks.ts';
import type { RunSecrets } from './run-secrets.ts';

/** Whether the app supplied a value, or a model wrote it. */
export type Author = 'app' | 'model';

const EXISTING_MASK = /\[redacted\][\uE000-\uF8FF]?(#\d+)?/;
/** A shorter value is masked only where it is a word or a number of its own. */
const SHORTEST_WITHIN_WORD = 8;

/** Masks single values, and adds what it masks to `secrets`. Masking what is masked changes nothing. */
export class Masker {
  readonly #secrets: RunSecrets;
  readonly #masksEchoes: boolean;
  readonly #mask: (kind: MaskKind) => string;

  /** With `echoes: false`, a value is masked only where a rule or its name says so, and not where text repeats it. */
  constructor(secrets: RunSecrets, options: { echoes?: boolean; tags?: MaskTags } = {}) {
    this.#secrets = secrets;
    this.#masksEchoes = options.echoes ?? true;
    this.#mask = (kind) => options.tags?.mask(kind) ?? MASK;
  }

  /** The JSON within a text is masked first, value by value, so that it stays JSON. */
  text(text: string, author: Author = 'app'): string {
    const inner = rewriteJsonIn(text, {
      text: (given, kind, siblings) => {
        if (kind === 'number') return this.number(given) ?? given;
        return kind === 'key' ? this.key(given, siblings) : this.text(given, author);
      },
      field: (key, read) => (this.hides(key, read, author) ? MASK : undefined),
    });
    return this.#replaced(inner, this.#masksEchoes);
  }

  /** Masks base64 that holds text. */
  base64(encoded: string): string {
    const bytes = Buffer.from(encoded, 'base64');
    const text = isUtf8(bytes) ? bytes.toString() : '';
    const masked = this.text(text);
    return masked === text ? encoded : Buffer.from(withPlainMasks(masked)).toString('base64');
  }

  /** Applies only the RegExps, for the name of a tool or the id of a call. */
  name(text: string): string {
    return this.#replaced(text, false);
  }

  /** The mask for a number of which any part is secret. */
  number(digits: string): string | undefined {
    if (this.name(digits) !== digits) return MASK;
    const isEcho = this.#masksEchoes && this.#echoesIn(digits).length > 0;
    return isEcho ? this.#mask(`number ${digits.length}`) : undefined;
  }

  /** Keys that would become one are numbered. `siblings` collects the masked keys of one object. */
  key(key: string, siblings: Set<string>): string {
    const masked = this.#replaced(key, this.#masksEchoes);
    if (masked === key) return key;
    const plain = withPlainMasks(masked);
    const isTaken = siblings.has(plain);
    siblings.add(isTaken ? `${plain}#${siblings.size}` : plain);
    return isTaken ? masked.replace(EXISTING_MASK, `$&#${siblings.size}`) : masked;
  }

  /** Whether a field of the app's data is masked whole. */
  hides(key: string, read: () => unknown, author: Author): boolean {
    if (this.hasKeyRule(key)) {
      this.#secrets.addValues(valuesIn(read(), [], true));
      return read() !== undefined;
    }
    const isSecret = (author === 'app' ? isSecretData : isSecretArgument)(key, read);
    if (isSecret) this.credential(key, String(read()));
    return isSecret;
  }

  hasKeyRule(key: string): boolean {
    return this.#secrets.redact.includes(key);
  }

  /** The mask for a credential that stands under `name`. */
  credential(name: string, value: string): string {
    // A name that only ends in "key" may hold an ordinary word, which answers must keep.
    const isWord = /^\p{L}{1,15}$/u.test(value) && /(?<!api.?)key$/i.test(name) && name !== 'key';
    if (!isWord) this.#secrets.addCredentials(partsOf(name, value));
    return MASK;
  }

  #replaced(text: string, withEchoes: boolean): string {
    const matches = rangesOf(text, this.#secrets.redact);
    const echoes = withEchoes ? this.#echoesIn(text) : [];
    if (matches.length + echoes.length === 0) return text;
    const existing = rangesOf(text, [EXISTING_MASK]).map(([start, end]): Range => [start, end, text.slice(start, end)]);
    const values = matches.map(([start, end]) => text.slice(start, end));
    this.#secrets.addValues(values.filter((value) => !MASK.includes(value)));
    return replaceRanges(text, [...existing, ...matches, ...echoes]);
  }

  #echoesIn(text: string): Range[] {
    const continues = (at: number): boolean => at > 0 && /^(\d\d|\p{L}\p{L})$/u.test(text.slice(at - 1, at + 1));
    return [...this.#secrets.known.rangesIn(text)]
      .filter(([start, end]) => end - start >= SHORTEST_WITHIN_WORD || !(continues(start) || continues(end)))
      .map(([start, end]) => {
        const value = text.slice(start, end);
        return [start, end, this.#mask(this.#secrets.credentials.has(value) ? 'credential' : shapeOf(value))];
      });
  }
}
