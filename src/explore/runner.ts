import { performance } from 'node:perf_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { inConversation, listSpeaker, runTurns } from '../conversation/turns.ts';
import type { Conversation, RunInput } from '../drivers/kit/prompt.ts';
import { executeRun } from '../run/execute.ts';
import type { RunOptions } from '../run/options.ts';
import type { Run } from '../run/result.ts';
import type { Extras } from '../run/run-session.ts';
import { SharedScript } from '../run/shared-script.ts';
import type { Script } from '../script/types.ts';
import { isUsageError, UsageError } from '../support/usage-error.ts';
import { indent } from '../trace/text.ts';
import { isObject } from '../trace/values.ts';
import { defined } from '../trace/views.ts';
import { isMisuse } from '../trials/misuse.ts';
import { withSoftAssertions } from '../trials/soft-assertions.ts';
import type { Mention } from './mentions.ts';
import { mentionsInData } from './mentions.ts';
import type { Chooser, Playthrough } from './moves.ts';
import type { Offers } from './offers.ts';
import type { ExploreOptions, Settings } from './options.ts';
import { ExploringPlayer, scriptOf } from './player.ts';
import { sourceOf } from './source.ts';

/** What is explored: one prompt, or the prompts of a conversation. */
export type ExploreInput = NonNullable<RunInput> | { turns: readonly Conversation[] };
export type Check = (run: Run) => unknown;

/** Instant runs never let a timer fire, such as that of a test's timeout. */
const YIELD_MS = 25;

/** Runs the team and checks the rule, once for each path. */
export class Runner {
  readonly #team: unknown;
  readonly #input: ExploreInput;
  readonly #rule: Check;
  readonly #options: Omit<ExploreOptions, keyof Settings>;
  readonly #offers: Offers;
  readonly #context: Mention[];
  readonly #hasTestEnded: () => boolean;
  #yieldedMs = performance.now();

  constructor(
    team: unknown,
    input: ExploreInput,
    rule: Check,
    options: Omit<ExploreOptions, keyof Settings>,
    offers: Offers,
    hasTestEnded: () => boolean,
  ) {
    this.#team = team;
    this.#input = input;
    this.#rule = rule;
    this.#options = options;
    this.#offers = offers;
    this.#context = mentionsInData(options.context, 'context');
    this.#hasTestEnded = hasTestEnded;
  }

  /** `error` is what the rule threw, if it broke. */
  async explore(chooser: Chooser): Promise<{ run: Run; path: Playthrough; error?: unknown }> {
    const { script: given = {}, approve } = this.#options;
    const script = new SharedScript(given);
    const player = new ExploringPlayer(script.player, this.#offers, chooser, this.#context);
    const { path } = player;
    try {
      const run = await this.#run(
        { script: given, approve: approve === 'explore' ? player.approve : approve },
        { replies: player, onStart: script.onStart },
      );
      script.player.checkSpelling();
      return { run, path, ...(await this.#check(run)) };
    } catch (error) {
      if (!isUsageError(error) || path.choices.length === 0) throw error;
      const source = indent(sourceOf(scriptOf(path), path.approvals));
      throw new UsageError(
        `${error.message}\n\nexplore() came to this with:\n\n${source}`,
        defined({ cause: error.cause }),
      );
    }
  }

  /** Runs a plain script, as the test will. Gives `undefined` if the team no longer takes it. */
  async replay(given: Script, approvals: Playthrough['approvals']): Promise<{ run: Run; error?: unknown } | undefined> {
    const script = new SharedScript(given);
    const answers = approvals.map(({ isGranted }) => isGranted);
    const { approve } = this.#options;
    try {
      const options = { script: given, approve: approve === 'explore' ? () => answers.shift() ?? true : approve };
      const run = await this.#run(options, { replies: script.player, onStart: script.onStart });
      return { run, ...(await this.#check(run)) };
    } catch (error) {
      if (isUsageError(error)) return undefined;
      throw error;
    }
  }

  async #run(own: RunOptions, extras: Extras): Promise<Run> {
    const { before, realTools = false, ...given } = this.#options;
    if (performance.now() - this.#yieldedMs > YIELD_MS) {
      await nextTurn();
      this.#yieldedMs = performance.now();
    }
    given.signal?.throwIfAborted();
    if (this.#hasTestEnded())
      throw new Error(
        'explore() was still running when its test ended. Await it, and give the test more time or fewer `runs`.',
      );
    await before?.();
    const options: RunOptions = { ...given, ...own, realTools, throwOnError: false } as RunOptions;
    const input = this.#input;
    const run = await (isObject(input) && 'turns' in input
      ? this.#converse(input.turns as Conversation[], options, extras)
      : executeRun(this.#team, input as RunInput, options, { ...extras, isUnreported: true }).then(
          (outcome) => outcome.run,
        ));
    given.signal?.throwIfAborted();
    return run;
  }

  async #converse(prompts: Conversation[], options: RunOptions, extras: Extras): Promise<Run> {
    const { chat, rejection } = await runTurns(this.#team, listSpeaker(prompts, 'explore()'), options, extras);
    if (rejection) throw inConversation(rejection, chat);
    return chat;
  }

  async #check(run: Run): Promise<{ error?: unknown }> {
    try {
      const returned = await withSoftAssertions(() => this.#rule(run));
      return returned === false ? { error: 'The rule returned false.' } : {};
    } catch (error) {
      if (isMisuse(error)) throw error;
      return { error };
    }
  }
}
