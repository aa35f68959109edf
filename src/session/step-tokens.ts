import { totalOf } from '../trace/tokens.ts';
import type { Charge, Tokens } from '../trace/types.ts';
import { defined } from '../trace/values.ts';

/** What a reply says of its cost. */
export interface ReplyUsage {
  tokens?: Tokens;
  /** `tokens` in parts, where each has a price of its own. */
  charges?: Charge[];
  /** The model that answered. */
  model?: string;
  /** As in `Charge`. */
  tier?: string;
  toolUses?: string[];
}

/** The same, with whom the app asked. */
type AttemptUsage = ReplyUsage & Pick<Charge, 'asked' | 'provider'>;

/** Collects the charges of one step over all its attempts. A framework may drop some, so the wire has a list of its own. */
export class StepTokens {
  readonly #failedAttempts: Charge[] = [];
  #attempt: AttemptUsage = {};
  readonly #wire: Charge[] = [];
  /** The last HTTP reply of this attempt. */
  #lastReply: AttemptUsage | undefined;

  /** Adds what the framework or the script says of the current attempt. */
  setAttempt(usage: AttemptUsage): void {
    Object.assign(this.#attempt, defined(usage));
  }

  nextAttempt(): void {
    this.#failedAttempts.push(...this.#ofAttempt());
    this.#attempt = {};
    this.#lastReply = undefined;
  }

  /** Adds one HTTP reply that the provider accepted. */
  addReply(usage: AttemptUsage): void {
    this.#wire.push(...chargesOf(usage));
    this.#lastReply = defined(usage);
  }

  /** The list with the larger sum. A step that answered without saying what it cost has none, whatever its failures cost. */
  charges(hasAnswered: boolean): Charge[] {
    const attempt = this.#ofAttempt();
    const isOnWire = this.#lastReply?.tokens !== undefined;
    if (hasAnswered && attempt.length === 0 && !isOnWire) return [];
    const reported = [...this.#failedAttempts, ...attempt];
    // Where the last HTTP reply gave no usage, the framework's count of this attempt stands in for it.
    const wire = isOnWire ? [...this.#wire] : [...this.#wire, ...attempt];
    return (totalOf(wire)?.total ?? 0) >= (totalOf(reported)?.total ?? 0) ? wire : reported;
  }

  /** The framework's counts, with the model, the tier and the tools that the wire shows. */
  #ofAttempt(): Charge[] {
    const { tokens, charges } = this.#attempt;
    return chargesOf({ ...this.#attempt, ...this.#lastReply, tokens, charges });
  }
}

function chargesOf({ tokens, charges, model, tier, toolUses, asked, provider }: AttemptUsage): Charge[] {
  if (!tokens) return [];
  const common = { asked, provider, served: model, tier };
  const parts = charges?.length ? charges : [{ tokens }];
  return parts.map((part, index) => defined({ ...common, ...(index === 0 && { toolUses }), ...part }));
}
