// Orders the tests that a mutant meets. The order decides only how soon it is killed, and never whether.

/** Stryker numbers mutants in the order of the source, so these many on each side are the code around one. */
const NEIGHBOURS = 12;
/** What it costs to run a test at all, beside its own time. */
const OVERHEAD_MS = 3;
/** How many killers of earlier mutants go first. Neighbouring mutants tend to die of the same tests. */
const RECENT_KILLERS = 4;

export class Planner {
  #tests;
  #perTest;
  /** How many tests reach each mutant. */
  #reach = new Map();
  /** Most recent first. */
  #killers = [];

  constructor({ tests, coverage }) {
    this.#tests = new Map(tests.map((test) => [test.id, test]));
    this.#perTest = coverage.perTest;
    for (const mutant of tests.flatMap(({ id }) => Object.keys(coverage.perTest[id])))
      this.#reach.set(mutant, (this.#reach.get(mutant) ?? 0) + 1);
  }

  noteKiller(id) {
    this.#killers = [...new Set([id, ...this.#killers])];
  }

  /** The test files to run in order, each with the ids of its tests. A file may come several times. */
  *plan(mutant, testFilter = [...this.#tests.keys()]) {
    const left = new Set(testFilter);
    const recent = this.#killers.filter((id) => left.has(id)).slice(0, RECENT_KILLERS);
    yield* this.#byFile(recent);
    for (const id of recent) left.delete(id);
    const ranked = [...left].map((id) => [id, this.#promise(id, mutant)]).sort((a, b) => b[1] - a[1]);
    yield* this.#byFile(ranked.map(([id]) => id));
  }

  #byFile(ids) {
    const files = new Map();
    for (const id of ids) {
      const { fileName } = this.#tests.get(id);
      files.set(fileName, [...(files.get(fileName) ?? []), id]);
    }
    return files;
  }

  /** A test is promising if it is quick, and reaches code near the mutant that few other tests reach. */
  #promise(id, mutant) {
    let rarity = 0.001;
    for (let near = Number(mutant) - NEIGHBOURS; near <= Number(mutant) + NEIGHBOURS; near++) {
      if (near in this.#perTest[id]) rarity += 1 / this.#reach.get(String(near));
    }
    return rarity / Math.sqrt(this.#tests.get(id).timeSpentMs + OVERHEAD_MS);
  }
}
