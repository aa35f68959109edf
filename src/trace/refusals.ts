import { asText } from './print.ts';

const REFUSAL =
  /\b(den(?=ied)|declin|reject|refus|disallow|forbid|block|skip|abort)\w*(?:ed|den)\b|\b(?:not (?:been )?|un)(?:allowed|approved|confirmed|permitted|authori[sz]ed|run|executed)\b|\b(?:user cancel|cancell?ed by)|\b(?:requires?|needs?|awaiting|pending) (?:\w+ )?(?:approval|confirmation)/gi;

/** A longer result is a tool's data, which may hold any word. */
const LONGEST_REFUSAL = 300;

/** Whether a result that the app sent may say that it declined the call. "Card blocked" is no refusal from `block_card`. */
export function readsLikeRefusal(tool: string, result: unknown): boolean {
  const text = asText(result);
  if (text.length > LONGEST_REFUSAL) return false;
  const words = [...text.replaceAll('_', ' ').matchAll(REFUSAL)];
  return words.some(([, stem]) => !stem || !tool.toLowerCase().includes(stem.toLowerCase()));
}
