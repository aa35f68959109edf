import type { TeamInfo } from '../drivers/function/types.ts';
import { executeRun } from '../run/execute.ts';
import { MODEL, type RunOptions } from '../run/options.ts';
import type { Run } from '../run/result.ts';
import { reasonOf } from '../run/run-error.ts';
import { asJudge } from '../run/trial-context.ts';
import type { Script, ScriptRequest } from '../script/types.ts';
import { check, checkOptions, FUNCTION, rule } from '../support/check.ts';
import { loadPeer } from '../support/peer.ts';
import { UsageError } from '../support/usage-error.ts';
import { messageOf } from '../trace/capture.ts';
import { withInstructions } from '../trace/message-text.ts';
import { asText, brief, plural } from '../trace/print.ts';
import type { Message } from '../trace/types.ts';
import { defined, type Fields, isObject, isPlainObject } from '../trace/values.ts';
import type { SimulatedUser } from './options.ts';
import {
  instructionsFor,
  promptFor,
  type Reading,
  type RejectedReply,
  readReply,
  type Transcript,
} from './simulated-reply.ts';
import type { NextPrompt, Speaker } from './turns.ts';

const KEY = 'user';
const ATTEMPTS = 3;
const WORDS = rule('text that is not empty', (value) => typeof value === 'string' && value.trim() !== '');
const USER_TURN = rule(
  'what the user says, or { done: true }',
  (value) =>
    WORDS.accepts(value) ||
    (isPlainObject(value) && (value.done === true || WORDS.accepts(value.text) || 'error' in value)),
);
const USER_ENTRY = rule('a list of turns, or a function', (value) => Array.isArray(value) || FUNCTION.accepts(value));

/** Plays a simulated user: from the script's key `user`, or else by its model. Whatever goes wrong here is no failure of the team. */
export function simulate(user: SimulatedUser, options: RunOptions, maxTurns: number): Speaker {
  checkOptions(user, { model: MODEL, goal: WORDS, persona: WORDS }, 'converse(): the user', 'field');
  check(user.goal, WORDS, "converse(): the user's `goal`");
  const isScripted = isPlainObject(options.script);
  const { [KEY]: entry, ...script }: Script = (isScripted && options.script) || {};
  if (isScripted && entry === undefined)
    throw new UsageError(
      "converse(): a script replaces the simulated user's model too. Give it an entry such as user: ['Refund order 7', { done: true }].",
    );
  if (isScripted) check(entry, USER_ENTRY, `script.${KEY}`);
  else check(user.model, MODEL, "converse(): the user's `model`");

  const transcript: Transcript = [];
  let said: string | undefined;
  const next: NextPrompt = async ({ last }) => {
    // The user sees the team's answers, and nothing of how it came to them.
    if (last) transcript.push({ user: said ?? '', assistant: last.text || asText(last.output) });
    said = entry ? await play(entry) : await askModel(last);
    return said;
  };
  return { next, maxTurns, checkLeftovers, teamOptions: isScripted ? { ...options, script } : options };

  function checkLeftovers(): void {
    const left = Array.isArray(entry) ? entry.length - transcript.length - 1 : 0;
    if (left > 0 && options.leftover !== 'allow')
      throw new UsageError(
        `script.${KEY} has ${plural(left, 'turn')} after { done: true }. Remove them, or pass \`leftover: 'allow'\`.`,
      );
  }

  async function play(turns: Script[string]): Promise<string | undefined> {
    const step = transcript.length;
    if (typeof turns !== 'function' && step >= turns.length)
      throw new UsageError(`script.${KEY} has no turn left after ${plural(step, 'turn')}. End it with { done: true }.`);
    const turn: unknown = typeof turns === 'function' ? await turns(requestFor(user, transcript)) : turns[step];
    check(turn, USER_TURN, `script.${KEY}[${step}]`);
    const { done, text = turn, error } = isObject(turn) ? turn : ({} as Fields);
    if (error !== undefined) throw failure(messageOf(error));
    return done ? undefined : (text as string);
  }

  /** Asks the model in a run of its own, which has its own part of the team's cassette. */
  async function askModel(last: Run | undefined): Promise<string | undefined> {
    const { generateText } = await loadPeer<{ generateText(options: object): Promise<{ text: string }> }>('ai');
    const settings = { model: user.model, system: instructionsFor(user) };
    const ask = async (_prompt: unknown, { signal }: TeamInfo): Promise<Reading> => {
      const rejected: RejectedReply[] = [];
      for (;;) {
        const prompt = promptFor(transcript, maxTurns - transcript.length, rejected);
        const { text } = await generateText({ ...settings, prompt, abortSignal: signal });
        const reading = readReply(text, transcript);
        if (!('problem' in reading)) return reading;
        if (rejected.push({ reply: text, ...reading }) === ATTEMPTS)
          throw new Error(
            `its model gave no usable reply in ${ATTEMPTS} attempts. The last was ${brief(text, 300)}. ${reading.problem}`,
          );
      }
    };
    const { cassette, timeout, signal } = options;
    try {
      const part = `${KEY} ${transcript.length + 1}`;
      const { run } = await asJudge(part, () =>
        executeRun(ask, '', { cassette, timeout, signal }, { secretsFrom: last }),
      );
      return (run.output as { message?: string }).message;
    } catch (error) {
      signal?.throwIfAborted();
      throw failure(reasonOf(error as Error), error);
    }
  }

  function failure(why: string, cause?: unknown): UsageError {
    const message = `The simulated user failed before turn ${transcript.length + 1}, which is no fault of the team: ${why}`;
    return new UsageError(message, defined({ cause }));
  }
}

/** What a function under the script's key `user` is called with. */
function requestFor(user: SimulatedUser, transcript: Transcript): ScriptRequest {
  const history = transcript.flatMap((turn): Message[] => [
    { role: 'user', content: turn.user },
    { role: 'assistant', content: turn.assistant },
  ]);
  const messages = withInstructions(instructionsFor(user), history);
  const input = transcript.at(-1)?.assistant ?? '';
  return { agent: KEY, step: transcript.length, input, messages, tools: [], schemas: {} };
}
