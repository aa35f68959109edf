import { tokensFrom, totalOf } from '../../trace/tokens.ts';
import type { Charge } from '../../trace/types.ts';
import { defined, type Fields } from '../../trace/values.ts';
import { listAt, textAt } from './format.ts';

/** What Anthropic's `usage` charges for. One reply may take several iterations, each of which may have its own model. */
export function chargesIn(usage: Fields): Charge[] {
  const iterations = listAt(usage, 'iterations');
  // The top-level counts leave these out.
  const apart = iterations.filter(({ type }) => type === 'compaction' || type === 'advisor_message');
  const [top, byIteration] = [chargeOf(usage), iterations.flatMap(chargeOf)];
  const byTop = top.length > 0 ? [...top, ...apart.flatMap(chargeOf)] : [];
  return (totalOf(byIteration)?.total ?? 0) >= (totalOf(byTop)?.total ?? 0) ? byIteration : byTop;
}

function chargeOf(usage: Fields): Charge[] {
  const cached = Number(usage.cache_read_input_tokens ?? 0) + Number(usage.cache_creation_input_tokens ?? 0);
  const prompt = typeof usage.input_tokens === 'number' ? usage.input_tokens + cached : undefined;
  const tokens = tokensFrom(prompt, usage.output_tokens, undefined, usage);
  const served = textAt(usage, 'model') || undefined;
  const asked = usage.type === 'advisor_message' ? served : undefined;
  return tokens ? [defined({ tokens, served, asked })] : [];
}
