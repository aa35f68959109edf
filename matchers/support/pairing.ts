export interface Pairing<Item> {
  /** The index of each paired candidate, with the index of its item. */
  owners: Map<number, number>;
  unpaired: Item[];
}

/**
 * Gives as many items as possible a candidate of their own (a maximum bipartite matching, by augmenting paths).
 * A greedy pass would let a loose item take the only candidate that a strict one fits.
 */
export function pairUp<Item>(
  items: readonly Item[],
  candidatesOf: (item: Item) => Iterable<number>,
  fits: (item: Item, candidate: number) => boolean,
): Pairing<Item> {
  const owners = new Map<number, number>();
  /** Candidates that a failed search reached. They stay dead ends until the pairing changes. */
  let reached = new Map<number, Link>();

  /** How a search came to a candidate: through this item, which would give up `previous` for it. */
  interface Link {
    item: number;
    previous: number | undefined;
  }

  const augment = (start: number): boolean => {
    const queue: Link[] = [{ item: start, previous: undefined }];
    for (const link of queue) {
      const item = items[link.item] as Item;
      // Free candidates first: most items then need no search at all.
      for (const candidate of candidatesOf(item)) {
        if (owners.has(candidate) || !fits(item, candidate)) continue;
        owners.set(candidate, link.item);
        for (let freed = link.previous; freed !== undefined; freed = reached.get(freed)?.previous) {
          owners.set(freed, (reached.get(freed) as Link).item);
        }
        if (reached.size > 0) reached = new Map();
        return true;
      }
      for (const candidate of candidatesOf(item)) {
        const owner = owners.get(candidate);
        if (owner === undefined || reached.has(candidate) || !fits(item, candidate)) continue;
        reached.set(candidate, link);
        queue.push({ item: owner, previous: candidate });
      }
    }
    return false;
  };

  return { owners, unpaired: items.filter((_item, index) => !augment(index)) };
}
