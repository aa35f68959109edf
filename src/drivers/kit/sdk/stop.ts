import type { StepResult, StopCondition } from './types.ts';

const CALL_FIELDS = [
  'content',
  'toolCalls',
  'toolResults',
  'staticToolCalls',
  'staticToolResults',
  'dynamicToolCalls',
  'dynamicToolResults',
];

/**
 * Why a loop ended after a step whose calls all had results. A condition that is met because of the last step's calls,
 * such as `hasToolCall`, is the agent's way to finish. One that would be met without them is a cap.
 */
export async function stopReason(
  stopWhen: StopCondition | StopCondition[] | undefined,
  steps: StepResult[],
): Promise<'finished' | 'cap' | 'none'> {
  if (!stopWhen) return 'cap';
  const noCalls = Object.fromEntries(CALL_FIELDS.map((field) => [field, { value: [] }]));
  const withoutLastCalls = steps.map((step) => (step === steps.at(-1) ? Object.create(step, noCalls) : step));
  let reason: 'cap' | 'none' = 'none';
  for (const isMet of [stopWhen].flat()) {
    if (!(await isMet({ steps }))) continue;
    if (!(await isMet({ steps: withoutLastCalls }))) return 'finished';
    reason = 'cap';
  }
  return reason;
}
