import { cutOffBy } from '../../http/formats/format.ts';
import { scopes } from '../../session/scope.ts';
import { perSession } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { messageOf } from '../../trace/capture.ts';
import { addTokens, tokensFrom } from '../../trace/tokens.ts';
import type { Tokens } from '../../trace/types.ts';
import type { RawReply, SpanData } from './types.ts';

const attemptsIn = perSession('openai-attempts', () => new Map<StepRecorder, Attempt>());

/** What the provider said of one model call and the framework drops: why a reply ended, and what a failure cost. */
export class Attempt {
  readonly #step: StepRecorder;
  readonly #spans: SpanData[] = [];
  #failedReplies: Tokens | undefined;

  constructor(step: StepRecorder) {
    this.#step = step;
    attemptsIn(step.branch.session).set(step, this);
  }

  /** The attempt whose model is running. */
  static current(): Attempt | undefined {
    const step = scopes.getStore()?.modelCall?.step;
    return step && attemptsIn(step.branch.session).get(step);
  }

  /** What the replies cost that the framework turned into errors. */
  get failedTokens(): Tokens | undefined {
    return this.#spans.reduce((sum, { usage }) => addTokens(sum, tokensIn(usage)), this.#failedReplies);
  }

  /** Reads a reply or a chunk in the provider's own terms, or those of the AI SDK's adapter. */
  readEnding(reply: RawReply | undefined): void {
    const { choices, incomplete_details: details, finishReason } = reply ?? {};
    const adapted = typeof finishReason === 'object' ? finishReason.unified : finishReason;
    const cutOff = cutOffBy(choices?.[0]?.finish_reason ?? details?.reason ?? adapted ?? '');
    if (cutOff) this.#step.noteCutOff(cutOff);
  }

  /** The Responses model throws for this reply. */
  readFailedReply(reply: RawReply | undefined): void {
    this.readEnding(reply);
    this.#failedReplies = addTokens(this.#failedReplies, tokensIn(reply?.usage));
  }

  /** The Chat Completions model throws for a reply that was cut off before it said anything. */
  readError(error: unknown): void {
    if (messageOf(error).includes("finish_reason='length'")) this.#step.noteCutOff('length');
  }

  /** The Chat Completions model gives its span a usage only where it throws. */
  watchSpan(data: SpanData): void {
    this.#spans.push(data);
  }
}

function tokensIn(usage: RawReply['usage']): Tokens | undefined {
  return tokensFrom(usage?.input_tokens, usage?.output_tokens, usage?.total_tokens, usage);
}
