import { types } from 'node:util';
import { eventsOf } from './events.ts';
import { everywhere, MASK, mask, type Redaction } from './masking.ts';
import type { Trace } from './types.ts';
import { isError, isObject, jsonIn } from './values.ts';

/** A shorter value would be found inside ordinary words. */
const SHORTEST_VALUE = 4;

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/-]/g, '\\$&');

/**
 * Redaction rules, made to hold in running text too. Prompts and messages repeat a tool's input and output, where no key
 * can be told from the text around it, so what the rules find anywhere in a run is masked wherever it stands.
 */
export class Secrets {
  readonly rules: Redaction;
  /** The longest first, since one may hold another. */
  readonly #spellings: string[];

  /** `context` is searched too, since instructions quote it. */
  constructor(trace: Trace, redact: Redaction, context?: unknown) {
    const keys = redact.filter((rule) => typeof rule === 'string');
    const patterns = [
      ...redact.filter((rule) => typeof rule !== 'string'),
      ...(keys.length > 0 ? [afterKey(keys)] : []),
    ];
    const values = redact.length > 0 ? valuesIn([contentsOf(trace), context], keys, patterns) : [];
    const spellings = values.flatMap((value) => [value, JSON.stringify(value).slice(1, -1)]);
    this.#spellings = [...new Set(spellings)].sort((a, b) => b.length - a.length);
    const anywhere = values.length > 0 ? [new RegExp(this.#spellings.map(literal).join('|'))] : [];
    this.rules = [...keys, ...anywhere, ...patterns];
  }

  /** For a message, which may have cut a value short with an ellipsis before any rule could see it whole. */
  maskMessage(text: string): string {
    const pieces = mask(text, this.rules).split('…');
    return pieces
      .map((piece, index) => {
        const rest = index === 0 ? piece : this.#masking(piece, 'start');
        return index === pieces.length - 1 ? rest : this.#masking(rest, 'end');
      })
      .join('…');
  }

  /** Masks as much of one side of the text as is part of a secret. */
  #masking(text: string, side: 'start' | 'end'): string {
    const part = (length: number): string => (side === 'start' ? text.slice(0, length) : text.slice(-length));
    let length = 0;
    while (length < text.length && this.#spellings.some((secret) => secret.includes(part(length + 1)))) length++;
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
  const { tools, agents, steps } = eventsOf(trace);
  return [
    [trace.output, trace.text, trace.error, trace.prompts.texts, trace.reported],
    tools.map(({ call }) => [call.input, call.output, call.error]),
    agents.map(({ activation }) => [activation.input, activation.answer]),
    steps.map(({ step }) => step.text),
  ];
}

function valuesIn(root: unknown, keys: string[], patterns: RegExp[]): string[] {
  const values = new Set<string>();
  const finders = patterns.map(everywhere);
  const seen = [new Set<object>(), new Set<object>()];
  const visit = (value: unknown, isSecret: boolean): void => {
    if (['string', 'number', 'bigint'].includes(typeof value)) {
      const text = String(value);
      if (isSecret) values.add(text);
      else if (/^\s*[[{]/.test(text)) visit(jsonIn(text), false);
      for (const pattern of finders) for (const [found] of text.matchAll(pattern)) values.add(unquoted(found));
    }
    const visited = seen[Number(isSecret)];
    if (!isObject(value) || ArrayBuffer.isView(value) || visited?.has(value)) return;
    visited?.add(value);
    if (isError(value)) visit(value.message, isSecret);
    const entries = types.isMap(value) || types.isSet(value) ? [...value.entries()] : Object.entries(value);
    for (const [key, item] of entries) visit(item, isSecret || keys.includes(key as string));
  };
  visit(root, false);
  return [...values].filter((value) => value.length >= SHORTEST_VALUE && !['null', 'true', 'false'].includes(value));
}

function unquoted(text: string): string {
  const json = jsonIn(text);
  return typeof json === 'string' ? json : text.replace(/^\\?["']|\\?["']$/g, '');
}
