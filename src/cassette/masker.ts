import { isUtf8 } from 'node:buffer';
import { credentialRanges, isSecretData, isWorthFinding, nameOfField, partsOf, SCHEME } from '../trace/credentials.ts';
import { rewriteJsonIn } from '../trace/json-text.ts';
import { MASK, type Range, rangesOf, replaceRanges } from '../trace/masking.ts';
import { valuesIn } from '../trace/redaction.ts';
import type { Fields } from '../trace/values.ts';
import { type MaskTags, withPlainMasks } from './masks.ts';
import type { RunSecrets } from './run-secrets.ts';

/** Whether the app supplied a value, or a model wrote it. */
export type Author = 'app' | 'model';

const EXISTING_MASK = /\[redacted\][\uE000-\uF8FF]?(#\d+)?/;
/** A shorter value is masked only where it is a word or a number of its own. */
const SHORTEST_WITHIN_WORD = 8;

interface MaskerOptions {
  /** With `false`, a value is masked only where a rule or its name says so, and not where text repeats it. */
  echoes?: boolean;
  /** An earlier release's rule for a field that holds a credential, which then replaces today's whole rule. */
  earlierRule?(key: string, value: unknown, isByModel: boolean): boolean;
  tags?: MaskTags;
  /** For a response: the mask for a value that it repeats from its request, or that has a substitute. */
  repeat?(value: string, isNumber?: boolean): string | undefined;
}

/** Masks single values, and adds what it masks to `secrets`. Masking what is masked changes nothing. */
export class Masker {
  readonly #secrets: RunSecrets;
  readonly #options: MaskerOptions;
  readonly #masksEchoes: boolean;

  constructor(secrets: RunSecrets, options: MaskerOptions = {}) {
    this.#secrets = secrets;
    this.#options = options;
    this.#masksEchoes = options.echoes ?? true;
  }

  /** The JSON within a text is masked first, value by value, so that it stays JSON. */
  text(text: string, author: Author = 'app'): string {
    const inner = rewriteJsonIn(text, {
      text: (given, kind, siblings) => {
        if (kind === 'number') return this.number(given) ?? given;
        return kind === 'key' ? this.key(given, siblings) : this.text(given, author);
      },
      field: (key, read, isLiteral) => this.field(key, read, author, isLiteral),
    });
    return this.#replaced(inner, this.#masksEchoes, this.#options.earlierRule ? [] : this.#credentialsIn(inner));
  }

  /** Masks bytes that hold text. */
  bytes(bytes: Uint8Array): Uint8Array {
    const text = isUtf8(bytes) ? Buffer.from(bytes).toString() : '';
    const masked = this.text(text);
    return masked === text ? new Uint8Array(bytes) : new TextEncoder().encode(withPlainMasks(masked));
  }

  base64(encoded: string): string {
    const bytes = Buffer.from(encoded, 'base64');
    const masked = Buffer.from(this.bytes(bytes));
    return masked.equals(bytes) ? encoded : masked.toString('base64');
  }

  /** Applies only the RegExps, for the name of a tool or the id of a call. */
  name(text: string): string {
    return this.#replaced(text, false);
  }

  /** The mask for a number of which any part is secret. */
  number(digits: string): string | undefined {
    if (this.name(digits) !== digits) return MASK;
    if (!this.#masksEchoes || this.#echoesIn(digits).length === 0) return undefined;
    return this.#options.repeat?.(digits, true) ?? this.#options.tags?.mask(`number ${digits.length}`) ?? MASK;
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

  /** The mask for a field of the app's data, if that is masked whole. */
  field(key: string, read: () => unknown, author: Author, isLiteral = true): string | undefined {
    if (this.hasKeyRule(key)) {
      this.#secrets.addValues(valuesIn(read(), [], true));
      return read() === undefined ? undefined : MASK;
    }
    if (this.#options.earlierRule) return this.#options.earlierRule(key, read(), author === 'model') ? MASK : undefined;
    if (!isLiteral || !isSecretData(key, read)) return undefined;
    const value = String(read());
    // A replay acts on what a model wrote, and a short word there is a placeholder.
    if (author === 'model' && !isWorthFinding(value)) return undefined;
    this.credential(key, value);
    const scheme = SCHEME.test(value) ? value.slice(0, value.indexOf(' ') + 1) : '';
    const repeated = this.#options.repeat?.(value.slice(scheme.length));
    // Digits are left to be masked as an echo, where it shows whether they are a number or a string.
    if (repeated && /^\d+$/.test(value) && isWorthFinding(value)) return undefined;
    return repeated ? scheme + repeated : MASK;
  }

  /** The name under which to pass a field to `field`. Earlier releases went by its key alone. */
  nameOf(key: string, holder: Fields, parent: unknown): string {
    return this.#options.earlierRule || this.hasKeyRule(key) ? key : nameOfField(key, holder, parent);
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

  #credentialsIn(text: string): Range[] {
    return credentialRanges(text).map(([start, end]) => {
      const value = text.slice(start, end);
      this.#secrets.addCredentials([value]);
      return [start, end, this.#options.repeat?.(value)];
    });
  }

  #replaced(text: string, withEchoes: boolean, credentials: Range[] = []): string {
    const matches = rangesOf(text, this.#secrets.redact);
    const echoes = withEchoes ? this.#echoesIn(text) : [];
    if (matches.length + credentials.length + echoes.length === 0) return text;
    const existing = rangesOf(text, [EXISTING_MASK]).map(([start, end]): Range => [start, end, text.slice(start, end)]);
    const values = matches.map(([start, end]) => text.slice(start, end));
    this.#secrets.addValues(values.filter((value) => !MASK.includes(value)));
    return replaceRanges(text, [...existing, ...matches, ...credentials, ...echoes]);
  }

  #echoesIn(text: string): Range[] {
    const continues = (at: number): boolean => at > 0 && /^(\d\d|\p{L}\p{L})$/u.test(text.slice(at - 1, at + 1));
    return [...this.#secrets.known.rangesIn(text)]
      .filter(([start, end]) => end - start >= SHORTEST_WITHIN_WORD || !(continues(start) || continues(end)))
      .map(([start, end]) => {
        const value = text.slice(start, end);
        return [start, end, this.#options.repeat?.(value) ?? this.#options.tags?.mask(this.#secrets.kindOf(value))];
      });
  }
}
