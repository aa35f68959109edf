import { types } from 'node:util';
import { eventsOf } from './events.ts';
import { rewriteJsonIn } from './json-text.ts';
import { KnownValues, SHORTEST_VALUE } from './known-values.ts';
import { MASK, mask, type Redaction, rangesOf } from './masking.ts';
import type { Trace } from './types.ts';
import { isError, isObject, jsonIn } from './values.ts';

/** Registered, because the ESM and CommonJS builds must read each other's runs. A saved run leaves it out. */
const CASSETTE_SECRETS = Symbol.for('agent-matchers.cassette-secrets');

/** What a run's cassette masks: credentials, and the values that its `redact` rules found. */
export interface CassetteSecrets {
  credentials: string[];
  values: string[];
}

export function noteCassetteSecrets(trace: Trace, secrets: CassetteSecrets): void {
  Object.defineProperty(trace, CASSETTE_SECRETS, { value: secrets });
}

export function cassetteSecretsOf(trace: Trace | undefined): CassetteSecrets {
  return (trace && Reflect.get(trace, CASSETTE_SECRETS)) ?? { credentials: [], values: [] };
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/-]/g, '\\$&');

/**
 * Redaction rules, made to hold in running text too. Prompts and messages repeat a tool's input and output, where no key
 * can be told from the text around it, so what the rules find anywhere in a run is masked wherever it stands.
 */
export class Secrets {
  readonly rules: Redaction;
  readonly #spellings = new KnownValues();

  /** `context` is searched too, since instructions quote it. */
  constructor(
    trace: Trace,
    redact: Redaction,
    context?: unknown,
    credentials: string[] = cassetteSecretsOf(trace).credentials,
  ) {
    const keys = redact.filter((rule) => typeof rule === 'string');
    const patterns = redact.filter((rule) => typeof rule !== 'string');
    if (keys.length > 0) patterns.push(afterKey(keys));
    const values = redact.length > 0 ? valuesIn([contentsOf(trace), context], [...keys, ...patterns]) : [];
    for (const value of [...values, ...credentials])
      for (const spelling of [value, JSON.stringify(value).slice(1, -1)]) this.#spellings.add(spelling);
    this.rules = [...keys, ...(this.#spellings.values.size > 0 ? [this.#spellings] : []), ...patterns];
  }

  /** For a message, which may have cut a value short with an ellipsis, or split it into the lines of a diff. */
  maskMessage(text: string): string {
    const lines = new KnownValues();
    for (const secret of this.#spellings.values) for (const line of secret.split('\n')) lines.add(line.trim());
    return mask(mask(text, this.rules), lines.values.size > 0 ? [lines] : [])
      .split('…')
      .map((piece, index) => (index === 0 ? piece : this.#maskEdge(piece, 'start')))
      .map((piece, index, { length }) => (index === length - 1 ? piece : this.#maskEdge(piece, 'end')))
      .join('…');
  }

  /** Masks as much of one side of the text as is part of a secret. */
  #maskEdge(text: string, side: 'start' | 'end'): string {
    const part = (length: number): string => (side === 'start' ? text.slice(0, length) : text.slice(-length));
    const secrets = [...this.#spellings.values];
    let [length, most] = [0, text.length];
    while (length < most) {
      const middle = Math.ceil((length + most) / 2);
      if (secrets.some((secret) => secret.includes(part(middle)))) length = middle;
      else most = middle - 1;
    }
    if (length < SHORTEST_VALUE) return text;
    return side === 'start' ? MASK + text.slice(length) : text.slice(0, -length) + MASK;
  }
}

/** A key's value in JSON, in JSON within JSON, or as JavaScript prints it. */
function afterKey(keys: string[]): RegExp {
  const value = String.raw`\\"(?:\\\\\\"|[^"])*"?|"(?:\\.|[^"])*"?|'(?:\\.|[^'])*'?|[\w.+-]+`;
  return new RegExp(String.raw`(?<=\b(?:${keys.map(literal).join('|')})\\?["']?: ?)(?:${value})`);
}

function contentsOf(trace: Trace): unknown[] {
  const { tools, agents, steps, transfers } = eventsOf(trace);
  return [
    [
      trace.prompt,
      trace.output,
      trace.text,
      trace.error,
      trace.prompts.texts,
      trace.reported,
      trace.pauses?.map(({ payload }) => payload),
      trace.turns?.map(({ output }) => output),
    ],
    tools.map(({ call }) => [call.input, call.asked, call.output, call.error, call.payload]),
    transfers.map(({ transfer }) => transfer.input),
    agents.map(({ activation }) => [activation.input, activation.answer]),
    steps.map(({ step }) => [step.text, step.output]),
  ];
}

/** The texts and numbers that `redact` would mask in a value. With `isSecret`, all of them. */
export function valuesIn(root: unknown, redact: Redaction, isSecret = false): string[] {
  const values = new Set<string>();
  const seen = [new Set<unknown>(), new Set<unknown>()];
  const queue: [unknown, boolean][] = [[root, isSecret]];
  for (const [value, isHidden] of queue) {
    const visited = seen[Number(isHidden)];
    if (visited?.has(value) || ArrayBuffer.isView(value)) continue;
    visited?.add(value);
    if (['string', 'number', 'bigint'].includes(typeof value)) {
      const text = String(value);
      if (isHidden) values.add(text);
      for (const [start, end] of rangesOf(text, redact)) values.add(unquoted(text.slice(start, end)));
      rewriteJsonIn(text, {
        text: (inner) => {
          queue.push([inner, false]);
          return inner;
        },
        field: (key, read) => void (redact.includes(key) && queue.push([read(), true])),
      });
    }
    if (!isObject(value)) continue;
    if (isError(value)) queue.push([value.message, isHidden]);
    const entries = types.isMap(value) || types.isSet(value) ? [...value.entries()] : Object.entries(value);
    for (const [key, item] of entries) {
      if (!Array.isArray(value)) queue.push([key, false]);
      queue.push([item, isHidden || redact.includes(key as string)]);
    }
  }
  return [...values].filter((value) => !MASK.includes(value));
}

function unquoted(text: string): string {
  const json = jsonIn(text);
  return typeof json === 'string' ? json : text.replace(/^\\?["']|\\?["']$/g, '');
}
