import type { TeamInfo } from '../drivers/function/types.ts';
import { executeRun } from '../run/execute.ts';
import { MODEL, type RunOptions } from '../run/options.ts';
import type { Run } from '../run/result.ts';
import { reasonOf } from '../run/run-error.ts';
import { trialContexts } from '../run/trial-context.ts';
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
import { instructionsFor, promptFor, type Reading, readReply, type Transcript } from './simulated-reply.ts';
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

type UserEntry = readonly unknown[] | ((request: ScriptRequest) => unknown);

/** Plays a simulated user: from the script's key `user`, or else by its model. Whatever goes wrong here is no failure of the team. */
export class Simulation implements Speaker {
  readonly maxTurns: number;
  /** The options without the user's part of the script. */
  readonly teamOptions: RunOptions;
  readonly #user: SimulatedUser;
  readonly #entry: UserEntry | undefined;
  readonly #transcript: Transcript = [];
  #said = '';
  #played = 0;

  constructor(user: SimulatedUser, options: RunOptions, maxTurns: number) {
    checkOptions(user, { model: MODEL, goal: WORDS, persona: WORDS }, 'converse(): the user', 'field');
    check(user.goal, WORDS, "converse(): the user's `goal`");
    this.#user = user;
    this.maxTurns = maxTurns;
    if (!isPlainObject(options.script)) {
      check(user.model, MODEL, "converse(): the user's `model`");
      this.teamOptions = options;
      return;
    }
    const { [KEY]: entry, ...script } = options.script as Script;
    if (entry === undefined)
      throw new UsageError(
        "converse(): a script replaces the simulated user's model too. Give it an entry such as user: ['Refund order 7', { done: true }].",
      );
    check(
      entry,
      rule('a list of turns, or a function', (value) => Array.isArray(value) || FUNCTION.accepts(value)),
      `script.${KEY}`,
    );
    this.#entry = entry;
    this.teamOptions = { ...options, script };
  }

  readonly next: NextPrompt = async ({ last }) => {
    // The user sees the team's answers, and nothing of how it came to them.
    if (last) this.#transcript.push({ user: this.#said, assistant: last.text || asText(last.output) });
    const reading = this.#entry ? await this.#play(this.#entry) : await this.#ask(last);
    if ('message' in reading) this.#said = reading.message;
    return 'message' in reading ? reading.message : undefined;
  };

  checkLeftovers(): void {
    const left = Array.isArray(this.#entry) ? this.#entry.length - this.#played : 0;
    if (left > 0 && this.teamOptions.leftover !== 'allow')
      throw new UsageError(
        `script.${KEY} has ${plural(left, 'turn')} after { done: true }. Remove them, or pass \`leftover: 'allow'\`.`,
      );
  }

  async #play(entry: UserEntry): Promise<Reading> {
    const step = this.#played++;
    if (typeof entry !== 'function' && step >= entry.length)
      throw new UsageError(`script.${KEY} has no turn left after ${plural(step, 'turn')}. End it with { done: true }.`);
    const turn = typeof entry === 'function' ? await entry(this.#request(step)) : entry[step];
    check(turn, USER_TURN, `script.${KEY}[${step}]`);
    const { done, text = turn, error } = isObject(turn) ? turn : ({} as Fields);
    if (error !== undefined) throw this.#failure(messageOf(error));
    return done ? { done: true } : { message: text as string };
  }

  #request(step: number): ScriptRequest {
    const history = this.#transcript.flatMap(({ user, assistant }): Message[] => [
      { role: 'user', content: user },
      { role: 'assistant', content: assistant },
    ]);
    const messages = withInstructions(instructionsFor(this.#user), history);
    return { agent: KEY, step, input: this.#transcript.at(-1)?.assistant ?? '', messages, tools: [], schemas: {} };
  }

  /** Asks the model in a run of its own, which has its own part of the team's cassette. */
  async #ask(last: Run | undefined): Promise<Reading> {
    const { generateText } = await loadPeer<{ generateText(options: object): Promise<{ text: string }> }>('ai');
    const transcript = this.#transcript;
    const settings = { model: this.#user.model, system: instructionsFor(this.#user) };
    const ask = async (_prompt: unknown, { signal }: TeamInfo): Promise<Reading> => {
      const rejected: { reply: string; problem: string }[] = [];
      for (;;) {
        const prompt = promptFor(transcript, this.maxTurns - transcript.length, rejected);
        const { text } = await generateText({ ...settings, prompt, abortSignal: signal });
        const reading = readReply(text, transcript);
        if (!('problem' in reading)) return reading;
        if (rejected.push({ reply: text, ...reading }) === ATTEMPTS)
          throw new Error(
            `its model gave no usable reply in ${ATTEMPTS} attempts. The last was ${brief(text, 300)}. ${reading.problem}`,
          );
      }
    };
    const { trial = 0, part: outer } = trialContexts.getStore() ?? {};
    const part = [outer, `${KEY} ${transcript.length + 1}`].filter(Boolean).join(', ');
    const { cassette, timeout, signal } = this.teamOptions;
    try {
      const running = trialContexts.run({ trial, part, isJudge: true }, () =>
        executeRun(ask, '', { cassette, timeout, signal }, { secretsFrom: last }),
      );
      return (await running).run.output as Reading;
    } catch (error) {
      signal?.throwIfAborted();
      throw this.#failure(reasonOf(error as Error), error);
    }
  }

  #failure(why: string, cause?: unknown): UsageError {
    return new UsageError(
      `The simulated user failed before turn ${this.#transcript.length + 1}, which is no fault of the team: ${why}`,
      defined({ cause }),
    );
  }
}
