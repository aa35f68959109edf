import { addTokens } from '../trace/tokens.ts';
import type { Tokens } from '../trace/types.ts';

/** Adds up the tokens of one step over all its attempts. A framework may drop some, so the wire has a count of its own. */
export class StepTokens {
  #failedAttempts: Tokens | undefined;
  #attempt: Tokens | undefined;
  #wire: Tokens | undefined;
  /** False if the last HTTP reply gave no usage, so that the wire's sum lacks it. */
  #lastReplyHadUsage = true;

  /** The tokens of the current attempt, as the framework or the script gives them. */
  setAttempt(tokens: Tokens | undefined): void {
    this.#attempt = tokens ?? this.#attempt;
  }

  nextAttempt(): void {
    this.#failedAttempts = addTokens(this.#failedAttempts, this.#attempt);
    this.#attempt = undefined;
  }

  /** The tokens of one HTTP reply that the provider accepted. */
  addReply(tokens: Tokens | undefined): void {
    this.#wire = addTokens(this.#wire, tokens);
    this.#lastReplyHadUsage = tokens !== undefined;
  }

  /** The larger count. A step that answered without saying what it cost has none, whatever its failures cost. */
  total(hasAnswered: boolean): Tokens | undefined {
    const reported = hasAnswered && !this.#attempt ? undefined : addTokens(this.#failedAttempts, this.#attempt);
    // Where the last HTTP reply gave no usage, the framework's count of this attempt stands in for it.
    const wire = this.#lastReplyHadUsage ? this.#wire : addTokens(this.#wire, this.#attempt);
    if (hasAnswered && !this.#attempt && !this.#lastReplyHadUsage) return undefined;
    return wire && wire.total >= (reported?.total ?? 0) ? wire : reported;
  }
}
