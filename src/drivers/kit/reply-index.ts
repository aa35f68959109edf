import { argumentsIn, type HistoryEntry, type WireCall } from '../../http/formats/format.ts';
import { asText } from '../../trace/print.ts';
import { append } from '../../trace/values.ts';

/** A model's reply in a hand-written loop, with what its request held. */
export interface KnownReply {
  conversation: object;
  text: string;
  calls: WireCall[];
  /** The ids by which the provider keeps it. */
  ids: string[];
  instructions: string;
  /** The latest user text. */
  input: string;
  /** The summary of the last entry in the request's history. */
  before: string;
  /** Whether nothing has continued this reply, or only a request that failed. */
  isLatest(): boolean;
}

/** A shorter text, such as "OK", may as well be an example in the prompt, so the entry before it must fit too. */
const DISTINCTIVE_LENGTH = 24;

/** Finds the earlier reply that a request carries. A search takes time linear in the request. */
export class ReplyIndex<Reply extends KnownReply> {
  readonly #byKey = new Map<string, Reply[]>();
  /** The latest reply of each conversation, by the user text that it answers. */
  readonly #latest = new Map<string, Map<object, Reply>>();

  add(reply: Reply): void {
    const { ids, calls, input, conversation } = reply;
    for (const key of [...idKeys([...ids, ...calls.map(({ id }) => id)]), ...contentKeys(reply)])
      append(this.#byKey, key, reply);
    if (calls.length > 0) this.#latest.set(input, (this.#latest.get(input) ?? new Map()).set(conversation, reply));
  }

  /** The last reply of this run in a history. */
  find(history: HistoryEntry[], instructions: string): Reply | undefined {
    const texts = new Set(history.map(({ text }) => text));
    for (let index = history.length - 1; index >= 0; index--) {
      const entry = history[index] as HistoryEntry;
      const reply = this.#carriedAt(history, index, texts, instructions) ?? this.#quotedIn(entry, texts);
      if (reply) return reply;
    }
    return undefined;
  }

  #carriedAt(history: HistoryEntry[], index: number, texts: Set<string>, instructions: string): Reply | undefined {
    const entry = history[index] as HistoryEntry;
    const byId = idKeys([entry, ...entry.calls, ...entry.results].map(({ id }) => id)).flatMap(
      (key) => this.#byKey.get(key) ?? [],
    );
    const keys = byId.length === 0 && entry.isFromModel ? contentKeys(entry).filter((key) => this.#byKey.has(key)) : [];
    if (byId.length + keys.length === 0) return undefined;
    const turn = history.slice(0, index + 1).findLastIndex(({ isFromModel }) => isFromModel);
    const previous = history.slice(0, Math.max(turn, 0)).findLast(({ isFromModel }) => !isFromModel);
    const before = summaryOf(previous);
    const byContent = keys.flatMap((key) => {
      const replies = this.#byKey.get(key) ?? [];
      return key.length > DISTINCTIVE_LENGTH || !previous
        ? replies
        : replies.filter((reply) => reply.before === before);
    });
    // Models repeat texts, and some repeat ids. What stands around the reply tells which one this is.
    const scoreOf = (reply: Reply): number =>
      (previous ? 4 * Number(reply.before === before) + 4 * Number(texts.has(reply.input)) : 0) +
      2 * Number(reply.isLatest()) +
      Number(reply.instructions === instructions);
    const [first, ...others] = [...byId, ...byContent];
    return first && others.reduce((best, reply) => (scoreOf(reply) > scoreOf(best) ? reply : best), first);
  }

  /** Some frameworks retell one agent's calls to the next as text, beside the user's own message. */
  #quotedIn({ isFromModel, text }: HistoryEntry, texts: Set<string>): Reply | undefined {
    if (isFromModel || !text.includes('{')) return undefined;
    const isQuoted = ({ name, json }: WireCall): boolean => text.includes(name) && text.includes(compact(json));
    const inputs =
      texts.size < this.#latest.size ? [...texts] : [...this.#latest.keys()].filter((input) => texts.has(input));
    return inputs
      .flatMap((input) => (input === text ? [] : [...(this.#latest.get(input)?.values() ?? [])]))
      .findLast((reply) => reply.isLatest() && reply.calls.some(isQuoted));
  }
}

/** What tells one entry of a history from another. */
export function summaryOf(entry: HistoryEntry | undefined): string | undefined {
  return entry?.results.length ? asText(entry.results.map(({ output }) => output)) : entry?.text;
}

function idKeys(ids: (string | undefined)[]): string[] {
  return ids.filter(Boolean).map((id) => `#${id}`);
}

function contentKeys({ text, calls }: Pick<HistoryEntry, 'text' | 'calls'>): string[] {
  const keys = calls.map(({ name, json }) => `(${name} ${compact(json)}`);
  return text.trim() === '' ? keys : [...keys, `"${text.trim()}`];
}

function compact(json: string): string {
  return asText(argumentsIn(json || '{}'));
}
