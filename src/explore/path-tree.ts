/** A point in a run. `choice` is what can be chosen there, unless the run ends. */
interface Point {
  choice?: { id: object | string; count: number; next: Map<string, Point>; finished: number };
  /** Every path through it has been run. */
  isFinished: boolean;
}

/** Once a search cannot be complete, its tree only helps to avoid repeats, and need not grow for ever. */
const MOST_POINTS = 5000;

/** The paths that have been run. It keeps a search from running one twice, and knows when none is left. */
export class PathTree {
  readonly #root: Point = { isFinished: false };
  /** The points of the current run, or `undefined` once it has left the tree. */
  #trail: Point[] | undefined;
  #points = 0;
  /** The moves at known points that have not been tried. Each takes at least one more run. */
  #untried = 0;
  #runsLeft = 0;
  #hasUnknownPaths = false;

  /** Whether every path has been run. */
  get isComplete(): boolean {
    return this.#root.isFinished && !this.#hasUnknownPaths;
  }

  /** Whether the runs that are left could be enough for every path. */
  get canComplete(): boolean {
    return !this.#hasUnknownPaths && this.#untried <= this.#runsLeft;
  }

  beginRun(runsLeft: number): void {
    this.#runsLeft = runsLeft;
    this.#trail = this.#root.isFinished ? undefined : [this.#root];
  }

  /** The run has come to a choice among `count` moves. `id` is the same wherever those are the same. */
  arrive(id: object | string, count: number): void {
    const point = this.#trail?.at(-1);
    if (!point) return;
    // The same moves have led elsewhere before, so the app keeps state or is not deterministic.
    if (point.choice && point.choice.id !== id) this.#leave();
    if (point.choice) return;
    point.choice = { id, count, next: new Map(), finished: 0 };
    if (count === Infinity) this.#hasUnknownPaths = true;
    else this.#untried += count;
  }

  isFinished(key: string): boolean {
    return this.#trail?.at(-1)?.choice?.next.get(key)?.isFinished === true;
  }

  take(key: string): void {
    const choice = this.#trail?.at(-1)?.choice;
    if (!choice) return;
    let next = choice.next.get(key);
    if (!next) {
      if (this.#points >= MOST_POINTS && !this.canComplete) {
        this.#leave();
        return;
      }
      next = { isFinished: false };
      choice.next.set(key, next);
      this.#points++;
      this.#untried--;
    }
    this.#trail?.push(next);
  }

  /** The search tries moves that the counts leave out, so it can no longer tell when none is left. */
  giveUp(): void {
    this.#hasUnknownPaths = true;
  }

  /** `isCutOff` says that the run timed out, so that more might have followed. */
  endRun(isCutOff: boolean): void {
    if (isCutOff) this.giveUp();
    if (this.#trail?.at(-1)?.choice) this.#leave();
    for (const [depth, point] of (this.#trail ?? []).toReversed().entries()) {
      if (depth > 0 && point.choice && ++point.choice.finished < point.choice.count) return;
      point.isFinished = true;
      delete point.choice;
    }
  }

  #leave(): void {
    this.#trail = undefined;
    this.#hasUnknownPaths = true;
  }
}
