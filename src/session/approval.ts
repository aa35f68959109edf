import { UsageError } from '../support/usage-error.ts';
import { capture, messageOf } from '../trace/capture.ts';
import { brief, printName } from '../trace/print.ts';
import type { Session } from './session.ts';

export const DENIED = 'The call was denied';

/** Asks the test's `approve` about one request. */
export async function isApproved(session: Session, name: string, by: string, input: unknown): Promise<boolean> {
  const subject = `${printName(by)}'s call to ${printName(name)}`;
  session.checkpoint();
  let answer: unknown;
  try {
    answer = await session.options.approve?.({ name, by, input: capture(input), status: 'pending' });
  } catch (cause) {
    throw new UsageError(`\`approve\` threw for ${subject}: ${messageOf(cause)}`, { cause });
  }
  if (typeof answer === 'boolean') return answer;
  throw new UsageError(`\`approve\` must return true or false, but for ${subject} it returned ${brief(answer)}.`);
}
