import { asText } from '../trace/print.ts';
import { isObject } from '../trace/values.ts';
import type { Action, Choice, PlannedCall } from './moves.ts';
import { callsIn } from './moves.ts';

/** A call that a run has made, as far as it can bear on the next. */
export interface Past {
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

const actionHashes = new WeakMap<Action, number>();

function hashOfAction(agent: string, action: Action): number {
  if (!actionHashes.has(action)) actionHashes.set(action, hashOf(`${agent}\0${action.name}`));
  return actionHashes.get(action) as number;
}

function valuesOf(input: unknown): unknown[] {
  return isObject(input) ? Object.values(input) : [input];
}

/** The calls of a choice, once their outcomes are known. */
export function pastOf({ moves, move, step }: Choice): Past[] {
  return callsIn(move).map(({ action, input }, index) => {
    const request = step?.requests[index];
    const result = request?.kind === 'call' ? asText(request.error?.message ?? request.output) : '';
    const shape = result.slice(0, 120).replace(/[\w.-]*\d[\w.-]*/g, '0');
    const echoless = valuesOf(input).reduce<string>(
      (rest, value) => (typeof value === 'string' && value.length > 1 ? rest.replaceAll(value, '0') : rest),
      shape,
    );
    return {
      action: hashOfAction(moves.agent, action),
      outcome: hashOf(`${request?.status} ${echoless.slice(0, 60)}`),
      values: valuesOf(input),
      result,
    };
  });
}

/** For each value of an input: whether the earlier call had it too, or returned it. */
function relationOf(values: unknown[], earlier: Pick<Past, 'values' | 'result'>): number {
  return values.reduce<number>((code, value) => {
    const isReturned = value !== '' && !isObject(value) && earlier.result.includes(String(value));
    return (code * 3 + (earlier.values.includes(value) ? 1 : isReturned ? 2 : 0)) % 0x100000;
  }, 1);
}

/** What could be new about a call: the action, its input, and how it follows each earlier call and all of them. */
export function traitsOfCall(agent: string, call: PlannedCall, past: Past[], state: number): Trait[] {
  const action = mix(hashOfAction(agent, call.action), call.fault?.length ?? 0);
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

export function traitsOfPair(agent: string, [first, second]: PlannedCall[]): Trait[] {
  const [a, b] = [first, second] as [PlannedCall, PlannedCall];
  const relation = relationOf(valuesOf(b.input), { values: valuesOf(a.input), result: '' });
  const pair = mix(hashOfAction(agent, a.action), hashOfAction(agent, b.action), relation, 2);
  const isAboutOneThing = valuesOf(b.input).some((value) => valuesOf(a.input).includes(value));
  return isAboutOneThing
    ? [
        [pair, 2],
        [mix(pair, hashOf(JSON.stringify(a.input))), 1],
      ]
    : [[pair, 2]];
}

/** A hash of what the run has done so far, in any order, and with each kind of call once. */
export function stateOf(past: Past[]): number {
  return [...new Set(past.map(({ action, outcome }) => mix(action, outcome)))].reduce(
    (sum, hash) => (sum + hash) | 0,
    0,
  );
}
