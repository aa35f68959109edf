import { turnWith } from '../run/to-script.ts';
import type { ActivationRef } from '../script/entries.ts';
import type { ReplyRequest, ScriptPlayer } from '../script/player.ts';
import { makeCall } from '../script/player.ts';
import type { RawCall, Reply, ScriptedCall, Turn } from '../script/types.ts';
import { copyContext } from '../session/context.ts';
import type { ReplySource } from '../session/reply-source.ts';
import type { ApprovalRequest } from '../trace/approvals.ts';
import { agentKey } from '../trace/names.ts';
import { append } from '../trace/values.ts';
import type { Mention } from './mentions.ts';
import type { Chooser, Move, Moves, PlannedCall, Playthrough } from './moves.ts';
import { callsIn, drawAllowed, MODEL_FAILURE, TOOL_FAILURE } from './moves.ts';
import type { Offers } from './offers.ts';
import { Random } from './random.ts';
import { ValuePool } from './value-pool.ts';

/** After so many calls that a tool choice has forced, the model answers all the same, as no real one would. */
const MOST_FORCED_CALLS = 25;

/** Plays the models of one run: by the test's script where that names the agent, and otherwise as the chooser says. */
export class ExploringPlayer implements ReplySource {
  readonly path: Playthrough = { choices: [], scripted: [], approvals: [] };
  readonly #script: ScriptPlayer;
  readonly #offers: Offers;
  readonly #chooser: Chooser;
  readonly #context: Mention[];
  readonly #pools = new Map<string, ValuePool>();
  readonly #ranks = new Map<ActivationRef, number>();
  readonly #calls = new Map<string, { call: ScriptedCall; made: RawCall }>();
  readonly #forced = new Map<string, number>();

  constructor(script: ScriptPlayer, offers: Offers, chooser: Chooser, context: Mention[]) {
    this.#script = script;
    this.#offers = offers;
    this.#chooser = chooser;
    this.#context = context;
  }

  async next(request: ReplyRequest): Promise<Reply> {
    const { agent, activation, available, step } = request;
    if (this.#script.names(agent))
      return this.#script.next(request, (turn) =>
        this.path.scripted.push({ agent, turn, rank: this.#rankOf(activation) }),
      );
    const moves = this.#offers.at(request);
    const pool = this.#pools.get(agent) ?? new ValuePool(this.#context);
    this.#pools.set(agent, pool);
    pool.read(request.messages);
    const move = this.#chooser.choose(moves, pool, this.path.choices) ?? this.#forcedMove(moves, pool);
    const calls = callsIn(move).map(scriptedCall);
    const turn =
      'calls' in move
        ? turnWith(calls, '')
        : 'fails' in move
          ? { error: MODEL_FAILURE }
          : answerTurn(move.answer, moves);
    this.path.choices.push({ moves, move, pool, turn, step, rank: this.#rankOf(activation) });
    if ('fails' in move) return { text: '', calls: [], isOutput: false, error: MODEL_FAILURE };
    if ('answer' in move) {
      const isOutput = typeof turn !== 'string';
      const text = isOutput ? JSON.stringify(move.answer) : turn;
      return { text: (isOutput && available.wrapOutput?.(text)) || text, calls: [], isOutput };
    }
    for (const { input } of move.calls) pool.add(input);
    return { text: '', isOutput: false, calls: calls.map((call) => this.#make(call, request)) };
  }

  readonly approve = ({ name }: ApprovalRequest): boolean => {
    const isGranted = this.#chooser.approve(name);
    const { choices, approvals } = this.path;
    const asking = choices.findLastIndex(({ move }) => callsIn(move).some(({ action }) => action.name === name));
    approvals.push({ tool: name, isGranted, after: asking < 0 ? choices.length - 1 : asking });
    return isGranted;
  };

  /** It has replies for an agent of any name, so it can own any job that a queue has cut off from its run. */
  names(): boolean {
    return true;
  }

  covers(): boolean {
    return true;
  }

  reserve(agent: string, activation: ActivationRef): void {
    this.#rankOf(activation);
    this.#script.reserve(agent, activation);
  }

  rename(callId: string, given: string): void {
    const own = this.#calls.get(callId);
    if (own) this.#calls.set(given, own);
    this.#script.rename(callId, given);
  }

  accepted(callId: string): void {
    this.#script.accepted(callId);
  }

  refused(callId: string, why: unknown): void {
    const { call } = this.#calls.get(callId) ?? {};
    if (call) Object.assign(call, { refused: true });
    // A call that never ran has no result.
    if (call && 'throws' in call) delete call.throws;
    this.#script.refused(callId, why);
  }

  delegated(callId: string, agent: string): void {
    const { call, made } = this.#calls.get(callId) ?? {};
    // A script must call a tool by its name where that is not the name of its agent.
    if (call && made && 'delegate' in call && agentKey(call.delegate) !== agentKey(agent)) {
      for (const key of ['delegate', 'input']) Reflect.deleteProperty(call, key);
      Object.assign(call, { tool: made.name, input: made.input });
    }
    this.#script.delegated(callId, agent);
  }

  #make(call: ScriptedCall, request: ReplyRequest): Reply['calls'][number] {
    const made = makeCall(call, request, 'explore()');
    this.#calls.set(made.id, { call, made });
    // The framework or a tool may change the input in place.
    return { ...made, input: made.input === undefined ? {} : copyContext(made.input) };
  }

  #rankOf(activation: ActivationRef): number {
    if (!this.#ranks.has(activation)) this.#ranks.set(activation, this.#ranks.size);
    return this.#ranks.get(activation) as number;
  }

  /** An app may ask until it gets a certain answer or call, so an agent that is asked again and again varies them. */
  #forcedMove({ agent, actions, answers, mayAnswer, isStructured }: Moves, pool: ValuePool): Move {
    const count = this.#forced.get(agent) ?? 0;
    this.#forced.set(agent, count + 1);
    const action = mayAnswer || count >= MOST_FORCED_CALLS ? undefined : actions.at(-1 - (count % actions.length));
    if (action) return { calls: [{ action, input: action.domain.plainest(pool) }] };
    const others = answers.all?.filter((answer) => answer !== '');
    if (count < 3 || !(isStructured || others?.length)) return { answer: answers.plainest(pool) };
    return { answer: others?.length ? others[count % others.length] : drawAllowed(answers, pool, new Random(count)) };
  }
}

function scriptedCall({ action, input, fault }: PlannedCall): ScriptedCall {
  return { ...action.toCall(input), ...(fault === 'tool' && { throws: TOOL_FAILURE }) };
}

function answerTurn(answer: unknown, { isStructured }: Moves): Turn {
  return typeof answer === 'string' && !isStructured ? answer : { output: answer };
}

/** The plain script of a path. Activations take their turns in the order in which they start. */
export function scriptOf({ choices, scripted }: Playthrough): Record<string, Turn[]> {
  const script = new Map<string, Turn[]>();
  const turns = [...scripted, ...choices.map(({ moves, turn, rank }) => ({ agent: moves.agent, turn, rank }))];
  for (const { agent, turn } of turns.sort((a, b) => a.rank - b.rank)) append(script, agent, turn);
  return Object.fromEntries(script);
}
