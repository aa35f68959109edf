import type { ScriptedCall, Turn } from '../script/types.ts';
import type { StepSpan } from '../trace/types.ts';
import type { Domain } from './domain.ts';
import type { Random } from './random.ts';
import type { ValuePool } from './value-pool.ts';

/** A tool, a handoff or a sub-agent that a step offers. */
export interface Action {
  /** Tells it from the agent's other actions. */
  name: string;
  domain: Domain;
  toCall(input: unknown): ScriptedCall;
  /** The faults that can be tried on it. */
  canThrow: boolean;
  invalid: { input: unknown } | undefined;
  /** The framework adds it by itself, so the app's rules seldom concern it. */
  isBuiltIn: boolean;
}

export interface PlannedCall {
  action: Action;
  input: unknown;
  fault?: 'tool' | 'input' | undefined;
  /** What it returned in the run that is being shrunk. */
  earlierOutput?: unknown;
}

/** One reply of a model. It answers, makes one or two calls, or fails. */
export type Move = { answer: unknown } | { calls: PlannedCall[] } | { fails: true };

/** All that a model may do at one step. */
export interface Moves {
  agent: string;
  actions: Action[];
  answers: Domain;
  /** Its answers are structured output. */
  isStructured: boolean;
  /** They are text, and the test has listed none. */
  hasDefaultAnswers: boolean;
  /** False where the tool choice demands a call. */
  mayAnswer: boolean;
  mayPair: boolean;
  mayFail: boolean;
  /** How many there are. It is infinite unless all values are listed. */
  count: number;
  /** Every single call, where `count` is finite. */
  singles: PlannedCall[];
}

/** A move that a model has made. */
export interface Choice {
  moves: Moves;
  move: Move;
  pool: ValuePool;
  /** The move as a script has it. Its calls say `refused` once the framework has turned them down. */
  turn: Turn;
  /** The order in which its activation started. */
  rank: number;
  step: StepSpan | undefined;
}

/** Decides what the models of one run do. */
export interface Chooser {
  /** Gives `undefined` to leave the step to the plainest answer. */
  choose(moves: Moves, pool: ValuePool, earlier: readonly Choice[]): Move | undefined;
  approve(tool: string): boolean;
}

/** One explored run, as it can be played again. */
export interface Playthrough {
  choices: Choice[];
  /** The turns that the test's own script has played. */
  scripted: { agent: string; turn: Turn; rank: number }[];
  /** `after` is the index of the choice that led to the request. */
  approvals: { tool: string; isGranted: boolean; after: number }[];
}

export const TOOL_FAILURE = 'The tool failed';
export const MODEL_FAILURE = 'The model failed';

export function callsIn(move: Move): PlannedCall[] {
  return 'calls' in move ? move.calls : [];
}

export function keyOfCall({ action, input, fault }: PlannedCall): string {
  return `${action.name}\0${fault ?? ''}\0${JSON.stringify(input)}`;
}

/** Tells one move of a step from its others. */
export function keyOfMove(move: Move): string {
  if ('calls' in move) return move.calls.map(keyOfCall).join('\n');
  return 'answer' in move ? `=${JSON.stringify(move.answer)}` : '!';
}

export function singlesOf(actions: Action[]): PlannedCall[] {
  return actions.flatMap((action): PlannedCall[] => [
    ...(action.domain.all ?? []).flatMap((input) => [
      { action, input },
      ...(action.canThrow ? [{ action, input, fault: 'tool' as const }] : []),
    ]),
    ...(action.invalid ? [{ action, input: action.invalid.input, fault: 'input' as const }] : []),
  ]);
}

/** The move with this index, below a finite `count`. Answers come first, then the failure, single calls, and ordered pairs. */
export function moveAt({ answers, mayAnswer, mayFail, singles }: Moves, index: number): Move {
  const listed = mayAnswer ? (answers.all ?? []) : [];
  if (index < listed.length) return { answer: listed[index] };
  if (mayFail && index === listed.length) return { fails: true };
  const single = index - listed.length - Number(mayFail);
  const pair = single - singles.length;
  const indexes = pair < 0 ? [single] : [Math.floor(pair / singles.length), pair % singles.length];
  return { calls: indexes.map((at) => singles[at] as PlannedCall) };
}

/** A value of a domain that its schema allows, as far as a few tries can find one. */
export function drawAllowed(
  domain: Domain,
  pool: ValuePool,
  random: Random,
  first: unknown = domain.draw(pool, random),
): unknown {
  let value = first;
  for (let tries = 0; tries < 10 && !domain.allows(value); tries++) value = domain.draw(pool, random);
  return value;
}
