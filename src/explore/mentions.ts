import type { Message } from '../trace/types.ts';
import { isPlainObject, jsonIn } from '../trace/values.ts';

// Finds the values in a text that a model might put into a call.

export type Source = Message['role'] | 'context';

/** A value, with the words that stood before it or named it. */
export interface Mention {
  value: string | number;
  kind: 'id' | 'number' | 'name' | 'word' | 'text';
  labels: string[];
  source: Source;
}

const TOKEN = /(?<=^|\s)["'“]([^"'”\n]{1,80})["'”]|[\p{L}\p{N}](?:[\p{L}\p{N}_@.:/+-]*[\p{L}\p{N}])?/gu;
const FILLER = /^(is|was|are|the|a|an|my|no|nr|number|of|to|for|at|and|in|it|you|i)$/i;
const MOST_CHARACTERS = 4000;
const MOST_MENTIONS = 80;

/** The words of a name such as `orderId` or `order_ids`, in lower case and singular. */
export function wordsIn(name: string): string[] {
  return (
    name
      .replace(/([a-z])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/\p{L}+/gu) ?? []
  ).map((word) => word.replace(/(?<=..)s$/, ''));
}

export function mentionsInMessage({ role, content }: Message): Mention[] {
  const text = content.slice(0, MOST_CHARACTERS).trim();
  const whole = jsonIn(content);
  // One message may hold the results of several calls, a line each.
  const parts = whole === undefined ? text.split('\n').map((line) => jsonIn(line) ?? line) : [whole];
  const found = parts.flatMap((part) => (typeof part === 'string' ? tokensIn(part, role) : mentionsInData(part, role)));
  found.sort((a, b) => Number(a.kind === 'word') - Number(b.kind === 'word'));
  if (role !== 'assistant' && text !== '') found.unshift({ value: text, kind: 'text', labels: [], source: role });
  return found.slice(0, MOST_MENTIONS);
}

/** The texts and numbers of a value, each labelled by the last two keys that lead to it. */
export function mentionsInData(root: unknown, source: Source): Mention[] {
  const mentions: Mention[] = [];
  const queue: [unknown, string[]][] = [[root, []]];
  for (const [value, keys] of queue) {
    if (queue.length < 10 * MOST_MENTIONS && (isPlainObject(value) || Array.isArray(value)))
      for (const [key, item] of Object.entries(value))
        queue.push([item, Array.isArray(value) ? keys : [...keys.slice(-1), key]]);
    if (typeof value !== 'number' && (typeof value !== 'string' || value === '')) continue;
    const labels = keys.flatMap(wordsIn);
    const isSentence = typeof value === 'string' && value.split(' ').length > 3;
    mentions.push({
      value,
      kind: typeof value === 'number' ? 'number' : isSentence ? 'text' : kindOf(value, 'name'),
      labels,
      source,
    });
    if (isSentence) mentions.push(...tokensIn(value.slice(0, MOST_CHARACTERS), source));
  }
  return mentions.slice(0, MOST_MENTIONS);
}

function tokensIn(text: string, source: Source): Mention[] {
  const mentions: Mention[] = [];
  let labels: string[] = [];
  for (const { 0: token, 1: quoted, index } of text.matchAll(TOKEN)) {
    if (FILLER.test(token)) continue;
    const kind = quoted ? 'id' : kindOf(token, /^\p{Lu}/u.test(token) && index > 0 ? 'name' : 'word');
    const isMoney = /[$€£]/.test(text.charAt(index - 1));
    // Instructions and a model's own sentences are full of words that are no values.
    if (kind !== 'word' || source !== 'assistant')
      mentions.push({ value: quoted ?? token, kind, labels: isMoney ? ['amount', 'price', 'total'] : labels, source });
    if (kind === 'word' || kind === 'name') labels = wordsIn(token);
  }
  return mentions;
}

function kindOf(token: string, otherwise: Mention['kind']): Mention['kind'] {
  if (/^-?\d+(\.\d+)?$/.test(token)) return 'number';
  return /[\d_@/]|^[A-Z-]{3,}$/.test(token) ? 'id' : otherwise;
}
