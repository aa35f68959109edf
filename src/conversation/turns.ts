import { asMessages, type Conversation } from '../drivers/kit/prompt.ts';
import { canContinue } from '../run/conversation.ts';
import { executeRun, loadSessions } from '../run/execute.ts';
import { checkPrompt } from '../run/input.ts';
import type { RunOptions } from '../run/options.ts';
import type { Run } from '../run/result.ts';
import { RunError } from '../run/run-error.ts';
import type { Extras } from '../run/run-session.ts';
import { driverFor } from '../run/team.ts';
import type { Recorder } from '../session/recorder.ts';
import type { Session } from '../session/session.ts';
import { isUsageError, UsageError } from '../support/usage-error.ts';
import type { ConversationEnding } from '../trace/types.ts';
import { defined, isError, isObject } from '../trace/values.ts';
import type { ConversationSoFar } from './options.ts';
import { FinishedConversation } from './result.ts';

/** Gives the next prompt, or `undefined` to end the conversation. */
export type NextPrompt = (soFar: ConversationSoFar) => Promise<Conversation | undefined> | Conversation | undefined;

export interface Speaker {
  next: NextPrompt;
  maxTurns: number;
  /** The number of prompts in a list, whose end is known without asking. */
  length?: number;
  /** For a simulated user: the options without its part of the script, and a check that it played all of that part. */
  teamOptions?: RunOptions;
  checkLeftovers?(): void;
}

/** What `runTurns` ends with. `rejection` is what the last turn rejected with, if it did. */
export interface Turns {
  chat: FinishedConversation;
  rejection?: Error;
}

export function listSpeaker(prompts: readonly unknown[], owner: string, maxTurns = Infinity): Speaker {
  if (prompts.length === 0) throw new UsageError(`${owner}: the list of prompts is empty. Give at least one.`);
  for (const [index, prompt] of prompts.entries()) {
    if (isObject(prompt) && 'role' in prompt)
      throw new UsageError(
        `${owner}: turn ${index + 1} is a message. List only what the user says, as in ['Hi', 'Refund it'], or wrap a turn's messages in a list.`,
      );
    checkPrompt(prompt, `${owner}: turn ${index + 1}`);
  }
  return { next: ({ turns }) => prompts[turns.length] as Conversation | undefined, maxTurns, length: prompts.length };
}

/** Runs each turn after the one before it. Rejects only if no turn has started, or if the user fails. */
export async function runTurns(team: unknown, speaker: Speaker, options: RunOptions, extras: Extras): Promise<Turns> {
  const driver = driverFor(team, 'converse()');
  const { isOpaque } = driver;
  // Where `approve` can answer a call that waits, the user's next message is no answer to it.
  const { canApprove } = await (await loadSessions()).loadRuntime(driver);
  const turns: Run[] = [];
  let earlierTurn: Recorder | undefined;
  const onStart = (session: Session): void => {
    earlierTurn = session.recorder;
    extras.onStart?.(session);
  };
  const end = (endedBy: ConversationEnding): Turns => ({ chat: new FinishedConversation(turns, endedBy) });
  for (;;) {
    const last = turns.at(-1);
    const waits = last?.status === 'interrupted' ? last.status : undefined;
    if (Number(last?.response?.status) >= 400) return end('failed');
    if (last && !canContinue(last, isOpaque && !canApprove)) return end(last.status as ConversationEnding);
    if (turns.length === speaker.length) return end(waits ?? 'user');
    if (turns.length === speaker.maxTurns) return end(waits ?? 'max-turns');
    const prompt = await speaker.next({ turns: [...turns], last });
    if (prompt === undefined && last) return end(waits ?? 'user');
    if (prompt === undefined)
      throw new UsageError('converse(): the user ended the conversation before its first turn.');
    // The context of later turns is the one that the turn before has left.
    const turnOptions = last ? { ...options, after: last, context: undefined } : options;
    try {
      // A function gets a list in later turns, and so in the first too.
      const input = isOpaque ? asMessages(prompt) : prompt;
      const turnExtras = { ...extras, earlierTurn, onStart, isUnreported: true };
      turns.push((await executeRun(team, input, turnOptions, turnExtras)).run);
    } catch (error) {
      const run = isError(error) ? (Reflect.get(error, 'run') as Run | undefined) : undefined;
      if (!run) throw error;
      turns.push(run);
      return { ...end(run.status === 'completed' ? 'user' : run.status), rejection: error as Error };
    }
  }
}

/** A turn's rejection as that of its conversation. */
export function inConversation(rejection: Error, chat: FinishedConversation): Error {
  const message = `In turn ${chat.turns.length}: ${rejection.message}`;
  if (!isUsageError(rejection)) return new RunError(message, { run: chat, cause: rejection.cause });
  return Object.defineProperty(new UsageError(message, defined({ cause: rejection.cause })), 'run', { value: chat });
}
