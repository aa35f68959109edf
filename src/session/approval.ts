import { UsageError } from '../support/usage-error.ts';
import type { ApprovalRequest } from '../trace/approvals.ts';
import { capture, messageOf } from '../trace/capture.ts';
import { brief, printName } from '../trace/print.ts';
import { defined, isPlainObject } from '../trace/values.ts';
import type { Decision } from './options.ts';
import type { Session } from './session.ts';

export const DENIED = 'The call was denied';

const FORMS = { input: '{ input }', deny: '{ deny }', resume: '{ resume }' };
type Form = keyof typeof FORMS;

/** Asks the test's `approve` about one request. `receiver`, such as a framework, `takes` answers beside true and false. */
export async function decide<Taken extends Form>(
  session: Session,
  { name, by, input, payload }: Omit<ApprovalRequest, 'status'>,
  receiver: { name: string; takes: Taken[] },
): Promise<boolean | (Taken extends Form ? Extract<Decision, Record<Taken, unknown>> : never)> {
  const subject = `${printName(by)}'s call to ${printName(name)}`;
  session.checkpoint();
  let answer: unknown;
  try {
    const request = { name, by, input: capture(input), payload: capture(payload), status: 'pending' as const };
    answer = await session.options.approve?.(defined(request));
  } catch (cause) {
    throw new UsageError(`\`approve\` threw for ${subject}: ${messageOf(cause)}`, { cause });
  }
  const form = formOf(answer);
  if (typeof answer === 'boolean' || receiver.takes.includes(form as Taken)) return answer as never;
  const choices = ['true', 'false', ...receiver.takes.map((taken) => FORMS[taken])];
  const allowed = `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`;
  throw new UsageError(
    form
      ? `\`approve\` returned ${FORMS[form]} for ${subject}, which ${receiver.name} cannot express. Return ${allowed}.`
      : `\`approve\` must return ${allowed}, but for ${subject} it returned ${brief(answer)}.`,
  );
}

function formOf(answer: unknown): Form | undefined {
  const [[key = '', value] = [], other] = isPlainObject(answer) ? Object.entries(answer) : [];
  const isValid =
    key === 'deny' ? typeof value === 'string' : key === 'input' ? isPlainObject(value) : value !== undefined;
  return !other && isValid && Object.hasOwn(FORMS, key) ? (key as Form) : undefined;
}
