import type { CutOff } from '../../../trace/types.ts';
import { isObject } from '../../../trace/values.ts';
import type { Generation } from '../types.ts';

/** The keys under which the providers' packages say why a reply ended. */
const REASON = /^(normalized_)?(finish|stop|done)_?reason$/i;
const LENGTH = /^(length|max_(output_)?tokens|model_length|model_context_window_exceeded)$/i;
const FILTER =
  /^(content_filter(ed)?|guardrail_intervened|(image_)?(safety|recitation|prohibited_content)|blocklist|spii)$/i;

/** Why a reply, or this chunk of it, is not whole. */
export function cutOffIn({ message, generationInfo }: Generation): CutOff | undefined {
  const fields = { ...message.additional_kwargs, ...generationInfo, ...message.response_metadata };
  const reasons = Object.entries(fields).flatMap(([key, value]) => (REASON.test(key) ? String(value) : []));
  if (isObject(fields.incomplete_details)) reasons.push(String(fields.incomplete_details.reason));
  if (reasons.some((reason) => LENGTH.test(reason))) return 'length';
  // Anthropic's refusal is a filter's. OpenAI's is the model's own answer.
  return fields.stop_reason === 'refusal' || reasons.some((reason) => FILTER.test(reason))
    ? 'content_filter'
    : undefined;
}
