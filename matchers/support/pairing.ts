/** Something to be paired with one of its candidates, which are indexes in ascending order. */
export interface Pairable {
  candidates: readonly number[];
}

export type Fits<Item> = (item: Item, candidate: number) => boolean;

/** How a search came to a candidate: through this item, which would give up `previous` for it. */
interface Link {
  item: number;
  previous: number | undefined;
}

/**
 * Gives as many items as possible a candidate of their own (a maximum bipartite matching, by augmenting paths).
 * A greedy pass would let a loose item take the only candidate that a strict one fits. An item that stands in the list
 * many times is searched for once, not once for each time.
 */
export function pairUp<Item extends Pairable>(items: Item[], fits: Fits<Item>): { taken: number[]; unpaired: Item[] } {
  /** The index of each paired candidate, with the index of its item. */
  const owners = new Map<number, number>();
  /** How many of its candidates each item has found taken or unfit. Neither changes later. */
  const skipped = new Map<Item, number>();
  /** The items that a failed search reached. All that fits them is taken by others of them, for good. */
  const deadEnds = new Set<Item>();

  const freeFor = (item: Item): number | undefined => {
    const { candidates } = item;
    const isFree = (candidate: number): boolean => !owners.has(candidate) && fits(item, candidate);
    let index = skipped.get(item) ?? 0;
    while (index < candidates.length && !isFree(candidates[index] as number)) index++;
    skipped.set(item, index);
    return candidates[index];
  };

  const augment = (start: number): boolean => {
    const queue: Link[] = [{ item: start, previous: undefined }];
    const reached = new Map<number, Link>();
    const searched = new Set<Item>();
    for (const link of queue) {
      const item = items[link.item] as Item;
      if (searched.has(item) || deadEnds.has(item)) continue;
      searched.add(item);
      // Free candidates first: most items then need no search at all.
      const free = freeFor(item);
      if (free !== undefined) {
        owners.set(free, link.item);
        for (let freed = link.previous; freed !== undefined; freed = reached.get(freed)?.previous) {
          owners.set(freed, (reached.get(freed) as Link).item);
        }
        return true;
      }
      for (const candidate of item.candidates) {
        const owner = owners.get(candidate);
        if (owner === undefined || reached.has(candidate) || !fits(item, candidate)) continue;
        reached.set(candidate, link);
        queue.push({ item: owner, previous: candidate });
      }
    }
    for (const item of searched) deadEnds.add(item);
    return false;
  };

  const unpaired = items.filter((_item, index) => !augment(index));
  return { taken: [...owners.keys()], unpaired };
}

/** The candidates that the items took, if each got one. */
export function pairAll<Item extends Pairable>(items: Item[], fits: Fits<Item>): number[] | undefined {
  const { taken, unpaired } = pairUp(items, fits);
  return unpaired.length === 0 ? taken : undefined;
}
