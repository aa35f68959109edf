// Chooses and orders the tests that a mutant meets.

/** Stryker numbers mutants in the order of the source, so these many on each side are the code around one. */
const NEIGHBOURS = 12;
/** What it costs to run a test at all, beside its own time. */
const OVERHEAD_MS = 3;

export class Planner {
  #tests;
  #loadMs;
  #perTest;
  #budgetMs;
  /** How many tests reach each mutant. */
  #reach = new Map();
  /** For each test, from 0 to 1: how much it reaches that others do not, as the test of an error does. */
  #distinctness = new Map();
  /** For each source file, most recent first. Neighbouring mutants tend to die of the same tests. */
  #killers = new Map();

  constructor({ tests, loadMs, coverage }, budgetMs = Infinity) {
    this.#tests = new Map(tests.map((test) => [test.id, test]));
    this.#loadMs = loadMs;
    this.#perTest = coverage.perTest;
    this.#budgetMs = budgetMs;
    for (const mutant of tests.flatMap(({ id }) => Object.keys(coverage.perTest[id])))
      this.#reach.set(mutant, (this.#reach.get(mutant) ?? 0) + 1);
    for (const { id } of tests) {
      const share = Object.keys(coverage.perTest[id]).reduce((sum, mutant) => sum + 1 / this.#reach.get(mutant), 0);
      this.#distinctness.set(id, share / (share + 5));
    }
  }

  noteKiller(source, id) {
    this.#killers.set(source, [...new Set([id, ...(this.#killers.get(source) ?? [])])]);
  }

  /** The test files to run in order, each with the ids of its tests. */
  plan(mutant, source, testFilter = [...this.#tests.keys()]) {
    const wanted = new Set(testFilter);
    const killers = (this.#killers.get(source) ?? []).filter((id) => wanted.has(id));
    const others = testFilter.map((id) => [id, this.#promise(id, mutant)]).sort((a, b) => b[1] - a[1]);
    const byFile = new Map();
    let spentMs = 0;
    for (const id of new Set([...killers, ...others.map(([id]) => id)])) {
      const { fileName, timeSpentMs } = this.#tests.get(id);
      const costMs = timeSpentMs + OVERHEAD_MS + (byFile.has(fileName) ? 0 : this.#loadMs[fileName]);
      if (spentMs > 0 && spentMs + costMs > this.#budgetMs) continue;
      spentMs += costMs;
      byFile.set(fileName, [...(byFile.get(fileName) ?? []), id]);
    }
    // The likeliest test goes alone, since a file runs its tests in its own order.
    const [[path, [first, ...rest]], ...later] = byFile;
    return [[path, [first]], ...(rest.length > 0 ? [[path, rest]] : []), ...later];
  }

  /** A test is promising if it is quick, and reaches code that few other tests reach, above all near the mutant. */
  #promise(id, mutant) {
    let rarity = 0.001 + 0.2 * this.#distinctness.get(id);
    for (let near = Number(mutant) - NEIGHBOURS; near <= Number(mutant) + NEIGHBOURS; near++) {
      if (near in this.#perTest[id]) rarity += 1 / this.#reach.get(String(near));
    }
    return rarity / Math.sqrt(this.#tests.get(id).timeSpentMs + OVERHEAD_MS);
  }
}
