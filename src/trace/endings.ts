import type { CutOff } from './types.ts';
import { at } from './values.ts';

/** The finish reasons, of any provider or framework, that mean that the model said all it had to say. */
const CLEAN_REASONS = [
  'stop',
  'stop_sequence',
  'end_turn',
  'completed?',
  'eos(_token)?',
  'tool[_-]calls?',
  'tool_use',
  'function_call',
  // Anthropic's turn goes on with the app's next request.
  'pause_turn',
  'compaction',
];
/** A reason may be there twice: some servers repeat it, and LangChain joins the chunks. */
const CLEAN = new RegExp(`^(${CLEAN_REASONS.join('|')})+$`, 'i');
/** Ways to say that there is no reason, or none yet. */
const NO_REASON = /^(|null|unknown|FINISH_REASON_UNSPECIFIED)$/;
const TOKEN_LIMIT = /^(length|max_(output_)?tokens|model_length|model_context_window_exceeded|continuation)$/i;
/** `refusal` is Anthropic's word for its filter. */
const CONTENT_FILTER =
  /^(content.filter(ed)?|guardrail_intervened|refusal|language)$|safety|recitation|blocklist|prohibited_content|spii|model_armor/i;

export function isFinishReason(reason: unknown): reason is string {
  return typeof reason === 'string' && !NO_REASON.test(reason);
}

/** Why a reply with this finish reason is not whole, or `undefined` if the reason is clean or absent. */
export function cutOffBy(reason: unknown): CutOff | undefined {
  if (!isFinishReason(reason) || CLEAN.test(reason)) return undefined;
  if (TOKEN_LIMIT.test(reason)) return 'length';
  return CONTENT_FILTER.test(reason) ? 'content_filter' : reason;
}

/** The reason in the AI SDK's `finishReason`. From specification v3 it has the provider's own word beside the SDK's. */
export function sdkFinishReason(finishReason: unknown): unknown {
  const unified = at(finishReason, 'unified') ?? finishReason;
  return unified === 'other' ? (at(finishReason, 'raw') ?? unified) : unified;
}
