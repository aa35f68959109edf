import { types } from 'node:util';
import type { ModelRequest, WireEvent } from '../session/replayer.ts';
import { decode, encode } from '../trace/codec.ts';
import { MASK, mask, type Redaction } from '../trace/masking.ts';
import { append, dataKeys, type Fields, isError, isObject, jsonIn, setField } from '../trace/values.ts';
import { rewrite } from './json.ts';

const SECRET_HEADER = /auth|key$|token|secret|cookie|^(openai|anthropic|x-goog-user)-(organi[sz]ation|project)/;
/** Fields of a body that hold a credential, as those of an MCP server do. */
const SECRET_FIELD = /^(authorization(_token)?|(x-)?api[_-]?key|(access|refresh|id)_token|client_secret|cookie)$/i;
/** The query parameters that say what is asked. Any other may be a key. */
export const PLAIN_PARAMETERS = ['alt', 'api-version', 'beta'];
/** Counters and limits, which only sound secret. */
const HARMLESS_HEADER = /ratelimit|idempotency/;
/** Anything shorter is a placeholder, and masking it would garble ordinary words. */
const SHORTEST_SECRET = 8;
/** The fields in which a stream delivers text piece by piece, and those that say which text a piece belongs to. */
const PIECES = ['content', 'text', 'delta', 'arguments', 'partial_json', 'thinking', 'reasoning', 'reasoning_content'];
const PIECE_OWNERS = ['type', 'index', 'output_index', 'content_index'];

/** Keeps credentials, and what the user lists, out of a cassette. */
export class Masker {
  readonly #redact: Redaction;
  readonly #hasKeys: boolean;
  #secrets: string[] = [];

  constructor(redact: Redaction = []) {
    this.#redact = redact;
    this.#hasKeys = redact.some((rule) => typeof rule === 'string');
  }

  learnFrom({ url, headers, body }: Pick<ModelRequest, 'url' | 'headers'> & { body?: Fields }): void {
    // Servers' credentials stand among the tools, or beside them.
    rewrite(
      [body?.tools, body?.mcp_servers],
      (text) => text,
      (key, holder) => {
        if (isSecretField(key, holder)) this.#learn([withoutScheme(holder[key] as string)]);
      },
    );
    this.#learn([
      url.password,
      ...[...url.searchParams].flatMap(([name, value]) => (PLAIN_PARAMETERS.includes(name) ? [] : value)),
    ]);
    for (const [name, value] of new Headers(headers)) {
      if (!SECRET_HEADER.test(name) || HARMLESS_HEADER.test(name)) continue;
      const cookies = value.split(';').slice(0, name === 'set-cookie' ? 1 : undefined);
      this.#learn(
        name.includes('cookie')
          ? cookies.map((cookie) => cookie.slice(cookie.indexOf('=') + 1))
          : [withoutScheme(value)],
      );
    }
  }

  json<Value>(value: Value): Value {
    return rewrite(
      value,
      (text) => this.text(text),
      (key, holder) => (this.#hides(key, holder) ? MASK : undefined),
    ) as Value;
  }

  /** A tool's result, masked and then encoded. The other way round, a mask could land on the encoding's own fields. */
  encoded(result: unknown): unknown {
    const seen = new Set<object>();
    const visit = (value: unknown): unknown => {
      if (typeof value === 'string') return this.text(value);
      if (typeof value === 'bigint' || types.isDate(value) || types.isRegExp(value)) {
        const text = types.isDate(value) ? (value.toJSON() ?? '') : String(value);
        const masked = this.text(text);
        return masked === text ? value : masked;
      }
      if (!isObject(value) || types.isUint8Array(value) || seen.has(value)) return value;
      seen.add(value);
      if (types.isSet(value)) {
        const items = [...value].map(visit);
        value.clear();
        for (const item of items) value.add(item);
      } else if (types.isMap(value)) {
        const items = [...value].map(([key, item]) => [visit(key), field(key, item)]);
        value.clear();
        for (const [key, item] of items) value.set(key, item);
      } else {
        for (const key of [...(isError(value) ? ['message'] : []), ...dataKeys(value)])
          setField(value, key, Array.isArray(value) ? visit(value[key]) : field(key, value[key]));
      }
      return value;
    };
    const field = (key: unknown, item: unknown): unknown =>
      typeof key === 'string' && this.#hides(key, { [key]: item }) ? MASK : visit(item);
    return encode(visit(decode(encode(result))));
  }

  text(text: string): string {
    const masked = mask(
      this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text),
      this.#redact,
    );
    // Tool arguments and results travel as JSON inside a string.
    const inner = this.#hasKeys && /^\s*[[{]/.test(masked) ? jsonIn(masked) : undefined;
    if (inner === undefined) return masked;
    const rewritten = JSON.stringify(this.json(inner));
    return rewritten === JSON.stringify(inner) ? masked : rewritten;
  }

  /** A value may be spread over several events. A text that needs masking then moves whole into its first piece. */
  events(events: WireEvent[]): WireEvent[] {
    const copies = structuredClone(events);
    const texts = new Map<string, { holder: Fields; key: string }[]>();
    const collect = (holder: unknown, path: string): void => {
      if (!isObject(holder)) return;
      const here = `${path} ${PIECE_OWNERS.map((key) => holder[key]).join()}`;
      for (const [key, value] of Object.entries(holder)) {
        if (typeof value === 'string' && PIECES.includes(key)) append(texts, `${here} ${key}`, { holder, key });
        else collect(value, `${here} ${key}`);
      }
    };
    for (const { data } of copies) collect(data, '');
    for (const pieces of texts.values()) {
      const whole = pieces.map(({ holder, key }) => holder[key]).join('');
      const masked = this.text(whole);
      if (masked !== whole)
        for (const [index, { holder, key }] of pieces.entries()) holder[key] = index === 0 ? masked : '';
    }
    return copies.map(({ event, ...rest }) => ({
      ...(event !== undefined && { event }),
      ...('data' in rest ? { data: this.json(rest.data) } : { text: this.text(rest.text ?? '') }),
    }));
  }

  #hides(key: string, holder: Fields): boolean {
    return this.#redact.includes(key) || isSecretField(key, holder);
  }

  #learn(values: string[]): void {
    const added = values.filter((value) => value.length >= SHORTEST_SECRET && !this.#secrets.includes(value));
    // The longest first, since one may hold another.
    if (added.length > 0) this.#secrets = [...this.#secrets, ...added].sort((a, b) => b.length - a.length);
  }
}

function isSecretField(key: string, holder: Fields): boolean {
  return typeof holder[key] === 'string' && SECRET_FIELD.test(key);
}

function withoutScheme(credential: string): string {
  return credential.replace(/^\w+ /, '');
}
