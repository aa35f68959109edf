import { type Collect, collector } from '../run/collector.ts';
import { checkPrompt } from '../run/input.ts';
import { findMistake, rejectionFor } from '../run/mistakes.ts';
import type { RunOptions } from '../run/options.ts';
import type { Run } from '../run/result.ts';
import { SharedScript } from '../run/shared-script.ts';
import { trialContexts } from '../run/trial-context.ts';
import { inBatch } from '../support/batch.ts';
import { check, rule } from '../support/check.ts';
import { isUsageError } from '../support/usage-error.ts';
import { traceOf } from '../trace/read.ts';
import type { Trace } from '../trace/types.ts';
import { type ConverseOptions, DEFAULT_MAX_TURNS, type SimulatedUser, type User } from './options.ts';
import { FinishedConversation } from './result.ts';
import { inConversation, listSpeaker, type NextPrompt, runTurns, type Speaker } from './turns.ts';

const NEXT_PROMPT = rule(
  'a prompt, or undefined to end the conversation',
  (value) => typeof value === 'string' || Array.isArray(value),
);

/** Runs the turns of a conversation whose arguments are checked. `collect` takes its trace for the reporters. */
export async function runConversation(
  team: unknown,
  user: User<unknown, unknown>,
  { maxTurns, ...given }: ConverseOptions,
  collect: Collect | undefined,
): Promise<FinishedConversation> {
  const speaker = await speakerFor(user, given as RunOptions, maxTurns);
  const options = speaker.teamOptions ?? (given as RunOptions);
  const script = options.script === undefined ? undefined : new SharedScript(options.script);
  const report = (chat: FinishedConversation): Trace => {
    const trace = traceOf(chat) as Trace;
    const trialContext = trialContexts.getStore();
    if (trialContext) trialContext.lastTrace = trace;
    collect?.(trace, chat.context as object);
    return trace;
  };
  let finished: readonly Run[] = [];
  const next: NextPrompt = async (soFar) => {
    const { turns, last } = soFar;
    finished = turns;
    const stopWatching =
      collect &&
      last &&
      collector.watchUser?.({ team, context: last.context as object, turns: turns.map(traceOf) as Trace[] });
    try {
      return await speaker.next(soFar);
    } finally {
      stopWatching?.();
    }
  };
  // A cassette is then written once, and not after each turn.
  const { chat, rejection } = await inBatch(() =>
    runTurns(team, { ...speaker, next }, options, { replies: script?.player, onStart: script?.onStart }),
  ).catch((error: unknown) => {
    // The user has failed, as by an assertion on the last turn.
    if (finished.length > 0) report(new FinishedConversation([...finished], 'user'));
    throw error;
  });
  const trace = report(chat);
  if (rejection && isUsageError(rejection)) throw inConversation(rejection, chat);
  // A route that refused a turn has cut the script short.
  const leftover = chat.endedBy === 'failed' ? 'allow' : options.leftover;
  const mistake = findMistake(script?.player, { ...options, leftover }, trace);
  if (mistake) throw rejectionFor(mistake, false, chat, options);
  if (rejection) throw inConversation(rejection, chat);
  if (chat.endedBy === 'user') speaker.checkLeftovers?.();
  return chat;
}

async function speakerFor(user: User<unknown, unknown>, options: RunOptions, limit?: number): Promise<Speaker> {
  if (Array.isArray(user)) return listSpeaker(user, 'converse()', limit);
  const maxTurns = limit ?? DEFAULT_MAX_TURNS;
  if (typeof user !== 'function')
    return (await import('./simulation.ts')).simulate(user as SimulatedUser, options, maxTurns);
  const next: NextPrompt = async (soFar) => {
    const prompt = await user(soFar);
    if (prompt === undefined) return undefined;
    check(prompt, NEXT_PROMPT, "converse(): what the user's function returns");
    checkPrompt(prompt, `converse(): turn ${soFar.turns.length + 1}`);
    return prompt;
  };
  return { next, maxTurns };
}
