import { isTraced } from '../script/traced-tools.ts';
import { capture, messageOf } from '../trace/capture.ts';
import { POSSIBLY_DECLINED, POSSIBLY_INVALID, TRACED_TOOL_SKIPPED } from '../trace/gap-causes.ts';
import { asText, brief, printName } from '../trace/print.ts';
import { readsLikeRefusal } from '../trace/refusals.ts';
import type { CallSpan, GapCause } from '../trace/types.ts';
import { jsonIn } from '../trace/values.ts';
import type { SentResult, ToolOutcome } from './options.ts';
import type { Session } from './session.ts';

// Where no driver sees a tool, all that shows of a call is the result that the app sends to its model.

const OUTCOMES: unknown[] = ['ok', 'error', 'rejected', undefined];

/** A result as a call's `output`: parsed if it is JSON. */
export function outputIn(result: unknown): unknown {
  const json = typeof result === 'string' ? jsonIn(result) : undefined;
  return json === undefined ? result : json;
}

/** What the test's `outcome` makes of a result. */
export function outcomeOf(session: Session, result: SentResult): ToolOutcome | undefined {
  if (!session.options.outcome) return undefined;
  const subject = `a result of ${printName(result.name)}`;
  let outcome: ToolOutcome | undefined;
  try {
    outcome = session.options.outcome(capture(result) as SentResult);
  } catch (error) {
    session.refuse(`\`outcome\` threw for ${subject}: ${messageOf(error)}`);
  }
  if (OUTCOMES.includes(outcome)) return outcome;
  return session.refuse(
    `\`outcome\` must return 'ok', 'error', 'rejected' or undefined, without a promise. For ${subject} it returned ${brief(outcome)}.`,
  );
}

/** A reason to doubt that a tool ran, although the app has sent this result for it. */
export function doubtAbout(
  { name, breaksSchema }: CallSpan,
  result: unknown,
  isFailure: boolean,
): GapCause | undefined {
  if (isTraced(name)) return TRACED_TOOL_SKIPPED;
  if (breaksSchema) return POSSIBLY_INVALID;
  // An error is no data of the tool's, and may go on with advice for the model.
  return readsLikeRefusal(name, isFailure ? asText(result).slice(0, 200) : result) ? POSSIBLY_DECLINED : undefined;
}
