/** A shorter value would be found inside ordinary words. */
export const SHORTEST_VALUE = 4;
/** Up to so many values, searching for each is faster than a look at each character. */
const FEW_VALUES = 32;

/** Secret values, to be found again in any text. One RegExp of them all would be too large to compile. */
export class KnownValues {
  readonly values: Set<string> = new Set();
  /** The lengths of the values that begin with each prefix. */
  readonly #lengths = new Map<string, Set<number>>();
  readonly #initials = new Set<string>();

  constructor(values: Iterable<string> = []) {
    for (const value of values) this.add(value);
  }

  add(value: string): void {
    if (value.length < SHORTEST_VALUE || /^(null|true|false|undefined)$/.test(value)) return;
    const prefix = value.slice(0, SHORTEST_VALUE);
    this.values.add(value);
    this.#initials.add(value.charAt(0));
    this.#lengths.set(prefix, (this.#lengths.get(prefix) ?? new Set<number>()).add(value.length));
  }

  /** Where values stand in a text: the longest at each place, since one may hold another. */
  *rangesIn(text: string): Generator<[start: number, end: number]> {
    if (this.values.size <= FEW_VALUES && ![...this.values].some((value) => text.includes(value))) return;
    for (let start = 0; start < text.length; start++) {
      if (!this.#initials.has(text.charAt(start))) continue;
      let longest = 0;
      for (const length of this.#lengths.get(text.slice(start, start + SHORTEST_VALUE)) ?? []) {
        const fits = length > longest && start + length <= text.length;
        if (fits && this.values.has(text.slice(start, start + length))) longest = length;
      }
      if (longest === 0) continue;
      yield [start, start + longest];
      start += longest - 1;
    }
  }
}
