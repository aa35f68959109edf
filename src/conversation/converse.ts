import type { TeamFunction } from '../drivers/function/types.ts';
import type { Conversation } from '../drivers/kit/prompt.ts';
import { attempts } from '../run/attempt.ts';
import { collector } from '../run/collector.ts';
import { redactionIn } from '../run/execute.ts';
import { checkPrompt } from '../run/input.ts';
import { rejectionFor, scriptMistake } from '../run/mistakes.ts';
import type { RunOptions } from '../run/options.ts';
import { RUN_OPTIONS } from '../run/options.ts';
import { SharedScript } from '../run/shared-script.ts';
import type { AgentOutput, FunctionOutput, GraphState, TeamObject, ToolInputs } from '../run/team.ts';
import { driverFor } from '../run/team.ts';
import type { ScriptRequest, Turn } from '../script/types.ts';
import { inBatch } from '../support/batch.ts';
import { check, checkOptions, FUNCTION, POSITIVE, rule } from '../support/check.ts';
import { isUsageError } from '../support/usage-error.ts';
import { traceOf } from '../trace/read.ts';
import type { Message, Trace } from '../trace/types.ts';
import { isPlainObject } from '../trace/values.ts';
import type { ConversationRun, FinishedConversation } from './result.ts';
import type { Simulation } from './simulation.ts';
import type { ConversationSoFar, NextPrompt, Speaker } from './turns.ts';
import { inConversation, listSpeaker, runTurns } from './turns.ts';

/** A user whom a model plays, until its goal is met or cannot be. */
export interface SimulatedUser {
  /** Any AI SDK language model. */
  model: string | { specificationVersion: string; modelId: string };
  goal: string;
  persona?: string;
}

/** What the script's key `user` may add to the turns of a simulated user. */
type UserTurn = Turn | { done: true };

/** How `converse()` runs a team. One script, or one cassette, serves all turns. */
export interface ConverseOptions<Context = unknown, Inputs = unknown>
  extends Omit<RunOptions<Context, Inputs>, 'script'> {
  script?: Readonly<Record<string, readonly UserTurn[] | ((request: ScriptRequest) => UserTurn | Promise<UserTurn>)>>;
  /** Default 10, and none for a list of prompts. */
  maxTurns?: number;
}

type User<Output, Context> =
  | readonly Conversation[]
  | ((soFar: ConversationSoFar<Output, Context>) => Conversation | undefined | Promise<Conversation | undefined>)
  | SimulatedUser;

export const DEFAULT_MAX_TURNS = 10;
const USER = rule(
  'a list of prompts, a function of { turns, last }, or { model, goal }',
  (value) => Array.isArray(value) || FUNCTION.accepts(value) || isPlainObject(value),
);

/**
 * Runs a team over several turns, and gives a run of the whole conversation.
 *
 * @example
 * const chat = await converse(team, ['Hi', 'My order is 7', 'Refund it'], { script });
 * expect(chat).toUseToolOnlyAfter('refund', 'verify');
 * expect(chat.turns[2]).toHandoffTo('billing');
 */
export function converse<Team extends TeamObject, Context = Record<string, unknown>>(
  team: Team,
  user: User<AgentOutput<Team>, Context>,
  options?: ConverseOptions<Context, ToolInputs<Team>>,
): Promise<ConversationRun<AgentOutput<Team>, Context, GraphState<Team>>>;
/** The same for a function, which gets the whole conversation so far as a list. */
export function converse<Result, Context = Record<string, unknown>>(
  team: TeamObject | TeamFunction<Message[], Context, Result>,
  user: User<unknown, Context>,
  options?: ConverseOptions<Context>,
): Promise<ConversationRun<FunctionOutput<Awaited<Result>>, Context>>;
export async function converse(
  team: unknown,
  user: unknown,
  options: ConverseOptions = {},
): Promise<ConversationRun<unknown, unknown, unknown>> {
  const attempt = attempts.getStore();
  try {
    driverFor(team, 'converse()');
    check(user, USER, 'converse(): the user');
    checkOptions(options, { ...RUN_OPTIONS, maxTurns: POSITIVE }, 'converse()');
    return await converseChecked(team, user as User<unknown, unknown>, options);
  } catch (error) {
    if (attempt && isUsageError(error)) attempt.misuse = error;
    throw error;
  }
}

async function converseChecked(
  team: unknown,
  user: User<unknown, unknown>,
  { maxTurns, ...given }: ConverseOptions,
): Promise<FinishedConversation> {
  const collect = collector.begin?.(team);
  let options = given as RunOptions;
  let speaker: Speaker;
  let simulation: Simulation | undefined;
  if (Array.isArray(user)) speaker = listSpeaker(user, 'converse()', maxTurns);
  else if (typeof user === 'function') speaker = { next: checking(user), maxTurns: maxTurns ?? DEFAULT_MAX_TURNS };
  else {
    const { Simulation } = await import('./simulation.ts');
    simulation = new Simulation(user as SimulatedUser, options, maxTurns ?? DEFAULT_MAX_TURNS);
    [speaker, options] = [simulation, simulation.teamOptions];
  }
  const script = options.script === undefined ? undefined : new SharedScript(options.script);
  // A cassette is then written once, and not after each turn.
  const { chat, rejection } = await inBatch(() =>
    runTurns(team, speaker, options, { replies: script?.player, onStart: script?.onStart }),
  );
  const trace = traceOf(chat) as Trace;
  const attempt = attempts.getStore();
  if (attempt) attempt.lastTrace = trace;
  collect?.(trace, redactionIn(options), chat.context as object);
  if (rejection && isUsageError(rejection)) throw inConversation(rejection, chat);
  const mistake = script && scriptMistake(script.player, options, trace);
  if (mistake) throw Object.defineProperty(rejectionFor(mistake, false, trace, options), 'run', { value: chat });
  if (rejection) throw inConversation(rejection, chat);
  if (chat.endedBy === 'user') simulation?.checkLeftovers();
  return chat;
}

function checking(user: NextPrompt): NextPrompt {
  return async (soFar) => {
    const prompt = await user(soFar);
    if (prompt === undefined) return undefined;
    const isPrompt = typeof prompt === 'string' || Array.isArray(prompt);
    check(
      prompt,
      rule('a prompt, or undefined to end the conversation', () => isPrompt),
      "converse(): what the user's function returns",
    );
    checkPrompt(prompt, `converse(): turn ${soFar.turns.length + 1}`);
    return prompt;
  };
}
