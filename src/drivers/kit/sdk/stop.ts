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
  const none = { value: [] };
  const withoutCalls = steps
    .slice(-1)
    .map((step): StepResult => Object.create(step, Object.fromEntries(CALL_FIELDS.map((field) => [field, none]))));
  let reason: 'cap' | 'none' = 'none';
  for (const isMet of [stopWhen].flat()) {
    if (!(await isMet({ steps }))) continue;
    if (!(await isMet({ steps: [...steps.slice(0, -1), ...withoutCalls] }))) return 'finished';
    reason = 'cap';
  }
  return reason;
}
