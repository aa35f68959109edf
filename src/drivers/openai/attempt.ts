import type { GenerationSpanData } from '@openai/agents';
import { cutOffBy, textAt } from '../../http/formats/format.ts';
import { tokensIn } from '../../http/formats/responses-reply.ts';
import { scopes } from '../../session/scope.ts';
import { perSession } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { messageOf } from '../../trace/capture.ts';
import { addTokens } from '../../trace/tokens.ts';
import type { Tokens } from '../../trace/types.ts';
import { at } from '../../trace/values.ts';

/** Where Chat Completions, Responses and the AI SDK's adapter say why a reply ended. */
const FINISH_REASONS = ['choices.0.finish_reason', 'incomplete_details.reason', 'finishReason.unified', 'finishReason'];

const attemptsIn = perSession('openai-attempts', () => new Map<StepRecorder, ModelAttempt>());

/** What the provider said of one model call and the framework drops: why a reply ended, and what a failure cost. */
export class ModelAttempt {
  readonly #step: StepRecorder;
  readonly #spans: GenerationSpanData[] = [];
  #failedReplies: Tokens | undefined;

  constructor(step: StepRecorder) {
    this.#step = step;
    attemptsIn(step.branch.session).set(step, this);
  }

  /** The attempt whose model is running. */
  static current(): ModelAttempt | undefined {
    const step = scopes.getStore()?.modelCall?.step;
    return step && attemptsIn(step.branch.session).get(step);
  }

  /** What the replies cost that the framework turned into errors. */
  get failedTokens(): Tokens | undefined {
    return this.#spans.reduce((sum, { usage }) => addTokens(sum, tokensIn(usage)), this.#failedReplies);
  }

  /** Reads a reply or a chunk in the provider's own terms, or those of the AI SDK's adapter. */
  readEnding(reply: unknown): void {
    const cutOff = FINISH_REASONS.map((path) => cutOffBy(textAt(reply, path))).find(Boolean);
    if (cutOff) this.#step.noteCutOff(cutOff);
  }

  /** The Responses model throws for this reply. */
  readFailedReply(reply: unknown): void {
    this.readEnding(reply);
    this.#failedReplies = addTokens(this.#failedReplies, tokensIn(at(reply, 'usage')));
  }

  /** The Chat Completions model throws for a reply that was cut off before it said anything. */
  readError(error: unknown): void {
    if (messageOf(error).includes("finish_reason='length'")) this.#step.noteCutOff('length');
  }

  /** The Chat Completions model gives its span a usage only where it throws. */
  watchSpan(data: GenerationSpanData): void {
    this.#spans.push(data);
  }
}
