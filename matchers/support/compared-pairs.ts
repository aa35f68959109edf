/** `reported` is a pair whose differences are among those to be shown. */
type State = 'open' | 'same' | 'reported';

/** The pairs of objects that one comparison has met, so that it need not follow every path between objects in a cycle. */
export class ComparedPairs {
  readonly #states = new Map<unknown, Map<unknown, State>>();
  /** The pairs that differ, also those that a failed attempt found. */
  readonly #different = new Map<unknown, Set<unknown>>();
  /** The pairs in the order in which they were entered. */
  readonly #log: [unknown, unknown][] = [];
  #attempts = 0;
  #hasCycle = false;

  /** The verdict to go on with for a pair that was met before, or `undefined` if it must be compared. */
  enter(expected: unknown, actual: unknown): boolean | undefined {
    if (this.#attempts > 0 && this.#different.get(expected)?.has(actual)) return false;
    const states = this.#states.get(expected) ?? new Map<unknown, State>();
    const state = states.get(actual);
    this.#hasCycle ||= state === 'open';
    // Without a cycle, a difference is shown at each place where it stands.
    if (state === 'same' || (state && this.#hasCycle)) return true;
    this.#states.set(expected, states.set(actual, 'open'));
    this.#log.push([expected, actual]);
    return undefined;
  }

  leave(expected: unknown, actual: unknown, isSame: boolean): void {
    this.#states.get(expected)?.set(actual, isSame ? 'same' : 'reported');
    if (!isSame) this.#different.set(expected, (this.#different.get(expected) ?? new Set()).add(actual));
  }

  /** For a match that may fail without being reported. It then forgets its pairs, which matched only if it did. */
  attempt(matches: () => boolean): boolean {
    const start = this.#log.length;
    this.#attempts++;
    const isMatch = matches();
    this.#attempts--;
    if (!isMatch) for (const [expected, actual] of this.#log.splice(start)) this.#states.get(expected)?.delete(actual);
    return isMatch;
  }
}
