import { argumentsIn, type HistoryEntry, type WireCall } from '../../http/formats/format.ts';
import { asText } from '../../trace/print.ts';
import { append } from '../../trace/values.ts';

/** A model's reply in a hand-written loop, with what its request held. */
export interface KnownReply<Conversation> {
  conversation: Conversation;
  text: string;
  calls: WireCall[];
  /** The ids by which the provider keeps it. */
  ids: string[];
  instructions: string;
  /** The latest user text, and the last entry of the history. */
  input: string;
  before: string;
}

/** A reply that a request carries, and its position in that request's history. */
export interface Link<Conversation> {
  reply: KnownReply<Conversation>;
  index: number;
}

/** A shorter text, such as "OK", may as well be an example in the prompt, so the entry before it must fit too. */
const TELLING_LENGTH = 24;

/** Finds the earlier reply that a request carries. A search takes time linear in the request. */
export class ReplyIndex<Conversation> {
  readonly #byKey = new Map<string, KnownReply<Conversation>[]>();
  /** The latest reply of each conversation, by the user text that it answers. */
  readonly #latest = new Map<string, Map<Conversation, KnownReply<Conversation>>>();
  readonly #isLatest: (reply: KnownReply<Conversation>) => boolean;

  constructor(isLatest: (reply: KnownReply<Conversation>) => boolean) {
    this.#isLatest = isLatest;
  }

  add(reply: KnownReply<Conversation>): void {
    const { ids, calls, input, conversation } = reply;
    for (const key of [...idKeys([...ids, ...calls.map(({ id }) => id)]), ...contentKeys(reply)])
      append(this.#byKey, key, reply);
    if (calls.length > 0) this.#latest.set(input, (this.#latest.get(input) ?? new Map()).set(conversation, reply));
  }

  /** The last reply of this run in a history. */
  find(history: HistoryEntry[], instructions: string): Link<Conversation> | undefined {
    const texts = new Set(history.map(({ text }) => text));
    for (let index = history.length - 1; index >= 0; index--) {
      const reply =
        this.#carriedAt(history, index, texts, instructions) ?? this.#quotedIn(history[index] as HistoryEntry, texts);
      if (reply) return { reply, index };
    }
    return undefined;
  }

  #carriedAt(
    history: HistoryEntry[],
    index: number,
    texts: Set<string>,
    instructions: string,
  ): KnownReply<Conversation> | undefined {
    const entry = history[index] as HistoryEntry;
    const byId = idKeys(idsIn(entry)).flatMap((key) => this.#byKey.get(key) ?? []);
    const keys = byId.length === 0 && entry.isModels ? contentKeys(entry).filter((key) => this.#byKey.has(key)) : [];
    if (byId.length + keys.length === 0) return undefined;
    const turn = history.slice(0, index + 1).findLastIndex(({ isModels }) => isModels);
    const previous = history.slice(0, Math.max(turn, 0)).findLast(({ isModels }) => !isModels);
    const before = previous && summaryOf(previous);
    const byContent = keys.flatMap((key) =>
      (this.#byKey.get(key) ?? []).filter(
        (reply) => key.length > TELLING_LENGTH || !previous || reply.before === before,
      ),
    );
    // Models repeat texts, and some repeat ids. What stands around the reply tells which one this is.
    const scoreOf = (reply: KnownReply<Conversation>): number =>
      (previous ? 4 * Number(reply.before === before) + 4 * Number(texts.has(reply.input)) : 0) +
      2 * Number(this.#isLatest(reply)) +
      Number(reply.instructions === instructions);
    return [...byId, ...byContent].reduce<KnownReply<Conversation> | undefined>(
      (best, reply) => (best && scoreOf(best) >= scoreOf(reply) ? best : reply),
      undefined,
    );
  }

  /** Some frameworks retell one agent's calls to the next as text, beside the user's own message. */
  #quotedIn({ isModels, text }: HistoryEntry, texts: Set<string>): KnownReply<Conversation> | undefined {
    if (isModels || !text.includes('{')) return undefined;
    const isQuoted = ({ name, json }: WireCall): boolean => text.includes(name) && text.includes(compact(json));
    const inputs =
      texts.size < this.#latest.size ? [...texts] : [...this.#latest.keys()].filter((input) => texts.has(input));
    return inputs
      .flatMap((input) => (input === text ? [] : [...(this.#latest.get(input)?.values() ?? [])]))
      .findLast((reply) => this.#isLatest(reply) && reply.calls.some(isQuoted));
  }
}

function idsIn({ id, calls, results }: HistoryEntry): string[] {
  return [id ?? '', ...[...calls, ...results].map((item) => item.id)].filter(Boolean);
}

/** What tells one entry of a history from another. */
export function summaryOf({ text, results }: HistoryEntry): string {
  return results.length > 0 ? asText(results.map(({ output }) => output)) : text;
}

function idKeys(ids: string[]): string[] {
  return ids.filter(Boolean).map((id) => `#${id}`);
}

function contentKeys({ text, calls }: Pick<HistoryEntry, 'text' | 'calls'>): string[] {
  const keys = calls.map(({ name, json }) => `(${name} ${compact(json)}`);
  return text.trim() === '' ? keys : [...keys, `"${text.trim()}`];
}

function compact(json: string): string {
  return asText(argumentsIn(json || '{}'));
}
