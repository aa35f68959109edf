import { types } from 'node:util';
import { eventsOf } from './events.ts';
import type { Redaction } from './print.ts';
import type { Trace } from './types.ts';
import { isObject, jsonIn } from './values.ts';

/** A shorter value would be found inside ordinary words. */
const SHORTEST_VALUE = 4;

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/-]/g, '\\$&');

/**
 * The same rules, made to hold in running text too. Prompts and messages repeat a tool's input and output, where no key
 * can be told from the text around it, so the values that a key had in the run are masked wherever they stand.
 */
export function redactionFor(trace: Trace, redact: Redaction): Redaction {
  const keys = redact.filter((rule) => typeof rule === 'string');
  if (keys.length === 0) return redact;
  const values = new Set<string>();
  const seen = [new Set<object>(), new Set<object>()];
  const visit = (given: unknown, isSecret: boolean): void => {
    const value = typeof given === 'string' && !isSecret && /^\s*[[{]/.test(given) ? jsonIn(given) : given;
    if (isSecret && !isObject(value) && ['string', 'number'].includes(typeof value)) values.add(String(value));
    const visited = seen[Number(isSecret)];
    if (!isObject(value) || ArrayBuffer.isView(value) || visited?.has(value)) return;
    visited?.add(value);
    const entries = types.isMap(value) || types.isSet(value) ? [...value.entries()] : Object.entries(value);
    for (const [key, item] of entries) visit(item, isSecret || keys.includes(key as string));
  };
  const { tools, agents } = eventsOf(trace);
  visit(
    [
      trace.output,
      trace.prompts.texts,
      tools.map(({ call }) => [call.input, call.output]),
      agents.map(({ activation }) => [activation.input, activation.answer]),
    ],
    false,
  );

  const spellings = [...values]
    .filter(({ length }) => length >= SHORTEST_VALUE)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)]);
  const afterKey = new RegExp(`(?<=\\b(?:${keys.map(literal).join('|')})\\\\?"?: ?)(?:\\\\?"[^"]*"?|[\\w.+-]+)`);
  const anywhere = spellings.sort((a, b) => b.length - a.length).map(literal);
  return [...redact, afterKey, ...(anywhere.length > 0 ? [new RegExp(anywhere.join('|'))] : [])];
}
