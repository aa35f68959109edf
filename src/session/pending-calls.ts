import { asText, isSameValue } from '../trace/print.ts';

/** What is known of a tool call. An empty or absent field is unknown: Gemini, for one, gives no ids. */
export interface CallKey {
  id?: string;
  name?: string;
  input?: unknown;
}

/** A tool's result, with what it says of its call. */
export interface CallResult extends CallKey {
  output?: unknown;
}

type Rule = (call: CallKey, seen: CallKey) => boolean;

const sameId: Rule = (call, seen) => (call.id ?? '') === (seen.id ?? '');
const sameName: Rule = (call, seen) => call.name === seen.name;
const sameInput: Rule = (call, seen) => seen.input !== undefined && isEqual(call.input, seen.input);
const lacksId: Rule = (call, seen) => !call.id || !seen.id;

/** The ways in which a call fits its run, best first. Some models give several calls one id, so name and input count too. */
const RUN_RULES: Rule[] = [
  (call, seen) => sameId(call, seen) && sameName(call, seen) && sameInput(call, seen),
  (call, seen) => lacksId(call, seen) && sameName(call, seen) && sameInput(call, seen),
  (call, seen) => sameId(call, seen) && sameName(call, seen),
  (call, seen) => sameId(call, seen) && Boolean(seen.id || !seen.name),
  (call, seen) => lacksId(call, seen) && sameName(call, seen),
];

/** An app may give a call a new id before it sends the result, so for a result an equal input outweighs the id. */
const RESULT_RULES = RUN_RULES.with(1, (call, seen) => sameName(call, seen) && sameInput(call, seen));

/** Tool calls that wait for their run or their result. Pairs each by its id, name and input, and then by order. */
export class PendingCalls<Item> {
  readonly #keyOf: (item: Item) => CallKey;
  /** For each call, the results that cannot be its own. */
  readonly #calls = new Map<Item, CallResult[]>();

  constructor(keyOf: (item: Item) => CallKey) {
    this.#keyOf = keyOf;
  }

  /** In the order in which they were added. */
  get items(): Item[] {
    return [...this.#calls.keys()];
  }

  get size(): number {
    return this.#calls.size;
  }

  /** `earlier` are the results in the request that led to this call. A model may use an id again in a later turn. */
  add(item: Item, earlier: CallResult[] = []): void {
    this.#calls.set(item, earlier);
  }

  delete(item: Item): boolean {
    return this.#calls.delete(item);
  }

  /** The call that best fits a run or a single result, among those that `accepts`. */
  find(seen: CallKey, accepts: (item: Item) => boolean = () => true): Item | undefined {
    for (const fits of RUN_RULES)
      for (const item of this.#calls.keys()) if (fits(this.#keyOf(item), seen) && accepts(item)) return item;
    return undefined;
  }

  /** Finds a call and removes it. */
  take(seen: CallKey, accepts?: (item: Item) => boolean): Item | undefined {
    const item = this.find(seen, accepts);
    if (item !== undefined) this.#calls.delete(item);
    return item;
  }

  /**
   * Removes the calls that a request answers, and gives each with its result. `results` are all that the request holds,
   * oldest first. One that a retry carries again answers no second call.
   */
  takeAnswered<Result extends CallResult>(
    results: Result[],
    accepts: (item: Item) => boolean = () => true,
  ): [Item, Result][] {
    const waiting = this.items.filter(accepts);
    const left = [...results];
    const answers = new Map<Item, Result>();
    for (const fits of RESULT_RULES) {
      // From the end, where a history has its new results.
      for (const item of waiting.filter((other) => !answers.has(other)).reverse()) {
        const [key, earlier] = [this.#keyOf(item), this.#calls.get(item) ?? []];
        const index = left.findLastIndex((result) => fits(key, result) && count(left, result) > count(earlier, result));
        for (const result of index < 0 ? [] : left.splice(index, 1)) answers.set(item, result);
      }
    }
    if (answers.size === 0) return [];
    for (const [item, earlier] of this.#calls) {
      if (answers.has(item)) this.#calls.delete(item);
      else this.#calls.set(item, [...earlier, ...answers.values()]);
    }
    return waiting.filter((item) => answers.has(item)).map((item) => [item, answers.get(item) as Result]);
  }
}

/** The results in a request's history, each with the name and the input that the history shows for its call. */
export function resultsIn<Result extends CallResult>(
  history: { calls: CallKey[]; results: Result[] }[],
): (Result & CallKey)[] {
  let turn = new PendingCalls<CallKey>((call) => call);
  let hasResults = false;
  return history.flatMap(({ calls, results }) => {
    if (calls.length > 0 && hasResults) {
      turn = new PendingCalls((call) => call);
      hasResults = false;
    }
    for (const call of calls) turn.add(call);
    hasResults ||= results.length > 0;
    return results.map((result) => {
      const call = turn.take(result);
      return call ? { ...result, name: call.name, input: call.input } : result;
    });
  });
}

function count(results: CallResult[], result: CallResult): number {
  return results.filter(
    (other) => sameId(other, result) && sameName(other, result) && isEqual(other.output, result.output),
  ).length;
}

/** Values from Jest's realm and from Node's have different prototypes, so equal JSON counts too. */
function isEqual(a: unknown, b: unknown): boolean {
  return a === b || asText(a) === asText(b) || isSameValue(a, b);
}
