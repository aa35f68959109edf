import { isDeepStrictEqual } from 'node:util';

/**
 * The messages of a conversation after one turn. Each turn keeps its own, since a test may go on from any of them, so a
 * list holds only what it adds to the one before it.
 */
export class MessageList<Item> {
  readonly #earlier: MessageList<Item> | undefined;
  /** How many of the earlier list's messages this one begins with. */
  readonly #shared: number;
  readonly #added: Item[];

  constructor(items: readonly Item[], earlier: MessageList<Item> | undefined) {
    const known = earlier?.items ?? [];
    const most = Math.min(known.length, items.length);
    let shared = 0;
    while (shared < most && (known[shared] === items[shared] || isDeepStrictEqual(known[shared], items[shared])))
      shared++;
    this.#earlier = shared > 0 ? earlier : undefined;
    this.#shared = shared;
    this.#added = items.slice(shared);
  }

  /** A new array each time. */
  get items(): Item[] {
    let missing = this.#shared + this.#added.length;
    const items = new Array<Item>(missing);
    // From the end, since a later list may replace the last messages of an earlier one.
    for (let list: MessageList<Item> | undefined = this; list; list = list.#earlier)
      for (; missing > list.#shared; missing--) items[missing - 1] = list.#added[missing - 1 - list.#shared] as Item;
    return items;
  }
}
