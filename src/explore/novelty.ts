import { asText } from '../trace/print.ts';
import { isObject } from '../trace/values.ts';
import { type Choice, callsIn, type PlannedCall } from './moves.ts';

/** An earlier call of the current run, reduced to what the search compares. */
export interface PastCall {
  action: number;
  /** What came of it, without the details that vary. */
  outcome: number;
  values: unknown[];
  result: string;
}

/** A trait of a move, as a hash, and how much it counts. */
export type Trait = [hash: number, weight: number];

const SLOTS = 1 << 17;

/** Counts how often each trait has been tried. Traits share a fixed number of slots, so memory stays flat. */
export class Novelty {
  readonly #counts = new Uint16Array(SLOTS);

  scoreOf(traits: Trait[]): number {
    return traits.reduce(
      (sum, [hash, weight]) => sum + weight / (1 + (this.#counts[hash & (SLOTS - 1)] as number)) ** 2,
      0,
    );
  }

  /** Returns whether the trait is new. */
  note(hash: number): boolean {
    const count = this.#counts[hash & (SLOTS - 1)] as number;
    this.#counts[hash & (SLOTS - 1)] = Math.min(count + 1, 0xffff);
    return count === 0;
  }
}

export function mix(...parts: number[]): number {
  let hash = 0x811c9dc5;
  for (const part of parts) hash = Math.imul(hash ^ part, 0x9e3779b1) ^ (hash >>> 13);
  return hash ^ (hash >>> 16);
}

export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash;
}

function valuesOf(input: unknown): unknown[] {
  return isObject(input) ? Object.values(input) : [input];
}

/** The calls of a choice, once their outcomes are known. */
export function pastOf({ move, step }: Choice): PastCall[] {
  return callsIn(move).map(({ action, input }, index) => {
    const request = step?.requests[index];
    const result = request?.kind === 'call' ? asText(request.error?.message ?? request.output) : '';
    const values = valuesOf(input);
    let shape = result.slice(0, 120).replace(/[\w.-]*\d[\w.-]*/g, '0');
    // A result that differs only by repeating its input is no new outcome.
    for (const value of values) if (typeof value === 'string' && value.length > 1) shape = shape.replaceAll(value, '0');
    return { action: action.hash, outcome: hashOf(`${request?.status} ${shape.slice(0, 60)}`), values, result };
  });
}

/** For each value of an input: whether the earlier call had it too, or returned it. */
function relationOf(values: unknown[], earlier: Pick<PastCall, 'values' | 'result'>): number {
  return values.reduce<number>((code, value) => {
    const isReturned = value !== '' && !isObject(value) && earlier.result.includes(String(value));
    return (code * 3 + (earlier.values.includes(value) ? 1 : isReturned ? 2 : 0)) % 0x100000;
  }, 1);
}

/** What could be new about a call: the action, its input, and how it follows each earlier call and all of them. */
export function traitsOfCall(call: PlannedCall, past: PastCall[], state: number): Trait[] {
  const action = mix(call.action.hash, call.fault?.length ?? 0);
  const exact = mix(action, hashOf(JSON.stringify(call.input)));
  const values = valuesOf(call.input);
  // Where inputs are endless, each is new, which says little.
  const isListed = call.action.domain.all !== undefined;
  const traits: Trait[] = [
    [action, 4],
    [exact, isListed ? 1.5 : 0.3],
    [mix(state, isListed ? exact : action), 1],
  ];
  for (const earlier of past)
    traits.push([mix(action, earlier.action, earlier.outcome, relationOf(values, earlier)), 3 / past.length]);
  return traits;
}

/** What could be new about two calls at once. Their exact input counts only where they share a value, and so may race. */
export function traitsOfPair(first: PlannedCall, second: PlannedCall): Trait[] {
  const [firstValues, secondValues] = [valuesOf(first.input), valuesOf(second.input)];
  const relation = relationOf(secondValues, { values: firstValues, result: '' });
  const pair = mix(first.action.hash, second.action.hash, relation, 2);
  const traits: Trait[] = [[pair, 2]];
  if (secondValues.some((value) => firstValues.includes(value)))
    traits.push([mix(pair, hashOf(JSON.stringify(first.input))), 1]);
  return traits;
}

/** A hash of what the run has done so far, in any order, and with each kind of call once. */
export function stateOf(past: PastCall[]): number {
  const kinds = new Set(past.map(({ action, outcome }) => mix(action, outcome)));
  return [...kinds].reduce((sum, hash) => (sum + hash) | 0, 0);
}
